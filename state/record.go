package state

import (
	"context"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/state/internal/store"
)

// A record is a machine's row: the machine, and what only this package sees.
type record struct {
	inventory.Machine

	events    int64  // the lines of history written so far
	digest    string // of the current attempt's parameters
	agentHash string // of the agent's credential
	stopwatch stopwatch

	// stored is the row as the database has it.
	stored saved
	gone   bool

	// why is for the history, if this transaction removes the machine.
	why string
}

// saved is as much of a row as tells what a transaction has changed.
type saved struct {
	Life     machine.Life
	Instance inventory.Instance
	Agent    inventory.Agent
	Run      inventory.Run
	standing standing
}

func savedOf(m *inventory.Machine) saved {
	return saved{Life: m.Life, Instance: m.Instance, Agent: m.Agent, Run: m.Run, standing: standingOf(m)}
}

const (
	changingFields = `life, token, instance_status, agent_status, detail`
	machineFields  = `id, pool, definition, instance, ` + changingFields
)

var (
	insertMachine = `INSERT INTO machines (model, owner, ` + machineFields + `) VALUES ($1, $2, ` + store.Parameters(3, machineFields) + `)`

	// Only a change of the instance pays for its index.
	updateMachine     = `UPDATE machines SET (` + changingFields + `) = (` + store.Parameters(3, changingFields) + `) WHERE model = $1 AND id = $2`
	updateAndInstance = `UPDATE machines SET (` + changingFields + `, instance) = (` + store.Parameters(3, changingFields+`, instance`) + `) WHERE model = $1 AND id = $2`
)

func (r *record) columns() []any {
	return r.changing(store.Text(&r.ID), &r.Pool, store.Text(&r.Place.Definition), store.Text(&r.Instance.ID))
}

func (r *record) changing(before ...any) []any {
	return append(before, store.Text(&r.Life), store.Text(&r.Attempt.Token), store.Text(&r.Instance.Status), store.Text(&r.Agent.Status), asDetail{r: r})
}

// The conditions that machines are read by. Parameter $1 is the model.
const (
	byID    = `id = $2`
	byOwner = `owner = $2`
	byPool  = `pool = $2 AND pool <> ''`

	// The ids that begin with the host's and a slash are one range of the primary key.
	byHost = `id > $2 || '/' AND id < $2 || '0'`
)

func (t *modelTx) scan(visit func(*record), where string, args ...any) error {
	return each(t.tx, (*record).columns, visit, `SELECT `+machineFields+` FROM machines WHERE model = $1 AND `+where, append([]any{t.UUID}, args...)...)
}

// machines reads machines to be shown, in no order. About so many are expected.
func (t *modelTx) machines(expected int, where string, args ...any) ([]inventory.Machine, error) {
	found := make([]inventory.Machine, 0, min(expected, MaxBatch))
	err := t.scan(func(r *record) { found = append(found, r.Machine) }, where, args...)
	return found, err
}

// machinesByID reads those of the machines that exist.
func (t *modelTx) machinesByID(ids []machine.ID) ([]inventory.Machine, error) {
	switch len(ids) {
	case 0:
		return nil, nil
	case 1:
		return t.machines(1, byID, ids[0])
	}
	return t.machines(len(ids), `id `+t.st.dialect.among, store.JSON(ids))
}

// records reads machines to be changed.
func (t *modelTx) records(where string, args ...any) (all []*record, err error) {
	err = t.scan(func(r *record) {
		r.stored = savedOf(&r.Machine)
		all = append(all, new(*r))
	}, where, args...)
	return all, err
}

// readAhead reads in two queries what record and containers would each make one for.
func (t *modelTx) readAhead(ids []machine.ID) error {
	if len(ids) < 2 {
		return nil
	}
	found, err := t.records(`id `+t.st.dialect.among, store.JSON(ids))
	if err != nil {
		return err
	}
	hosts, err := column[machine.ID](t.tx, `SELECT host FROM owners WHERE model = $1 AND host `+t.st.dialect.among, t.UUID, store.JSON(ids))
	if err != nil {
		return err
	}
	t.ahead, t.childless = make(map[machine.ID]*record, len(found)), make(map[machine.ID]bool, len(found))
	for _, r := range found {
		t.ahead[r.ID], t.childless[r.ID] = r, true
	}
	for _, host := range hosts {
		delete(t.childless, host)
	}
	return nil
}

