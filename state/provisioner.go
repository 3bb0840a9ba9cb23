package state

import (
	"context"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/safeguard"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/state/internal/store"
)

// Provisioner is the backend of one owner's provisioner. It shows and changes nothing of any
// other owner's.
//
// The provisioner's view of its machines can be old, so it only proposes changes. Commit judges
// each against the present rows, ignores those that no longer fit, and answers with the machine as
// it now is. The provisioner starts or destroys an instance only if such an answer tells it to.
type Provisioner struct {
	model *Model
	owner machine.Owner

	// agent is set if the owner is on a host. Each commit checks that agent's credential.
	agent *Agent
}

// Provisioner returns the backend for the agent's containers of one type.
func (a *Agent) Provisioner(containerType machine.ContainerType) *Provisioner {
	return &Provisioner{model: a.model, owner: machine.ContainerOwner(a.id, containerType), agent: a}
}

// Provisioner returns the backend for an owner.
func (m *Model) Provisioner(owner machine.Owner) *Provisioner {
	return &Provisioner{model: m, owner: owner}
}

// WatchSettings watches all that Settings returns.
func (p *Provisioner) WatchSettings() watcher.Notify {
	return p.model.st.db.Watch(topicOf(p.model.uuid, modelTopic), scopedTopicOf(p.model.uuid, sweepsTopic, p.owner.Host()))
}

// Settings returns what the provisioner follows, besides its machines. Only the provisioner of the
// model's cloud is given that cloud and its credential.
func (p *Provisioner) Settings(ctx context.Context) (provision.Settings, error) {
	return withResult(ctx, p.model.read, func(t *modelTx) (provision.Settings, error) {
		requested, err := store.Value[int64](t, `SELECT requested FROM owners WHERE model = $1 AND owner = $2`, t.UUID, p.owner)
		if err != nil {
			return provision.Settings{}, err
		}
		settings := provision.Settings{ControllerUUID: t.st.controllerUUID, Model: t.Model, SweepRequest: requested}
		if p.owner != machine.CloudOwner || t.Life == machine.Dead {
			// A suspension is about the cloud's credential, and stops no container.
			settings.Model.Suspension = ""
			return settings, nil
		}

		settings.Cloud, err = t.cloudNamed(t.Cloud)
		if err != nil {
			return provision.Settings{}, err
		}
		settings.UnwantedVolumes, err = t.unwantedVolumes()
		if err != nil {
			return provision.Settings{}, err
		}
		settings.PlainKeys, err = t.plainKeysOfCredential(settings.Cloud.Credential)
		if err != nil {
			return provision.Settings{}, err
		}
		settings.Secrets, err = t.secretsOfCredential(settings.Cloud.Credential)
		return settings, err
	})
}

// WatchMachines watches the owner's machines.
func (p *Provisioner) WatchMachines(ctx context.Context) (watcher.Watcher[machine.ID], error) {
	return store.WatchKeys[machine.ID](ctx, p.model.st.db, scopedTopicOf(p.model.uuid, ownedTopic, p.owner),
		selectOwnedIDsSQL, p.model.uuid, p.owner)
}

// Machines returns those of some machines that exist and are the owner's.
func (p *Provisioner) Machines(ctx context.Context, ids []machine.ID) ([]inventory.Machine, error) {
	if err := p.checkOwns(ids); err != nil {
		return nil, err
	}
	return withResult(ctx, p.model.read, func(t *modelTx) ([]inventory.Machine, error) {
		found, err := t.machinesWithIDs(ids)
		if err != nil {
			return nil, err
		}

		// Declared and enlisted machines have ids like the cloud's, and only their rows tell.
		found = slices.DeleteFunc(found, func(m inventory.Machine) bool { return m.Owner() != p.owner })
		for i := range found {
			t.hideHeldSteps(&found[i])
		}
		return found, nil
	})
}

// checkOwns refuses the ids that can only be another owner's.
func (p *Provisioner) checkOwns(ids []machine.ID) error {
	for _, id := range ids {
		if id.Owner() != p.owner {
			return refuse(errors.Forbidden, "machine %s does not belong to the provisioner of %s", id, p.owner)
		}
	}
	return nil
}

