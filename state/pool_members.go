package state

import (
	"slices"
	"strings"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
)

// A poolMemberAdder adds machines and containers to a pool. It gives each the lowest index that is
// free, which its scripts see as CROFT_INDEX. Machines and containers are numbered separately.
type poolMemberAdder struct {
	t    *modelTx
	pool inventory.Pool

	machineIndexes   indexAllocator
	containerIndexes indexAllocator

	// volumesOfClaim are inherited by the one machine that is added for a claim.
	volumesOfClaim []volumeRow

	// hasRun says, for each definition that has been looked up, whether its recipe has a run script.
	hasRun map[inventory.Definition]bool
}

// newPoolMemberAdder notes the indexes that the pool's members have. A member that is leaving keeps
// its index for as long as its work may go on, so that no two work under the same one.
func newPoolMemberAdder(t *modelTx, pool inventory.Pool, members []inventory.Machine, leaving map[machine.ID]bool) *poolMemberAdder {
	adder := &poolMemberAdder{
		t:                t,
		pool:             pool,
		machineIndexes:   indexAllocator{taken: map[int]bool{}, preferred: slices.Clone(pool.VacatedIndexes)},
		containerIndexes: indexAllocator{taken: map[int]bool{}},
		hasRun:           map[inventory.Definition]bool{},
	}
	for _, m := range members {
		stays := m.Life == machine.Alive && !leaving[m.ID] && !leaving[m.ID.Host()]
		isUp := m.Busy || m.Agent.Status == machine.AgentStarted
		mayStillWork := m.Life != machine.Dead && isUp && !m.Run.Final
		isAwaited := pool.Strategy == inventory.Recreate && slices.Contains(pool.VacatedIndexes, m.Membership.Index)
		if stays || mayStillWork || isAwaited {
			adder.indexesFor(m.ID).taken[m.Membership.Index] = true
		}
	}
	return adder
}

func (a *poolMemberAdder) indexesFor(id machine.ID) *indexAllocator {
	if id.Host() == "" {
		return &a.machineIndexes
	}
	return &a.containerIndexes
}

// add adds some new machines with all their containers, and the containers that other machines lack. It returns
// the new machines.
func (a *poolMemberAdder) add(machines int, missing []inventory.MissingContainer) ([]machine.ID, error) {
	hosts, err := a.t.allocateIDs(machine.CloudOwner, machines)
	if err != nil {
		return nil, err
	}
	for _, host := range hosts {
		if err := a.insert(host, &a.pool.Kind); err != nil {
			return nil, err
		}
		// A host that has no containers lacks all of them.
		lacking, _ := a.pool.Match(nil)
		for _, kind := range lacking {
			missing = append(missing, inventory.MissingContainer{Host: host, Kind: kind})
		}
	}

	for _, container := range missing {
		if err := a.addContainer(container); err != nil {
			return nil, err
		}
	}
	return hosts, nil
}

func (a *poolMemberAdder) addContainer(missing inventory.MissingContainer) error {
	owner, err := a.t.addContainerOwner(missing.Host, missing.Kind.Type)
	if err != nil {
		return err
	}
	ids, err := a.t.allocateIDs(owner, 1)
	if err != nil {
		return err
	}
	return a.insert(ids[0], &missing.Kind.Kind)
}

func (a *poolMemberAdder) insert(id machine.ID, kind *inventory.Kind) error {
	member := inventory.Machine{
		ID:   id,
		Pool: a.pool.Name,
		Spec: kind.Spec,
		Membership: inventory.Membership{
			Definition: kind.Definition,
			Generation: a.pool.Generation,
			Index:      a.indexesFor(id).allocate(),
			PoolSize:   a.pool.Count,
		},
	}
	if id.Host() != "" {
		member.Membership.PoolSize = a.pool.PerHost()
	}

	if kind.Forge != nil {
		member.Runner = inventory.Runner{Status: inventory.RunnerPending, Address: kind.Forge.Address()}
	}

	hasRun, err := a.definitionHasRun(kind.Definition)
	if err != nil {
		return err
	}
	if hasRun {
		member.Run.Status = machine.RunPending
	}
	row := &machineRow{Machine: member}
	if id.Host() == "" && len(kind.Volumes)+len(a.volumesOfClaim) > 0 {
		row.volumes, err = a.volumesFor(id)
		if err != nil {
			return err
		}
	}
	return a.t.insertMachineRow(row)
}

// volumesFor returns a new machine's volumes in the order of their paths, so each comes after any that it is inside.
func (a *poolMemberAdder) volumesFor(id machine.ID) ([]storedVolume, error) {
	shared, err := a.t.declaredVolumesOf(a.pool.Name)
	if err != nil {
		return nil, err
	}
	own, err := a.t.attachVolumes(id, a.pool, a.volumesOfClaim)
	if err != nil {
		return nil, err
	}

	volumes := slices.Concat(shared, own)
	slices.SortFunc(volumes, func(a, b storedVolume) int { return strings.Compare(a.Path, b.Path) })
	return volumes, nil
}

func (a *poolMemberAdder) definitionHasRun(definition inventory.Definition) (bool, error) {
	if hasRun, known := a.hasRun[definition]; known {
		return hasRun, nil
	}
	summary, err := a.t.recipeSummaryOf(a.pool.Name, definition)
	if err != nil {
		return false, err
	}
	a.hasRun[definition] = summary.hasRun
	return summary.hasRun, nil
}

// An indexAllocator hands out the numbers that are not taken: first the preferred ones, and then the lowest.
type indexAllocator struct {
	taken     map[int]bool
	preferred []int
	next      int
}

func (a *indexAllocator) allocate() int {
	if i := slices.IndexFunc(a.preferred, func(index int) bool { return !a.taken[index] }); i >= 0 {
		index := a.preferred[i]
		a.preferred = slices.Delete(a.preferred, i, i+1)
		a.taken[index] = true
		return index
	}
	for a.taken[a.next] {
		a.next++
	}
	index := a.next
	a.next++
	return index
}
