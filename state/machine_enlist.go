package state

import (
	"context"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/state/internal/store"
)

// An enlisted machine is a host that a user brought, and its instance is the agent that the user
// installed there. No provisioner starts, lists or destroys it: the agent uninstalls itself.

// Enlistment is what a client installs on a host.
type Enlistment struct {
	Agent launch.Agent
	Tags  instance.Tags
}

// Enlist records a host that a client is about to install an agent on.
func (m *Model) Enlist(
	ctx context.Context,
	request RequestID,
	host instance.Instance,
	platform launch.Platform,
) (Enlistment, error) {
	discovery, err := m.st.Discovery()
	if err != nil {
		return Enlistment{}, errors.Trace(err)
	}
	if err := host.ID.Validate(); err != nil {
		return Enlistment{}, invalid(err)
	}
	if err := discovery.Serves(platform); err != nil {
		return Enlistment{}, invalid(err)
	}

	return withResult(ctx, m.write, func(t *modelTx) (Enlistment, error) {
		// Only the id is stored as the request's answer, since the rest has the join secret.
		id, err := oncePerRequest(t.tx, "enlist "+string(t.UUID), request, func() (machine.ID, error) {
			return t.addEnlistedMachine(provision.Tidy(host))
		})
		if err != nil {
			return Enlistment{}, err
		}
		row, err := t.requireMachine(id)
		if err != nil {
			return Enlistment{}, err
		}

		tags := provision.OwnerTags(t.st.controllerUUID, t.UUID, machine.EnlistedOwner)
		tags[instance.TagMachine] = string(id)
		tags[instance.TagToken] = string(row.Attempt.Token)
		agent := launch.Agent{
			Controller: discovery.Controller,
			Model:      t.UUID,
			Machine:    id,
			JoinSecret: t.st.keys.joinSecret(t.UUID, id, row.Attempt.Token),
		}
		return Enlistment{Agent: agent, Tags: tags}, nil
	})
}

func (t *modelTx) addEnlistedMachine(host instance.Instance) (machine.ID, error) {
	if err := t.checkAlive(); err != nil {
		return "", err
	}
	existing, err := store.Value[machine.ID](t,
		`SELECT id FROM machines WHERE instance = $1 AND instance <> '' AND owner = $2 AND model = $3`,
		host.ID, machine.EnlistedOwner, t.UUID)
	if err != nil {
		return "", err
	}
	if existing != "" {
		return "", refuse(errors.AlreadyExists, "%s is already enlisted, as machine %s; remove that first", host.ID, existing)
	}

	// The ledger may still list the host as kept, from an earlier time that it was enlisted.
	if err := t.addOwner(machine.EnlistedOwner); err != nil {
		return "", err
	}
	if err := t.deleteLedgerEntry(machine.EnlistedOwner, host.ID); err != nil {
		return "", err
	}

	// The id comes from the cloud's counter, which all machines that are not containers share.
	prototype := inventory.Machine{Enlisted: true, Attempt: inventory.Attempt{Token: instance.NewToken()}}
	ids, err := t.addMachines(machine.CloudOwner, 1, prototype)
	if err != nil {
		return "", err
	}
	m, err := t.requireMachine(ids[0])
	if err != nil {
		return "", err
	}
	m.Instance.ID = host.ID
	m.Instance.Addresses = host.Addresses
	m.setInstanceStatus(instance.Running, "")
	return m.ID, t.saveMachine(m)
}