// Commit judges changes in order, in one transaction, and returns a result for each.
func (p *Provisioner) Commit(ctx context.Context, changes []provision.Change) ([]provision.Result, error) {
	discovery, discoveryErr := p.model.st.Discovery()
	var targets []machine.ID
	for _, change := range changes {
		if change.Target() != "" {
			targets = append(targets, change.Target())
		}
	}

	return withResult(ctx, p.model.write, func(m *modelTx) ([]provision.Result, error) {
		if p.agent != nil {
			if _, err := p.agent.authenticate(m); err != nil {
				return nil, err
			}
		}
		if err := p.checkOwns(targets); err != nil {
			return nil, err
		}
		if err := m.prefetchMachines(targets); err != nil {
			return nil, err
		}

		t := &provisionerTx{modelTx: m, owner: p.owner, discovery: discovery, discoveryErr: discoveryErr}
		results := make([]provision.Result, len(changes))
		for i, change := range changes {
			if err := t.applyChange(change, &results[i]); err != nil {
				return nil, err
			}
		}
		return results, nil
	})
}

// A provisionerTx is the transaction of one owner's changes.
type provisionerTx struct {
	*modelTx
	owner machine.Owner

	// discovery is what new agents are told of the controllers.
	discovery peer.Discovery

	// discoveryErr says why the store of agent binaries cannot be used. That holds starts back,
	// and nothing else.
	discoveryErr error

	// Each field below is worked out when it is first needed, and then kept up to date for the rest
	// of the transaction.

	// cachedDigest is what currentParamsDigest returns.
	cachedDigest string

	// instanceCount is what max-instances limits.
	instanceCount *int

	// poolSpending has what the bound of each pool counts.
	poolSpending map[string]*safeguard.PoolSpending

	// hasContestedIDs says whether any attempt contests an instance id.
	hasContestedIDs *bool
}

func (t *provisionerTx) applyChange(change provision.Change, result *provision.Result) error {
	if change.Target() == "" {
		return t.applyOwnerChange(change, result)
	}
	m, err := t.findMachine(change.Target())
	if err != nil {
		return err
	}
	if m == nil || m.Owner() != t.owner {
		return nil // A result without a machine tells the provisioner to forget it.
	}

	t.returnedToProvisioner = m
	if err := t.applyMachineChange(m, change, result); err != nil {
		return err
	}
	if !m.deleted {
		result.Machine = &m.Machine
		t.hideHeldSteps(result.Machine)
	}
	return nil
}

func (t *provisionerTx) applyMachineChange(m *machineRow, change provision.Change, result *provision.Result) error {
	switch change := change.(type) {
	case provision.Begin:
		return t.beginAttempt(m, change, result)
	case provision.Record:
		return t.recordInstance(m, change)
	case provision.Progress:
		return t.recordProgress(m, change)
	case provision.Console:
		return t.recordConsole(m, change)
	case provision.Fail:
		return t.recordFailure(m, change)
	case provision.Observe:
		return t.recordObservation(m, change)
	case provision.Halted:
		return t.recordHalt(m, change)
	case provision.Release:
		return t.releaseInstance(m, change, result)
	case provision.Destroyed:
		return t.recordDestroy(m, change)
	default:
		return nil
	}
}

// applyOwnerChange applies a change that is about no single machine.
func (t *provisionerTx) applyOwnerChange(change provision.Change, result *provision.Result) error {
	switch change := change.(type) {
	case provision.Sweep:
		return t.recordSweep(change, result)
	case provision.Destroyed:
		return t.recordLooseDestroy(change)
	case provision.VolumeDestroyed:
		return t.recordVolumeDestroy(change)
	case provision.Suspend:
		return t.recordSuspension(change)
	default:
		return refuse(errors.NotValid, "a %T needs a machine", change)
	}
}

// recordSuspension suspends the model because its cloud refuses the credential, or ends that.
func (t *provisionerTx) recordSuspension(change provision.Suspend) error {
	if t.owner != machine.CloudOwner {
		return refuse(errors.Forbidden, "only the provisioner of the model's cloud can suspend it")
	}

	// The first cause stands, so that a suspension has one message.
	isSuspended := t.Suspension != ""
	wantsSuspended := change.Cause != ""
	if t.Life == machine.Dead || isSuspended == wantsSuspended {
		return nil
	}

	cloud, err := t.cloudNamed(t.Cloud)
	if err != nil {
		return err
	}
	if cloud.Revision != change.Revision {
		return nil // The cloud or its credential has changed since the provisioner tried it.
	}
	t.Suspension = text.Line(change.Cause)
	return t.saveModel()
}
