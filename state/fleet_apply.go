package state

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/model"
)

// ApplyOptions say how a fleet file is applied.
type ApplyOptions struct {
	// Prune removes the pools that the fleet lacks, and the stacks that only an earlier fleet had.
	Prune bool

	// DryRun changes nothing.
	DryRun bool

	// Destroy allows changes that remove machines. Without it, a fleet that has any such change is
	// treated as a dry run.
	Destroy bool

	// Shown is the fleet.Losses of the changes that a question showed, if there was a question. A
	// fleet that would now remove anything else is treated as a dry run.
	Shown string

	// Unisolated allows scripts on a local cloud that has fallen back to processes. Without it, a
	// fleet that brings any is treated as a dry run.
	Unisolated bool

	// FixedSettings are the settings of the fleet's cloud that say where instances live.
	FixedSettings []string
}

// allow reports whether the user has agreed to all that applying a fleet does.
func (o ApplyOptions) allow(applied Applied) bool {
	if o.DryRun || (applied.Unisolated && !o.Unisolated) {
		return false
	}
	losses := fleet.Losses(applied.Changes)
	if losses == "" {
		return true
	}
	return o.Destroy && (o.Shown == "" || o.Shown == losses)
}

// Applied is the outcome of applying a fleet.
type Applied struct {
	Changes []fleet.Change

	// Committed is false for what was treated as a dry run.
	Committed bool

	// Unisolated is set if the fleet brings scripts that would run as the controller's user.
	Unisolated bool

	// Warning tells of something in the fleet that has no effect, or is empty.
	Warning string

	// MissingArchives has the digests of the sources that have changed. If there are any, nothing was done.
	MissingArchives []string
}

// errRollBack ends the transaction of a dry run.
const errRollBack = errors.ConstError("rolled back")

// Apply makes the model that a fleet names what the fleet declares, in one transaction. It writes
// nothing if nothing differs.
//
// A dry run does all the work and is then rolled back, so it is refused whenever the real run
// would be.
func (st *State) Apply(ctx context.Context, declared fleet.Fleet, options ApplyOptions) (Applied, error) {
	var applied Applied
	err := st.write(ctx, func(t *tx) error {
		var err error
		applied.MissingArchives, err = t.missingArchives(declared)
		if err != nil {
			return err
		}
		if len(applied.MissingArchives) > 0 {
			return errRollBack
		}

		applied.Changes, applied.Warning, err = t.applyFleet(declared, options)
		if err != nil {
			return err
		}
		applied.Unisolated, err = t.checkScriptsOnHost(declared, applied.Changes)
		if err != nil {
			return err
		}
		if !options.allow(applied) {
			return errRollBack
		}
		t.actor.addAuditDetail(describeForAudit(applied.Changes))
		return nil
	})
	if errors.Is(err, errRollBack) {
		return applied, nil
	}
	if err != nil {
		return Applied{}, err
	}
	applied.Committed = true
	return applied, nil
}

// describeForAudit lists the changes in one line. It leaves out the details of a pool, which may
// quote its scripts.
func describeForAudit(changes []fleet.Change) string {
	descriptions := make([]string, len(changes))
	for i, change := range changes {
		description := fmt.Sprint(change.Action, " ", change.Kind, " ", change.Name)
		if change.Kind == fleet.KindConfig {
			description += ": " + strings.Join(change.Details, " ")
		} else if change.Destroys {
			description += ", which removes machines"
		}
		descriptions[i] = description
	}
	return strings.Join(descriptions, "; ")
}

func (t *tx) applyFleet(declared fleet.Fleet, options ApplyOptions) (_ []fleet.Change, warning string, _ error) {
	cloudChanges, err := t.applyCloud(declared.Cloud, options.FixedSettings)
	if err != nil {
		return nil, "", err
	}
	m, modelChanges, err := t.applyModel(declared)
	if err != nil {
		return nil, "", err
	}

	contentChanges, err := m.applyContents(declared, options.Prune)
	modelIsNew := len(modelChanges) > 0
	if errors.Is(err, errNotGranted) && modelIsNew {
		// The new model is rolled back with the rest, so nothing could be granted to it.
		return nil, "", refuse(ErrConflict, "%v; before that, add the model with: croft model add %s --cloud %s",
			err, m.Name, m.Cloud)
	}
	if err != nil {
		return nil, "", err
	}

	warning, err = m.unusedVariablesWarning(declared.Stacks)
	return slices.Concat(cloudChanges, modelChanges, contentChanges), warning, err
}

