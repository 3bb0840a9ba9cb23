package state

import (
	"fmt"
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
)

// missingArchives returns the digests of the sources that have changed, and that have come without their archives.
func (t *tx) missingArchives(declared fleet.Fleet) ([]string, error) {
	if len(declared.Stacks) == 0 {
		return nil, nil
	}
	m, err := t.modelNamed(declared.Model)
	if err != nil && !isNotFound(err) {
		return nil, err
	}

	var missing []string
	for _, wanted := range declared.Stacks {
		if wanted.Source == nil || wanted.Source.Archive != nil {
			continue
		}
		isStored := false
		if m != nil {
			isStored, err = m.stackHasSource(wanted.Name, *wanted.Source)
			if err != nil {
				return nil, err
			}
		}
		if !isStored {
			missing = append(missing, wanted.Source.Digest)
		}
	}
	return sortedUnique(missing), nil
}

func (t *modelTx) stackHasSource(name string, upload template.Upload) (bool, error) {
	live, err := t.findStack(name)
	if err != nil || live == nil {
		return false, err
	}
	kept, err := live.findVersionOf(upload)
	return kept != nil, err
}

// applyStacks records the stacks of a fleet that differ from the model's. It queues no job.
func (t *modelTx) applyStacks(declared []fleet.Stack) ([]fleet.Change, error) {
	if len(declared) == 0 {
		return nil, nil
	}
	inputs := map[string]inventory.OutputRefs{}
	for _, wanted := range declared {
		inputs[wanted.Name] = wanted.VarsFrom
	}
	if err := t.checkInputGraph(inputs); err != nil {
		return nil, err
	}

	var changes []fleet.Change
	for _, wanted := range declared {
		change, err := t.applyStack(wanted.Declared)
		if err != nil {
			return nil, errors.Annotatef(err, "stack %q", wanted.Name)
		}
		if len(change.Details) > 0 {
			changes = append(changes, change)
		}
	}
	return changes, nil
}

// applyStack adds or changes one stack. The change has no details if the stack is as declared.
func (t *modelTx) applyStack(wanted stack.Declared) (fleet.Change, error) {
	s, err := t.findStack(wanted.Name)
	if err != nil {
		return fleet.Change{}, err
	}
	isNew := s == nil
	if isNew {
		s = t.newStack(wanted.Name)
	}
	if s.Instance != nil {
		return fleet.Change{}, refuse(ErrConflict, "it is an instance of the model's cloud; choose another name")
	}

	source, err := s.templateFor(wanted.Template, wanted.Source)
	if err != nil {
		return fleet.Change{}, err
	}
	edit := wanted.EditFrom(s.Settings, source.Template)
	if isNew {
		return s.addDeclared(edit, source)
	}
	return s.updateDeclared(edit, source)
}

func (t *stackTx) addDeclared(edit stack.Edit, source templateRow) (fleet.Change, error) {
	t.inFleet = true
	if err := t.insertStack(edit); err != nil {
		return fleet.Change{}, err
	}
	settings, err := t.compareSettings(stack.Settings{Template: t.Template}, t.Settings, source.Module)
	if err != nil {
		return fleet.Change{}, err
	}
	details := []string{"from " + describeVersion(source.Template)}
	details = append(details, describeSettingChanges(slices.Concat(settings, stack.Policy{}.Changes(t.Policy)))...)
	return fleet.Change{Action: fleet.Add, Kind: fleet.KindStack, Name: t.Name, Details: details}, nil
}

func (t *stackTx) updateDeclared(edit stack.Edit, source templateRow) (fleet.Change, error) {
	next, err := t.Merge(edit, source.Template)
	if err != nil {
		return fleet.Change{}, invalid(err)
	}
	nextPolicy, err := t.Policy.With(edit.Policy)
	if err != nil {
		return fleet.Change{}, invalid(err)
	}
	settings, err := t.compareSettings(t.WithoutInputs(), next.WithoutInputs(), source.Module)
	if err != nil {
		return fleet.Change{}, err
	}

	details := describeSettingChanges(slices.Concat(settings, t.Policy.Changes(nextPolicy)))
	if source.Ref != t.Template && source.Commit != "" {
		details = append(details, "its source is at commit "+source.Commit)
	}
	if !t.inFleet {
		details = append(details, "it is now declared by a file")
	}
	if len(details) == 0 {
		return fleet.Change{}, nil
	}

	if nextPolicy.AutoApply && len(settings) > 0 && t.Status != stack.Destroyed {
		pools, err := t.readingPools()
		if err != nil {
			return fleet.Change{}, err
		}
		details = append(details, "so auto-apply plans it")
		if len(pools) > 0 {
			details = append(details, "a new output may replace the machines of pool "+text.Join(pools))
		}
	}
	t.inFleet = true
	change := fleet.Change{Action: fleet.Update, Kind: fleet.KindStack, Name: t.Name, Details: details}
	return change, t.editStack(edit)
}

func describeVersion(version template.Template) string {
	if version.Commit == "" {
		return version.String()
	}
	return fmt.Sprintf("%s, at commit %s", version.Ref, version.Commit)
}

// describeSettingChanges words changes as the details of a pool are worded.
func describeSettingChanges(changes []stack.SettingChange) []string {
	orNone := func(value string) string {
		if value == "" {
			return "(none)"
		}
		return text.Line(value)
	}
	var details []string
	for _, change := range changes {
		details = append(details, fmt.Sprintf("%s: %s -> %s", change.Name, orNone(change.Before), orNone(change.After)))
	}
	return details
}

// pruneStacks removes the stacks that an earlier file declared, and that this one lacks. It refuses
// one that has resources, so no file ever destroys or abandons any.
func (t *modelTx) pruneStacks(declared []fleet.Stack) ([]fleet.Change, error) {
	rows, err := t.stacksWhere(`model = $1 AND in_fleet`, t.UUID)
	if err != nil {
		return nil, err
	}
	dropped := map[string]stackRow{}
	for _, row := range rows {
		dropped[row.Name] = row
	}
	for _, wanted := range declared {
		delete(dropped, wanted.Name)
	}

	names := slices.Sorted(maps.Keys(dropped))
	var changes []fleet.Change
	for _, name := range names {
		s := t.forStack(dropped[name])
		if err := s.removeUnlessNeeded(false, names); err != nil {
			return nil, errors.Annotatef(err, "cannot prune stack %s", name)
		}
		details := []string{"with its states and jobs; it has no resources"}
		changes = append(changes, fleet.Change{Action: fleet.Remove, Kind: fleet.KindStack, Name: name, Details: details})
	}
	return changes, nil
}

// unusedVariablesWarning names the shared variables that no stack's module declares, since each is likely a typing error.
func (t *modelTx) unusedVariablesWarning(declared []fleet.Stack) (string, error) {
	unused := template.Values{}
	for _, wanted := range declared {
		maps.Copy(unused, wanted.Shared)
	}
	for _, wanted := range declared {
		if len(unused) == 0 {
			return "", nil
		}
		s, err := t.requireStack(wanted.Name)
		if err != nil {
			return "", err
		}
		source, err := t.templateAt(s.Template)
		if err != nil {
			return "", err
		}
		for _, parameter := range source.Parameters {
			if wanted.Shared[parameter.Name] != nil {
				delete(unused, parameter.Name)
			}
		}
	}
	if len(unused) == 0 {
		return "", nil
	}
	return "no stack that is given the variable " + text.Join(slices.Sorted(maps.Keys(unused))) + " declares it, so it is left out", nil
}
