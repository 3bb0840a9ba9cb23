package state

import (
	"context"
	"fmt"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/enlist"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
)

// The instance of an enlisted machine is the agent that its user installed on a host.
// No provisioner starts, lists or destroys it: the agent uninstalls itself.

// Enlistment is what a client installs on a host.
type Enlistment struct {
	Agent launch.Agent
	Tags  instance.Tags
}

// Enlist records a host that a client is about to install an agent on.
func (m *Model) Enlist(ctx context.Context, request RequestID, host instance.Instance, platform launch.Platform) (Enlistment, error) {
	reach, err := m.st.Reach()
	if err != nil {
		return Enlistment{}, errors.Trace(err)
	}
	for _, err := range []error{host.ID.Validate(), reach.Serves(platform)} {
		if err != nil {
			return Enlistment{}, invalid(err)
		}
	}
	return returning(ctx, m.write, func(t *modelTx) (Enlistment, error) {
		id, err := once(t.tx, "enlist "+string(t.UUID), request, func() (machine.ID, error) { return t.enlist(provision.Tidy(host)) })
		if err != nil {
			return Enlistment{}, err
		}
		r, err := t.existing(id)
		if err != nil {
			return Enlistment{}, err
		}
		tags := provision.OwnerTags(t.st.uuid, t.UUID, machine.EnlistedOwner)
		tags[instance.TagMachine], tags[instance.TagToken] = string(id), string(r.Attempt.Token)
		return Enlistment{Tags: tags, Agent: launch.Agent{
			Controller: reach.Controller, Model: t.UUID, Machine: id, JoinSecret: t.st.keys.joinSecret(t.UUID, id, r.Attempt.Token),
		}}, nil
	})
}

func (t *modelTx) enlist(host instance.Instance) (machine.ID, error) {
	if err := t.checkAlive(); err != nil {
		return "", err
	}
	holder, err := one[machine.ID](t.tx, `SELECT id FROM machines WHERE instance = $1 AND instance <> '' AND owner = $2 AND model = $3`,
		host.ID, machine.EnlistedOwner, t.UUID)
	if err != nil {
		return "", err
	}
	if holder != "" {
		return "", refuse(errors.AlreadyExists, "%s is already enlisted, as machine %s; remove that first", host.ID, holder)
	}
	if err := t.addOwner(machine.EnlistedOwner); err != nil {
		return "", err
	}
	if err := t.strike(machine.EnlistedOwner, host.ID); err != nil {
		return "", err
	}
	ids, err := t.addMachines(machine.CloudOwner, 1, inventory.Machine{Enlisted: true, Attempt: inventory.Attempt{Token: instance.NewToken()}})
	if err != nil {
		return "", err
	}
	r, err := t.existing(ids[0])
	if err != nil {
		return "", err
	}
	r.Instance.ID, r.Instance.Addresses = host.ID, host.Addresses
	r.setInstance(instance.Running, "")
	return r.ID, t.save(r)
}

// saveDead marks a machine dead. One that was enlisted has no provisioner to take it
// from there, and so goes at once.
func (t *modelTx) saveDead(r *record) error {
	r.Life = machine.Dead
	switch {
	case !r.Enlisted:
		return t.saveAgent(r)
	case !r.Agent.Joined:
		return t.removeKeeping(r, "its agent never joined, and may be installed; "+enlist.UninstallByHand)
	case t.keeps(r):
		return t.removeKeeping(r, "its agent was left installed; "+enlist.UninstallByHand)
	case r.Agent.Status != machine.AgentStopped:
		return t.removeKeeping(r, "its agent did not uninstall itself; "+enlist.UninstallByHand)
	}
	return t.removeWhole(r, fmt.Sprintf("its agent has uninstalled itself from %s", r.Instance.ID))
}

func (t *modelTx) enlistedError(r *record) error {
	return refuse(ErrConflict, "machine %s was enlisted, so Croft cannot start it; remove it, and then: croft machine add ssh:USER@%s -m %s", r.ID, r.Instance.ID, t.Name)
}
