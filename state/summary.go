package state

import (
	"context"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/status"
)

// Summary returns all that status shows of a model, but for its machines.
func (m *Model) Summary(ctx context.Context) (status.Summary, error) {
	return returning(ctx, m.read, (*modelTx).summary)
}

// Snapshot returns the summary and those of the machines that exist, as they were
// at one moment.
func (m *Model) Snapshot(ctx context.Context, ids []machine.ID) (s status.Summary, machines []inventory.Machine, err error) {
	err = m.read(ctx, func(t *modelTx) error {
		if s, err = t.summary(); err != nil {
			return err
		}
		machines, err = t.machinesByID(ids)
		return err
	})
	return s, machines, err
}

// Survey shows visit the summary with each machine of one moment, a host just before its
// containers. The machine is good only until visit returns.
func (m *Model) Survey(ctx context.Context, visit func(*status.Summary, *inventory.Machine)) (status.Summary, error) {
	return returning(ctx, m.read, func(t *modelTx) (status.Summary, error) {
		s, err := t.summary()
		if err != nil {
			return s, err
		}
		return s, t.scan(func(r *record) { visit(&s, &r.Machine) }, `TRUE ORDER BY id`)
	})
}

func (t *modelTx) summary() (s status.Summary, err error) {
	s.Model = t.Model
	if s.Pools, err = t.pools(`TRUE`); err != nil {
		return s, err
	}
	if s.Alone, err = one[bool](t.tx, `SELECT COUNT(name) = 1 FROM models`); err != nil {
		return s, err
	}
	const count = `SELECT COUNT(*) FROM ledger WHERE model = $1 AND hidden IS NULL AND kind `
	if s.Kept, err = one[int](t.tx, count+`= $2`, t.UUID, harvest.Kept); err != nil {
		return s, err
	}
	if s.Strays, err = one[int](t.tx, count+`<> $2`, t.UUID, harvest.Kept); err != nil {
		return s, err
	}
	if t.Life != machine.Dead {
		var cloud inventory.Cloud
		if cloud, err = t.cloud(t.Cloud); err != nil {
			return s, err
		}
		if s.Credential = cloud.Credential; t.st.Shared() && t.holder == "" {
			s.Absent = cloud.Controller
		}
	}
	if t.Life == machine.Dying {
		s.KeptStacks, err = one[int](t.tx, `SELECT COUNT(*) FROM stacks JOIN ledger ON instance = name AND ledger.model = $1 WHERE stacks.model = $1 AND kind <> $2`,
			t.UUID, harvest.Leftover)
		if err != nil {
			return s, err
		}
	}
	if t.Config.MaxInstances != config.Unlimited {
		n, err := t.countInstances()
		s.Full = n >= t.Config.MaxInstances
		if err != nil {
			return s, err
		}
	}
	if s.Abandoned, err = t.unsettled(); err != nil {
		return s, err
	}
	s.SweepError, err = one[string](t.tx, `SELECT sweep_error FROM owners WHERE model = $1 AND owner = $2`, t.UUID, machine.CloudOwner)
	return s, err
}
