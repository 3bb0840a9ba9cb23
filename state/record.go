package state

import (
	"cmp"
	"context"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
)

// A record is a machine's row: the machine, and what only this package sees.
type record struct {
	machine.Machine

	events    int64  // the lines of history written so far
	digest    string // of the current attempt's parameters
	agentHash string // of the agent's credential
	stopwatch stopwatch

	// stored is the row as the database has it. It is nil for a row that was
	// only read to be shown.
	stored *machine.Machine
	gone   bool

	// why is for the history, if this transaction removes the machine.
	why string
}

const (
	fixedFields    = `id, name, pool, definition, generation, pool_index, stack, enlisted, constraints, base, settings, zone, created`
	changingFields = `revision, events, life, removal_since, removal_force, removal_keep, removal_replace,
		token, attempt_zone, attempt_type, attempt_digest, tries_failed, tries_last,
		instance, instance_status, instance_message, instance_since, instance_zone, addresses, progress, listed, absences, wake,
		agent_status, agent_message, agent_since, agent_version, agent_hash,
		run_status, run_restarts, run_message, run_final, run_since, busy, start_attempted, start_joined, start_timed`
	machineFields = fixedFields + `, ` + changingFields
)

var (
	insertMachine = `INSERT INTO machines (model, owner, ` + machineFields + `) VALUES ($1, $2, ` + parameters(3, machineFields) + `)`
	updateMachine = `UPDATE machines SET (` + changingFields + `) = (` + parameters(3, changingFields) + `) WHERE model = $1 AND id = $2`
)

func (r *record) columns() []any {
	return append([]any{
		&r.ID, &r.Name, &r.Pool, &r.Place.Definition, &r.Place.Generation, &r.Place.Index,
		&r.Stack, &r.Enlisted, asConstraints{&r.Constraints}, &r.Base, asJSON{&r.Settings}, &r.Zone, millis{&r.Created},
	}, r.changing()...)
}

func (r *record) changing() []any {
	return []any{
		&r.Revision, &r.events, &r.Life, millis{&r.Removal.Since}, &r.Removal.Force, &r.Removal.Keep, &r.Removal.Replace,
		&r.Attempt.Token, &r.Attempt.Zone, &r.Attempt.InstanceType, &r.digest, &r.Tries.Failed, millis{&r.Tries.Last},
		&r.Instance.ID, &r.Instance.Status, &r.Instance.Message, millis{&r.Instance.Since}, &r.Instance.Zone,
		asJSON{&r.Instance.Addresses}, &r.Instance.Progress, &r.Instance.Listed, &r.Instance.Absences, &r.Instance.Wake,
		&r.Agent.Status, &r.Agent.Message, millis{&r.Agent.Since}, &r.Agent.Version, &r.agentHash,
		&r.Run.Status, &r.Run.Restarts, &r.Run.Message, &r.Run.Final, millis{&r.RunSince}, &r.Busy,
		millis{&r.stopwatch.attempted}, millis{&r.stopwatch.joined}, &r.stopwatch.stopped,
	}
}

// The conditions that machines are read by. Parameter $1 is the model.
const (
	byID    = `id = $2`
	byOwner = `owner = $2`
	byPool  = `pool = $2 AND pool <> ''`
	byHost  = `owner IN (SELECT owner FROM owners WHERE model = $1 AND host = $2)`
)

func (t *modelTx) scan(where string, args ...any) ([]record, error) {
	found, err := rows(t.tx, (*record).columns,
		`SELECT `+machineFields+` FROM machines WHERE model = $1 AND `+where, append([]any{t.UUID}, args...)...)
	for i := range found {
		found[i].Agent.Joined = found[i].agentHash != ""
	}
	return found, err
}

// machines reads machines to be shown, in natural order.
func (t *modelTx) machines(where string, args ...any) ([]machine.Machine, error) {
	found, err := t.scan(where, args...)
	all := make([]machine.Machine, len(found))
	for i := range found {
		all[i] = found[i].Machine
	}
	slices.SortFunc(all, func(a, b machine.Machine) int { return machine.Compare(a.ID, b.ID) })
	return all, err
}

// machinesByID reads those of the machines that exist.
func (t *modelTx) machinesByID(ids []machine.ID) ([]machine.Machine, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	return t.machines(`id `+t.st.dialect.among, asJSON{ids})
}

