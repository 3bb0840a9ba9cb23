package state

import (
	"context"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/state/internal/store"
)

// These are conditions that pick machines. Parameter $1 is always the model.
const (
	withID  = `id = $2`
	ofOwner = `owner = $2`

	// The second half of inPool lets the database use the partial index of pools.
	inPool = `pool = $2 AND pool <> ''`

	// onHost picks the containers of the host in $2. Their ids begin with the host's and a slash,
	// and '0' is the character after the slash, so they are one range of the primary key.
	onHost = `id > $2 || '/' AND id < $2 || '0'`
)

// These list the keys of a watcher's full event.
const (
	selectMachineIDsSQL = `SELECT id FROM machines WHERE model = $1`
	selectOwnedIDsSQL   = selectMachineIDsSQL + ` AND ` + ofOwner
)

// scanMachines hands each machine that meets a condition to visit. The row is only good until
// visit returns. The arguments are those from $2 on.
func (t *modelTx) scanMachines(visit func(*machineRow), condition string, args ...any) error {
	complete := func(m *machineRow) {
		m.Agent.Joined = m.agentHash != ""
		visit(m)
	}
	return machineColumns.Each(t, complete, `FROM machines WHERE model = $1 AND `+condition, t.afterModel(args)...)
}

// afterModel returns the arguments of a query whose $1 is the model.
func (t *modelTx) afterModel(args []any) []any {
	return append([]any{t.UUID}, args...)
}

// machinesWhere reads machines that will not be changed, in no order. It makes room for about as
// many as are expected.
func (t *modelTx) machinesWhere(expected int, condition string, args ...any) ([]inventory.Machine, error) {
	found := make([]inventory.Machine, 0, min(expected, MaxBatch))
	keep := func(m *machineRow) { found = append(found, m.Machine) }
	if err := t.scanMachines(keep, condition, args...); err != nil {
		return nil, err
	}
	return found, nil
}

// machinesWithIDs reads those of some machines that exist.
func (t *modelTx) machinesWithIDs(ids []machine.ID) ([]inventory.Machine, error) {
	switch len(ids) {
	case 0:
		return nil, nil
	case 1:
		return t.machinesWhere(1, withID, ids[0])
	default:
		return t.machinesWhere(len(ids), `id `+t.InJSONArray(), store.JSON(ids))
	}
}

// machineRowsWhere reads machines that may be changed and saved.
func (t *modelTx) machineRowsWhere(condition string, args ...any) ([]*machineRow, error) {
	var found []*machineRow
	keep := func(scanned *machineRow) {
		m := *scanned
		m.markStored()
		found = append(found, &m)
	}
	if err := t.scanMachines(keep, condition, args...); err != nil {
		return nil, err
	}
	return found, nil
}

// prefetchMachines reads a batch of machines in two queries, where findMachine and containersOf
// would make one each for every machine.
func (t *modelTx) prefetchMachines(ids []machine.ID) error {
	if len(ids) < 2 {
		return nil
	}
	found, err := t.machineRowsWhere(`id `+t.InJSONArray(), store.JSON(ids))
	if err != nil {
		return err
	}
	hosts, err := store.Values[machine.ID](t, `SELECT host FROM owners WHERE model = $1 AND host `+t.InJSONArray(),
		t.UUID, store.JSON(ids))
	if err != nil {
		return err
	}

	t.prefetched = make(map[machine.ID]*machineRow, len(found))
	t.neverHadContainers = make(map[machine.ID]bool, len(found))
	for _, m := range found {
		t.prefetched[m.ID] = m
		t.neverHadContainers[m.ID] = true
	}
	for _, host := range hosts {
		delete(t.neverHadContainers, host)
	}
	return nil
}

