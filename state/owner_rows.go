package state

import (
	"cmp"
	"context"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/state/internal/store"
)

// An owner is what starts and destroys some machines: the model's cloud, or one type of container
// on one host. Its row has the counter of its machines' ids, and says how its sweeps stand.

// addOwner records an owner, unless the model has it already.
func (t *modelTx) addOwner(owner machine.Owner) error {
	delete(t.neverHadContainers, owner.Host())
	return t.Exec(`INSERT INTO owners (model, owner, host) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`,
		t.UUID, owner, owner.Host())
}

// addContainerOwner records and returns the owner of a host's containers of one type. An empty type
// stands for the model's default.
func (t *modelTx) addContainerOwner(host machine.ID, containerType machine.ContainerType) (machine.Owner, error) {
	owner := machine.ContainerOwner(host, cmp.Or(containerType, t.Config.DefaultContainerType))
	return owner, t.addOwner(owner)
}

// deleteOwnersOn forgets the owners on a host whose instance is gone. The database deletes their
// attempts and their ledger entries with them.
func (t *modelTx) deleteOwnersOn(host machine.ID) error {
	if t.neverHadContainers[host] {
		return nil
	}
	deleted, err := t.ExecTouched(`DELETE FROM owners WHERE model = $1 AND host = $2 AND host <> ''`, t.UUID, host)
	if err != nil {
		return err
	}
	if deleted {
		t.notifyModel(ledgerTopic)
	}
	return nil
}

// allocateIDs returns ids for an owner's new machines. No machine has had them before.
func (t *modelTx) allocateIDs(owner machine.Owner, count int) ([]machine.ID, error) {
	if count == 0 {
		return nil, nil
	}
	end, err := store.Value[int64](t,
		`UPDATE owners SET next_number = next_number + $3 WHERE model = $1 AND owner = $2 RETURNING next_number`,
		t.UUID, owner, count)
	if err != nil {
		return nil, err
	}

	ids := make([]machine.ID, 0, count)
	for number := end - int64(count); number < end; number++ {
		if owner.Host() == "" {
			ids = append(ids, machine.NewID(number))
		} else {
			ids = append(ids, owner.Host().Container(owner.ContainerType(), number))
		}
	}
	return ids, nil
}

// SweepStatus says how one owner's sweeps stand.
type SweepStatus struct {
	Owner machine.Owner

	// Requested counts the requests for a sweep, and Answered those that a sweep has followed.
	Requested int64
	Answered  int64

	// Error says why the latest sweep failed.
	Error string

	// sweepClock is a clock, in milliseconds, that only runs while the owner's sweeps succeed.
	// What must be remembered until a list can no longer lag is timed by it.
	sweepClock int64
}

var sweepColumns = store.NewMapping(func(s *SweepStatus) []store.Binding {
	return []store.Binding{
		store.Bind("owner", &s.Owner),
		store.Bind("requested", &s.Requested),
		store.Bind("answered", &s.Answered),
		store.Bind("sweep_error", &s.Error),
		store.Bind("swept", &s.sweepClock),
	}
})

// Sweeps returns how the sweeps of every owner stand. Enlisted hosts are never swept.
func (m *Model) Sweeps(ctx context.Context) ([]SweepStatus, error) {
	return withResult(ctx, m.read, func(t *modelTx) ([]SweepStatus, error) {
		return sweepColumns.All(t, `FROM owners WHERE model = $1 AND owner <> $2 ORDER BY owner`, t.UUID, machine.EnlistedOwner)
	})
}

// RequestSweeps asks each of some owners for a sweep, and returns how their sweeps then stand.
func (m *Model) RequestSweeps(ctx context.Context, owners []machine.Owner) ([]SweepStatus, error) {
	return withResult(ctx, m.write, func(t *modelTx) ([]SweepStatus, error) {
		return t.requestSweeps(owners...)
	})
}

func (t *modelTx) requestSweeps(owners ...machine.Owner) ([]SweepStatus, error) {
	var all []SweepStatus
	for _, owner := range owners {
		updated, err := store.Rows(t, sweepColumns.Targets,
			`UPDATE owners SET requested = requested + 1 WHERE model = $1 AND owner = $2 RETURNING `+sweepColumns.Names(),
			t.UUID, owner)
		if err != nil {
			return nil, err
		}
		t.Notify(scopedTopicOf(t.UUID, sweepsTopic, owner.Host()))
		all = append(all, updated...)
	}
	return all, nil
}
