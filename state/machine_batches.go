package state

import (
	"context"
	"slices"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/status"
	"github.com/croftworks/croft/state/internal/store"
)

// MachineBatches reads a model's machines in natural order, each batch in a transaction of its own.
// So it holds nothing of the database between two batches, however slow its reader is.
//
// It has the machines that existed when it was opened, but for those that go before their turn. A
// host and its containers are always in one batch.
type MachineBatches struct {
	model *Model
	size  int

	// unread has the ids of the machines that are still to come, in natural order.
	unread []machine.ID
}

// A FirstBatch is what OpenMachineBatches reads at one moment. A small model fits in it whole.
type FirstBatch struct {
	Summary  status.Summary
	Machines []inventory.Machine
}

// OpenMachineBatches reads the first batch of about size machines, and returns a reader of the others.
// At the same moment it does what VisitPoolMembers does.
func (m *Model) OpenMachineBatches(
	ctx context.Context, size int, visitPoolMember func(*inventory.Machine),
) (FirstBatch, *MachineBatches, error) {
	var first FirstBatch
	batches := &MachineBatches{model: m, size: size}
	err := m.read(ctx, func(t *modelTx) error {
		var err error
		first.Summary, err = t.visitPoolMembers(visitPoolMember)
		if err != nil {
			return err
		}
		batches.unread, err = store.Values[machine.ID](t, `SELECT id FROM machines WHERE model = $1`, t.UUID)
		if err != nil {
			return err
		}
		slices.SortFunc(batches.unread, machine.Compare)
		first.Machines, err = t.machinesInOrder(batches.takeIDs())
		return err
	})
	if err != nil {
		return FirstBatch{}, nil, err
	}
	return first, batches, nil
}

// HasNext reports whether a batch is still to be read.
func (b *MachineBatches) HasNext() bool {
	return len(b.unread) > 0
}

// Next reads the next batch, which is empty if all its machines have gone.
func (b *MachineBatches) Next(ctx context.Context) ([]inventory.Machine, error) {
	ids := b.takeIDs()
	return withResult(ctx, b.model.read, func(t *modelTx) ([]inventory.Machine, error) {
		return t.machinesInOrder(ids)
	})
}

// takeIDs removes the ids of the next batch from those that are unread, and returns them.
func (b *MachineBatches) takeIDs() []machine.ID {
	end := min(b.size, len(b.unread))
	for end < len(b.unread) && b.unread[end].Host() != "" {
		end++
	}
	ids := b.unread[:end]
	b.unread = b.unread[end:]
	return ids
}

// machinesInOrder reads those of some machines that exist, in natural order.
func (t *modelTx) machinesInOrder(ids []machine.ID) ([]inventory.Machine, error) {
	machines, err := t.machinesWithIDs(ids)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(machines, func(a, b inventory.Machine) int { return machine.Compare(a.ID, b.ID) })
	return machines, nil
}
