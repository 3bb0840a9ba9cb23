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
)

// Provisioner is the backend of one owner's provisioner. It shows and changes
// nothing of any other owner's.
type Provisioner struct {
	model *Model
	owner machine.Owner

	// agent is the one whose credential each commit checks, if the owner is on a host.
	agent *Agent
}

// Provisioner returns the backend for the agent's containers of a type.
func (a *Agent) Provisioner(kind machine.ContainerType) *Provisioner {
	return &Provisioner{model: a.model, owner: machine.ContainerOwner(a.id, kind), agent: a}
}

// Provisioner returns the backend for an owner.
func (m *Model) Provisioner(owner machine.Owner) *Provisioner {
	return &Provisioner{model: m, owner: owner}
}

// WatchSettings watches all that Settings returns.
func (p *Provisioner) WatchSettings() watcher.Notify {
	return p.model.st.watch(p.model.topic(modelTopic, ""), p.model.topic(requestsTopic, string(p.owner.Host())))
}

// Settings returns what the provisioner follows. Only the owner of the model's
// cloud is given that cloud and its credential.
func (p *Provisioner) Settings(ctx context.Context) (provision.Settings, error) {
	return returning(ctx, p.model.read, func(t *modelTx) (s provision.Settings, err error) {
		s = provision.Settings{ControllerUUID: t.st.uuid, Model: t.Model}
		if s.SweepRequest, err = one[int64](t.tx, `SELECT requested FROM owners WHERE model = $1 AND owner = $2`, t.UUID, p.owner); err != nil {
			return s, err
		}
		if p.owner != machine.CloudOwner || t.Life == machine.Dead {
			s.Model.Suspension = ""
			return s, nil
		}
		if s.Cloud, err = t.cloud(t.Cloud); err != nil {
			return s, err
		}
		if s.PlainKeys, err = t.plainKeys(s.Cloud.Credential); err != nil {
			return s, err
		}
		s.Secrets, err = t.secrets(s.Cloud.Credential)
		return s, err
	})
}

// WatchMachines watches the owner's machines.
func (p *Provisioner) WatchMachines(ctx context.Context) (watcher.Watcher[machine.ID], error) {
	return watchKeys[machine.ID](ctx, p.model.st, p.model.topic(ownedTopic, string(p.owner)),
		`SELECT id FROM machines WHERE model = $1 AND `+byOwner, p.model.uuid, p.owner)
}

// Machines returns those of the owner's machines that exist.
func (p *Provisioner) Machines(ctx context.Context, ids []machine.ID) ([]inventory.Machine, error) {
	if i := slices.IndexFunc(ids, func(id machine.ID) bool { return id.Owner() != p.owner }); i >= 0 {
		return nil, p.notOwned(ids[i])
	}
	return returning(ctx, p.model.read, func(t *modelTx) ([]inventory.Machine, error) {
		found, err := t.machinesByID(ids)
		found = slices.DeleteFunc(found, func(m inventory.Machine) bool { return m.Owner() != p.owner })
		for i := range found {
			t.withhold(&found[i])
		}
		return found, err
	})
}

func (p *Provisioner) notOwned(id machine.ID) error {
	return refuse(errors.Forbidden, "machine %s does not belong to the provisioner of %s", id, p.owner)
}

// Commit judges changes in order, in one transaction, and answers each.
func (p *Provisioner) Commit(ctx context.Context, changes []provision.Change) ([]provision.Result, error) {
	// This may have to read the agent binary, so it comes before the transaction.
	reach, reachErr := p.model.st.Reach()
	return returning(ctx, p.model.write, func(t *modelTx) ([]provision.Result, error) {
		if p.agent != nil {
			if _, err := p.agent.own(t); err != nil {
				return nil, err
			}
		}
		c := &commit{modelTx: t, owner: p.owner, reach: reach, reachErr: reachErr}
		results, targets := make([]provision.Result, len(changes)), make([]machine.ID, len(changes))
		for i, change := range changes {
			targets[i] = change.Target()
		}
		if err := c.readAhead(slices.DeleteFunc(targets, func(id machine.ID) bool { return id == "" })); err != nil {
			return nil, err
		}
		for i, change := range changes {
			if id := change.Target(); id != "" && id.Owner() != p.owner {
				return nil, p.notOwned(id)
			}
			if err := c.apply(change, &results[i]); err != nil {
				return nil, err
			}
		}
		return results, nil
	})
}

// A commit is the transaction of one owner's changes.
type commit struct {
	*modelTx
	owner machine.Owner
	reach peer.Discovery

	// reachErr says why the store of agents cannot be used. That holds starts back, and nothing else.
	reachErr error

	// Each of these is found out when it is first needed.
	digest    string                             // of what all attempts share
	instances *int                               // what max-instances counts
	spendings map[string]*safeguard.PoolSpending // what the bound of each pool counts
	claims    *bool                              // whether any attempt claims an id
}

func (c *commit) apply(change provision.Change, result *provision.Result) error {
	if change.Target() == "" {
		return c.applyToOwner(change, result)
	}
	r, err := c.record(change.Target())
	if err != nil || r == nil || r.Owner() != c.owner {
		return err
	}
	c.answered = r
	switch change := change.(type) {
	case provision.Begin:
		err = c.begin(r, change, result)
	case provision.Record:
		err = c.recordInstance(r, change)
	case provision.Progress:
		err = c.progress(r, change)
	case provision.Fail:
		err = c.fail(r, change)
	case provision.Observe:
		err = c.observe(r, change)
	case provision.Release:
		err = c.release(r, change, result)
	case provision.Destroyed:
		err = c.destroyed(r, change)
	}
	if !r.gone {
		result.Machine = &r.Machine
		c.withhold(result.Machine)
	}
	return err
}

func (c *commit) applyToOwner(change provision.Change, result *provision.Result) error {
	switch change := change.(type) {
	case provision.Sweep:
		return c.sweep(change, result)
	case provision.Destroyed:
		return c.harvested(change)
	case provision.Suspend:
		return c.suspend(change)
	}
	return refuse(errors.NotValid, "a %T needs a machine", change)
}

func (c *commit) suspend(change provision.Suspend) error {
	if c.owner != machine.CloudOwner {
		return refuse(errors.Forbidden, "only the provisioner of the model's cloud can suspend it")
	}
	// The first cause stands, so that a suspension has one message.
	if c.Life == machine.Dead || (c.Suspension != "") == (change.Cause != "") {
		return nil
	}
	cloud, err := c.cloud(c.Cloud)
	if err != nil || cloud.Revision != change.Revision {
		return err
	}
	c.Suspension = text.Line(change.Cause)
	return c.saveModel()
}