// findMachine reads one machine, and returns nil if it is gone.
func (t *modelTx) findMachine(id machine.ID) (*machineRow, error) {
	if m, ok := t.prefetched[id]; ok {
		// The caller may change the row, so nobody else gets the same one.
		delete(t.prefetched, id)
		return m, nil
	}
	found, err := t.machineRowsWhere(withID, id)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

// requireMachine reads one machine, and returns a NotFound error if it is gone.
func (t *modelTx) requireMachine(id machine.ID) (*machineRow, error) {
	m, err := t.findMachine(id)
	if err != nil {
		return nil, err
	}
	if m == nil {
		return nil, t.machineIsGone(id)
	}
	return m, nil
}

// machineIsGone is machineNotFound for a caller who may know of the machine. If the machine has
// been removed, the error says where its history and its log are.
func (t *modelTx) machineIsGone(id machine.ID) error {
	removals, err := store.Value[int](t, `SELECT COUNT(*) FROM removed WHERE model = $1 AND machine = $2`, t.UUID, id)
	if err != nil {
		return err
	}
	if removals == 0 {
		return t.machineNotFound(id)
	}
	return refuse(errors.NotFound, "there is no machine %s any more; see why it was removed with: "+
		"croft machine history %[1]s -m %[2]s; and what it printed with: croft machine logs %[1]s -m %[2]s", id, t.Name)
}

// requireMachines reads the machines that a user named, each once.
func (t *modelTx) requireMachines(ids []machine.ID) ([]*machineRow, error) {
	if err := checkBatchSize(len(ids)); err != nil {
		return nil, err
	}
	var all []*machineRow
	for _, id := range sortedUnique(ids) {
		m, err := t.requireMachine(id)
		if err != nil {
			return nil, err
		}
		all = append(all, m)
	}
	return all, nil
}

func (t *modelTx) machineNotFound(id machine.ID) error {
	return refuse(errors.NotFound,
		"there is no machine %s in model %q; list them with: croft machine list -m %[2]s", id, t.Name)
}

// hostOf returns the host of a container. It returns nil for a machine that is no container, and
// for a host that is gone.
func (t *modelTx) hostOf(m *machineRow) (*machineRow, error) {
	if !m.isContainer() {
		return nil, nil
	}
	return t.findMachine(m.ID.Host())
}

func (t *modelTx) containersOf(host machine.ID) ([]*machineRow, error) {
	if t.neverHadContainers[host] {
		return nil, nil
	}
	return t.machineRowsWhere(onHost, host)
}

func (t *modelTx) countContainersOf(host machine.ID) (int, error) {
	return store.Value[int](t, `SELECT COUNT(*) FROM machines WHERE model = $1 AND `+onHost, t.UUID, host)
}

// sortMachineRows puts machines in natural order, in which a host comes just before its containers.
func sortMachineRows(machines []*machineRow) {
	slices.SortFunc(machines, func(a, b *machineRow) int { return machine.Compare(a.ID, b.ID) })
}

// Machines returns those of some machines that exist, in no order.
func (m *Model) Machines(ctx context.Context, ids []machine.ID) ([]inventory.Machine, error) {
	return withResult(ctx, m.read, func(t *modelTx) ([]inventory.Machine, error) {
		return t.machinesWithIDs(ids)
	})
}

// Machine returns one machine, or a NotFound error.
func (m *Model) Machine(ctx context.Context, id machine.ID) (inventory.Machine, error) {
	return withResult(ctx, m.read, func(t *modelTx) (inventory.Machine, error) {
		row, err := t.requireMachine(id)
		if err != nil {
			return inventory.Machine{}, err
		}
		return row.Machine, nil
	})
}

// WatchMachines watches every machine and container of the model.
func (m *Model) WatchMachines(ctx context.Context) (watcher.Watcher[machine.ID], error) {
	return store.WatchKeys[machine.ID](ctx, m.st.db, topicOf(m.uuid, machinesTopic), selectMachineIDsSQL, m.uuid)
}

// ExpectedInstances returns the instances that a list of the model's cloud should show. A
// credential that shows none of them is for some other account.
func (m *Model) ExpectedInstances(ctx context.Context) ([]instance.ID, error) {
	return withResult(ctx, m.st.read, func(t *tx) ([]instance.ID, error) {
		return store.Values[instance.ID](t, `SELECT instance FROM machines
			WHERE model = $1 AND owner = $2 AND instance <> '' AND instance_status <> $3`,
			m.uuid, machine.CloudOwner, instance.Missing)
	})
}
