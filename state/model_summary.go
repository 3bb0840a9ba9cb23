package state

import (
	"context"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/status"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/state/internal/store"
)

// WatchSummary watches all that Summary returns.
func (m *Model) WatchSummary() watcher.Notify {
	return m.st.db.Watch(
		topicOf(m.uuid, modelTopic), topicOf(m.uuid, poolsTopic), topicOf(m.uuid, ledgerTopic), topicOf(m.uuid, stacksTopic))
}

// Summary returns all that status shows of a model, but for its machines.
func (m *Model) Summary(ctx context.Context) (status.Summary, error) {
	return withResult(ctx, m.read, (*modelTx).summary)
}

// Snapshot returns the summary, and those of some machines that exist, as they were at one moment.
func (m *Model) Snapshot(ctx context.Context, ids []machine.ID) (status.Summary, []inventory.Machine, error) {
	var summary status.Summary
	var machines []inventory.Machine
	err := m.read(ctx, func(t *modelTx) error {
		var err error
		summary, err = t.summary()
		if err != nil {
			return err
		}
		machines, err = t.machinesWithIDs(ids)
		return err
	})
	return summary, machines, err
}

// VisitMachines calls visit for every machine of one moment, with the summary of that moment. A host
// comes just before its containers. The machine is only good until visit returns.
func (m *Model) VisitMachines(ctx context.Context, visit func(*status.Summary, *inventory.Machine)) (status.Summary, error) {
	return withResult(ctx, m.read, func(t *modelTx) (status.Summary, error) {
		summary, err := t.summary()
		if err != nil {
			return status.Summary{}, err
		}
		visitRow := func(row *machineRow) { visit(&summary, &row.Machine) }
		if err := t.scanMachines(visitRow, `TRUE ORDER BY id`); err != nil {
			return status.Summary{}, err
		}
		return summary, nil
	})
}

// VisitPoolMembers returns the summary, and calls visit for each machine and container that a pool
// has made, as of that moment. The machine is only good until visit returns.
func (m *Model) VisitPoolMembers(ctx context.Context, visit func(*inventory.Machine)) (status.Summary, error) {
	return withResult(ctx, m.read, func(t *modelTx) (status.Summary, error) { return t.visitPoolMembers(visit) })
}

func (t *modelTx) visitPoolMembers(visit func(*inventory.Machine)) (status.Summary, error) {
	visitRow := func(row *machineRow) { visit(&row.Machine) }
	if err := t.scanMachines(visitRow, `pool <> ''`); err != nil {
		return status.Summary{}, err
	}
	return t.summary()
}

func (t *modelTx) summary() (status.Summary, error) {
	summary := status.Summary{Model: t.Model}
	var err error

	summary.Pools, err = t.poolsWhere(`TRUE`)
	if err != nil {
		return status.Summary{}, err
	}
	summary.Alone, err = store.Value[bool](t, `SELECT COUNT(name) = 1 FROM models`)
	if err != nil {
		return status.Summary{}, err
	}
	if err := t.summarizeLedger(&summary); err != nil {
		return status.Summary{}, err
	}
	if err := t.summarizeCloud(&summary); err != nil {
		return status.Summary{}, err
	}
	if err := t.summarizeSpending(&summary); err != nil {
		return status.Summary{}, err
	}
	summary.DriftedStacks, err = store.Values[string](t, `SELECT name FROM stacks WHERE model = $1 AND drifted ORDER BY name`, t.UUID)
	if err != nil {
		return status.Summary{}, err
	}
	summary.CleanUps, err = t.cleanUps(summary.Pools)
	if err != nil {
		return status.Summary{}, err
	}
	return summary, nil
}

func (t *modelTx) summarizeLedger(summary *status.Summary) error {
	const countVisible = `SELECT COUNT(*) FROM ledger WHERE model = $1 AND hidden IS NULL`
	var err error

	summary.Kept, err = store.Value[int](t, countVisible+` AND kind = $2`, t.UUID, harvest.Kept)
	if err != nil {
		return err
	}
	summary.Strays, err = store.Value[int](t, countVisible+` AND kind <> $2`, t.UUID, harvest.Kept)
	if err != nil {
		return err
	}
	if t.Life != machine.Dying {
		return nil
	}

	// An instance that is a stack, and that no sweep will destroy, holds up the model's removal.
	summary.KeptStacks, err = store.Value[int](t, `SELECT COUNT(*) FROM stacks
		JOIN ledger ON instance = name AND ledger.model = $1 WHERE stacks.model = $1 AND kind <> $2`,
		t.UUID, harvest.Leftover)
	return err
}

func (t *modelTx) summarizeCloud(summary *status.Summary) error {
	var err error
	summary.SweepError, err = store.Value[string](t, `SELECT sweep_error FROM owners WHERE model = $1 AND owner = $2`,
		t.UUID, machine.CloudOwner)
	if err != nil {
		return err
	}
	if t.Life == machine.Dead {
		return nil // A dead model has no cloud.
	}

	cloud, err := t.cloudNamed(t.Cloud)
	if err != nil {
		return err
	}
	summary.Credential = cloud.Credential

	// A model lacks a holder if its cloud is on the host of a controller that is not running.
	if t.st.Shared() && t.holder == "" {
		summary.Absent = cloud.Controller
	}
	return nil
}

func (t *modelTx) summarizeSpending(summary *status.Summary) error {
	var err error
	summary.Abandoned, err = t.abandonedAttemptsByPool()
	if err != nil {
		return err
	}
	if t.Config.MaxInstances == config.Unlimited {
		return nil
	}
	instances, err := t.countInstances()
	if err != nil {
		return err
	}
	summary.Full = instances >= t.Config.MaxInstances
	return nil
}

// MachineGroup counts the machines of a model that are in the same pool, with the same statuses.
type MachineGroup struct {
	Pool     string
	Instance instance.Status
	Agent    machine.AgentStatus
	Count    int
}

// CountMachines counts the model's machines and containers, for the metrics.
func (m *Model) CountMachines(ctx context.Context) ([]MachineGroup, error) {
	targets := func(g *MachineGroup) []any { return []any{&g.Pool, &g.Instance, &g.Agent, &g.Count} }
	return withResult(ctx, m.st.read, func(t *tx) ([]MachineGroup, error) {
		return store.Rows(t, targets,
			`SELECT pool, instance_status, agent_status, COUNT(*) FROM machines WHERE model = $1 GROUP BY 1, 2, 3`, m.uuid)
	})
}