// records reads machines to be changed.
func (t *modelTx) records(where string, args ...any) ([]*record, error) {
	found, err := t.scan(where, args...)
	all := make([]*record, len(found))
	for i := range found {
		all[i] = &found[i]
		all[i].stored = new(found[i].Machine)
	}
	return all, err
}

// record reads one machine to be changed, and returns nil if it is gone.
func (t *modelTx) record(id machine.ID) (*record, error) {
	found, err := t.records(byID, id)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

// existing reads a machine that a user named.
func (t *modelTx) existing(id machine.ID) (*record, error) {
	r, err := t.record(id)
	if err == nil && r == nil {
		return nil, t.noMachine(id)
	}
	return r, err
}

func (t *modelTx) noMachine(id machine.ID) error {
	return refuse(errors.NotFound, "there is no machine %s in model %q; list them with: croft machine list -m %[2]s", id, t.Name)
}

// save writes a changed record, with its history.
func (t *modelTx) save(r *record) error {
	r.Revision++
	r.Agent.Joined = r.agentHash != ""
	if r.Instance.Status != r.stored.Instance.Status {
		r.Instance.Since = t.now
	}
	if r.Agent.Status != r.stored.Agent.Status {
		r.Agent.Since = t.now
	}
	if !r.Agent.Joined && r.Run.Status != "" {
		r.Run = machine.Run{Status: machine.RunPending}
	}
	r.Busy = r.Busy && r.Agent.Joined
	if r.Run.Status != r.stored.Run.Status || r.Run.Restarts != r.stored.Run.Restarts {
		r.RunSince = t.now
	}
	if err := cmp.Or(t.logChanges(r), t.timeStart(r)); err != nil {
		return err
	}
	t.announce(r, r.Life != r.stored.Life)
	if r.Pool != "" && standingOf(&r.Machine) != standingOf(r.stored) {
		t.notify(poolsTopic, "", r.Pool)
	}
	*r.stored = r.Machine
	return t.exec(updateMachine, append([]any{t.UUID, r.ID}, r.changing()...)...)
}

// A standing is all that can wake the keeper of a machine's pool, besides its life.
type standing struct {
	agent                  machine.AgentStatus
	run                    machine.Run
	ready, failed, missing bool
}

func standingOf(m *machine.Machine) standing {
	return standing{m.Agent.Status, m.Run, m.Ready(), m.Failed(), m.Instance.Status == instance.Missing}
}

// announce tells those who watch a machine. Its pool and its host care
// when it comes, goes or changes its life.
func (t *modelTx) announce(r *record, lifeChanged bool) {
	id, host := string(r.ID), string(r.ID.Host())
	t.notify(machinesTopic, "", id)
	t.notify(ownedTopic, string(r.Owner()), id)
	t.notify(selfTopic, id)
	if host != "" {
		t.notify(containersTopic, host, id)
	}
	if lifeChanged && host != "" {
		t.notify(selfTopic, host)
	}
	if lifeChanged && r.Pool != "" {
		t.notify(poolsTopic, "", r.Pool)
	}
}

func (r *record) setInstance(status instance.Status, message string) {
	r.Instance.Status, r.Instance.Message, r.Instance.Progress = status, message, ""
}

func (r *record) setAgent(status machine.AgentStatus, message string) {
	r.Agent.Status, r.Agent.Message = status, message
}

// Machines returns those of the machines that exist, in natural order.
func (m *Model) Machines(ctx context.Context, ids []machine.ID) ([]machine.Machine, error) {
	return returning(ctx, m.read, func(t *modelTx) ([]machine.Machine, error) { return t.machinesByID(ids) })
}

// AllMachines returns every machine and container, in natural order.
func (m *Model) AllMachines(ctx context.Context) ([]machine.Machine, error) {
	return returning(ctx, m.read, func(t *modelTx) ([]machine.Machine, error) { return t.machines(`TRUE`) })
}

// Machine returns one machine, or a NotFound error.
func (m *Model) Machine(ctx context.Context, id machine.ID) (machine.Machine, error) {
	return returning(ctx, m.read, func(t *modelTx) (machine.Machine, error) {
		r, err := t.existing(id)
		if err != nil {
			return machine.Machine{}, err
		}
		return r.Machine, nil
	})
}