// applyContents applies all of a fleet that is in its model. Pools take the outputs of stacks, so
// stacks are added before pools, and removed after them.
func (t *modelTx) applyContents(declared fleet.Fleet, prune bool) ([]fleet.Change, error) {
	configChanges, err := t.applyConfig(declared)
	if err != nil {
		return nil, err
	}
	stackChanges, err := t.applyStacks(declared.Stacks)
	if err != nil {
		return nil, err
	}
	poolChanges, err := t.applyPools(declared, prune)
	if err != nil {
		return nil, err
	}
	var pruned []fleet.Change
	if prune {
		pruned, err = t.pruneStacks(declared.Stacks)
		if err != nil {
			return nil, err
		}
	}

	if err := t.checkHarvestModeSuitsPools(); err != nil {
		return nil, err
	}
	return slices.Concat(configChanges, stackChanges, pruned, poolChanges), nil
}

// applyCloud adds or updates the cloud that a fleet defines. A cloud without a type is only named.
func (t *tx) applyCloud(cloud inventory.Cloud, fixedSettings []string) ([]fleet.Change, error) {
	if cloud.Type == "" {
		return nil, nil
	}
	change := fleet.Change{Kind: fleet.KindCloud, Name: cloud.Name}

	stored, err := t.cloudNamed(cloud.Name)
	switch {
	case isNotFound(err):
		change.Action = fleet.Add
		change.Details = []string{"of type " + string(cloud.Type)}
		err = t.addCloud(cloud)
	case err != nil:
		return nil, err
	case stored.Type != cloud.Type:
		return nil, refuse(ErrConflict, "cloud %q has the type %s and cannot change to %s; give the new one another name",
			cloud.Name, stored.Type, cloud.Type)
	case stored.SameAs(cloud):
		return nil, nil
	default:
		change.Action = fleet.Update
		change.Details = []string{"its settings or its credential"}
		err = t.updateCloud(cloud, fixedSettings)
	}
	if err != nil {
		return nil, err
	}
	return []fleet.Change{change}, nil
}

// applyModel returns the model that a fleet names. If it has to add the model, it returns that change.
func (t *tx) applyModel(declared fleet.Fleet) (*modelTx, []fleet.Change, error) {
	m, err := t.modelNamed(declared.Model)
	if isNotFound(err) {
		cloud := cmp.Or(declared.Cloud.Name, model.LocalCloud)
		added, err := t.addModel(declared.Model, cloud, nil)
		if err != nil {
			return nil, nil, err
		}
		change := fleet.Change{
			Action:  fleet.Add,
			Kind:    fleet.KindModel,
			Name:    declared.Model,
			Details: []string{"on cloud " + cloud},
		}
		return added, []fleet.Change{change}, nil
	}
	if err != nil {
		return nil, nil, err
	}

	if err := m.checkAlive(); err != nil {
		return nil, nil, err
	}
	if declared.Cloud.Name != "" && declared.Cloud.Name != m.Cloud {
		return nil, nil, refuse(ErrConflict, "model %q is on cloud %q and cannot move to %q; name another model in the file",
			m.Name, m.Cloud, declared.Cloud.Name)
	}
	return m, nil, nil
}

func (t *modelTx) applyConfig(declared fleet.Fleet) ([]fleet.Change, error) {
	values, changes := declared.DiffConfig(t.Values, t.appliedKeys)
	keys := slices.Sorted(maps.Keys(declared.Config))
	if maps.Equal(values, t.Values) && slices.Equal(keys, t.appliedKeys) {
		return nil, nil
	}
	t.Values = values
	t.appliedKeys = keys
	if err := t.saveConfig(); err != nil {
		return nil, err
	}
	return changes, nil
}