// record reads one machine to be changed, and returns nil if it is gone.
func (t *modelTx) record(id machine.ID) (*record, error) {
	if r := t.ahead[id]; r != nil {
		delete(t.ahead, id)
		return r, nil
	}
	found, err := t.records(byID, id)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

// containers reads those of a host, to be changed.
func (t *modelTx) containers(host machine.ID) ([]*record, error) {
	if t.childless[host] {
		return nil, nil
	}
	return t.records(byHost, host)
}

// existing reads a machine that a user named.
func (t *modelTx) existing(id machine.ID) (*record, error) {
	r, err := t.record(id)
	if err == nil && r == nil {
		return nil, t.noMachine(id)
	}
	return r, err
}

// allExisting reads the machines that a user named, each once.
func (t *modelTx) allExisting(ids []machine.ID) (all []*record, err error) {
	if err := checkBatch(len(ids)); err != nil {
		return nil, err
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		r, err := t.existing(id)
		if err != nil {
			return nil, err
		}
		all = append(all, r)
	}
	return all, nil
}

func (t *modelTx) noMachine(id machine.ID) error {
	return refuse(errors.NotFound, "there is no machine %s in model %q; list them with: croft machine list -m %[2]s", id, t.Name)
}

// save writes a changed record, with its history.
func (t *modelTx) save(r *record) error {
	r.Revision++
	r.derive(t.now)
	if err := t.logChanges(r); err != nil {
		return err
	}
	if err := t.timeStart(r); err != nil {
		return err
	}
	t.announce(r, r.Life != r.stored.Life)
	if r.Pool != "" && standingOf(&r.Machine) != r.stored.standing {
		t.notify(poolsTopic, "", r.Pool)
	}
	// The instance of a declared machine may have been cleared behind its record's back.
	query, args := updateMachine, r.changing(store.Text(&t.UUID), store.Text(&r.ID))
	if r.Instance.ID != r.stored.Instance.ID || r.Stack != "" {
		query, args = updateAndInstance, append(args, store.Text(&r.Instance.ID))
	}
	r.stored = savedOf(&r.Machine)
	return t.exec(query, args...)
}

// derive sets the fields that follow from what a transaction has changed.
func (r *record) derive(now time.Time) {
	r.Agent.Joined = r.agentHash != ""
	if r.Instance.Status != r.stored.Instance.Status {
		r.Instance.Since = now
		r.reviewAtOnce()
	}
	if r.Agent.Status != r.stored.Agent.Status {
		r.Agent.Since = now
	}
	if r.Agent.Status == machine.AgentStarted {
		r.Instance.Booted = time.Time{}
	}
	if r.Removal.WrittenOff && r.Life == machine.Alive && r.Instance.Status != instance.Missing {
		r.Removal = inventory.Removal{} // its instance has turned up
	}
	if !r.Agent.Joined && r.Run.Status != "" {
		r.Run = inventory.Run{Status: machine.RunPending}
	}
	r.Busy = r.Busy && r.Agent.Joined && !r.Off()
	r.WasBusy = r.Agent.Joined && (r.WasBusy || r.Busy)
	if !r.Agent.Joined || r.Life != machine.Alive {
		r.Agent.Upgrade, r.Agent.UpgradeError = "", ""
	}
	if r.Run.Status != r.stored.Run.Status || r.Run.Restarts != r.stored.Run.Restarts {
		if r.stored.Run.Status == machine.RunRunning {
			r.RunLasted = now.Sub(r.RunSince)
		}
		r.RunSince = now
	}
}

// reviewAtOnce ends the wait for the next review of a removal, since there is news.
func (r *record) reviewAtOnce() {
	if r.Removal.Review != nil {
		review := *r.Removal.Review
		review.Next = time.Time{}
		r.Removal.Review = &review
	}
}

// A standing is all that can wake the keeper of a machine's pool, besides its life.
type standing struct {
	agent                  machine.AgentStatus
	run                    inventory.Run
	ready, failed, missing bool
	off, waking            bool
}

func standingOf(m *inventory.Machine) standing {
	return standing{
		agent:   m.Agent.Status,
		run:     m.Run,
		ready:   m.Ready(),
		failed:  m.Failed(),
		missing: m.Instance.Status == instance.Missing,
		off:     m.Instance.Status == instance.PoweredOff,
		waking:  m.Instance.Wake,
	}
}

// announce tells those who watch a machine. Its pool and its host care
// when it comes, goes or changes its life.
func (t *modelTx) announce(r *record, lifeChanged bool) {
	id, host := string(r.ID), string(r.ID.Host())
	delete(t.ahead, r.ID)
	t.notify(machinesTopic, "", id)
	if r != t.answered {
		t.notify(ownedTopic, string(r.Owner()), id)
	}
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

// Machines returns those of the machines that exist, in no order.
func (m *Model) Machines(ctx context.Context, ids []machine.ID) ([]inventory.Machine, error) {
	return returning(ctx, m.read, func(t *modelTx) ([]inventory.Machine, error) { return t.machinesByID(ids) })
}

// Machine returns one machine, or a NotFound error.
func (m *Model) Machine(ctx context.Context, id machine.ID) (inventory.Machine, error) {
	return returning(ctx, m.read, func(t *modelTx) (inventory.Machine, error) {
		r, err := t.existing(id)
		if err != nil {
			return inventory.Machine{}, err
		}
		return r.Machine, nil
	})
}
