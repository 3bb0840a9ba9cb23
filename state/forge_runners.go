package state

import (
	"context"
	"maps"
	"slices"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/state/internal/store"
)

// A machine whose pool has a forge gets one runner for each of its instances, once that is up with its agent.
// The machine's record says how the runner stands. The table "runners" has the registration itself,
// which must outlive the machine until the forge has removed it.

// A runnerRow is a row of the table "runners", without the sealed registration.
type runnerRow struct {
	name    ci.RunnerName
	id      ci.RunnerID
	machine machine.ID

	// jobUnknown is set if the machine has gone after a job that no queue had shown.
	jobUnknown bool
}

var runnerColumns = store.NewMapping(func(row *runnerRow) []store.Binding {
	return []store.Binding{
		store.Bind("name", store.Text(&row.name)),
		store.Bind("id", &row.id),
		store.Bind("machine", store.Text(&row.machine)),
		store.Bind("job_unknown", &row.jobUnknown),
	}
})

func (t *modelTx) runnerRowsOf(source ci.SourceID) ([]runnerRow, error) {
	return runnerColumns.All(t, `FROM runners WHERE model = $1 AND source = $2 ORDER BY name`, t.UUID, source)
}

func (t *modelTx) runnerLabel(name ci.RunnerName) string {
	return "the runner " + string(t.UUID) + " " + string(name)
}

// runnerNameOf returns the name of the runner on a machine's present instance.
func (t *modelTx) runnerNameOf(m *inventory.Machine) ci.RunnerName {
	return ci.NameRunner(t.UUID, m.Pool, m.ID, m.Attempt.Token)
}

// findMachineOfRunner returns nil unless a machine has the instance that the runner was named for.
func (t *modelTx) findMachineOfRunner(name ci.RunnerName) (*machineRow, error) {
	id, isOurs := name.MachineIn(t.UUID)
	if !isOurs {
		return nil, nil
	}
	m, err := t.findMachine(id)
	if err != nil || m == nil || !m.HasRunner() || t.runnerNameOf(&m.Machine) != name {
		return nil, err
	}
	return m, nil
}

// registeredMachinesOf returns the machines that have a runner at a source, by the runner's name.
func (t *modelTx) registeredMachinesOf(source ci.SourceID) (map[ci.RunnerName]*inventory.Machine, error) {
	machines, err := t.machinesWhere(0, `id IN (SELECT machine FROM runners WHERE model = $1 AND source = $2)`, source)
	if err != nil {
		return nil, err
	}
	byName := make(map[ci.RunnerName]*inventory.Machine, len(machines))
	for i := range machines {
		byName[t.runnerNameOf(&machines[i])] = &machines[i]
	}
	return byName, nil
}

// WatchRunners watches all that Runners returns.
func (m *Model) WatchRunners() watcher.Notify {
	return m.st.db.Watch(topicOf(m.uuid, runnersTopic), topicOf(m.uuid, forgesTopic), topicOf(m.uuid, modelTopic))
}

// Runners returns the runners that are registered at a source, and those that machines wait for.
func (m *Model) Runners(ctx context.Context, source ci.SourceID) ([]ci.Runner, error) {
	return withResult(ctx, m.read, func(t *modelTx) ([]ci.Runner, error) {
		registered, err := t.registeredRunners(source)
		if err != nil {
			return nil, err
		}
		awaited, err := t.awaitedRunners(source)
		if err != nil {
			return nil, err
		}
		// A machine that waits again must first be rid of the runner that had its name.
		isRegistered := map[ci.RunnerName]bool{}
		for _, runner := range registered {
			isRegistered[runner.Name] = true
		}
		awaited = slices.DeleteFunc(awaited, func(runner ci.Runner) bool { return isRegistered[runner.Name] })
		return append(registered, awaited...), nil
	})
}

func (t *modelTx) registeredRunners(source ci.SourceID) ([]ci.Runner, error) {
	sourceRow, err := sourceColumns.First(t, `FROM forges WHERE model = $1 AND source = $2`, t.UUID, source)
	if err != nil || sourceRow == nil {
		return nil, err
	}
	rows, err := t.runnerRowsOf(source)
	if err != nil {
		return nil, err
	}
	machines, err := t.registeredMachinesOf(source)
	if err != nil {
		return nil, err
	}

	runners := make([]ci.Runner, len(rows))
	for i, row := range rows {
		runner := ci.Runner{Name: row.name, ID: row.id, Forge: sourceRow.forge, Stage: ci.Ended, HasHadJob: row.jobUnknown}
		if m := machines[row.name]; m != nil && m.Runner.Status != inventory.RunnerPending {
			runner.Stage = m.RunnerStage()
			runner.Retired = m.Runner.Status == inventory.RunnerRetired
			runner.HasHadJob = m.HasHadJob()
			runner.JobID = m.Runner.Job.ID
			runner.JobIsListed = m.Runner.Working
			if runner.Stage == ci.Silent && t.brakesHold(!m.Removal.Unasked) {
				runner.Stage = ci.Wanted
			}
		}
		runners[i] = runner
	}
	return runners, nil
}

func (t *modelTx) awaitedRunners(source ci.SourceID) ([]ci.Runner, error) {
	pools, err := t.poolsWhere(`TRUE`)
	if err != nil {
		return nil, err
	}
	var runners []ci.Runner
	for _, pool := range poolsOf(source, pools) {
		members, err := t.machinesWhere(pool.Count, inPool+` AND life = $3`, pool.Name, machine.Alive)
		if err != nil {
			return nil, err
		}
		for i := range members {
			if m := &members[i]; m.AwaitsRegistration() {
				runners = append(runners, ci.Runner{Name: t.runnerNameOf(m), Forge: *pool.Forge, Stage: ci.Wanted})
			}
		}
	}
	return runners, nil
}

// RecordRegistration stores a runner that a forge has registered, and has its machine start it. If that
// machine no longer waits for it, the runner is on record all the same, so that it is removed.
func (m *Model) RecordRegistration(ctx context.Context, runner ci.Runner, registration ci.Registration) error {
	return m.write(ctx, func(t *modelTx) error {
		sealed, err := t.st.keys.sealJSON(t.runnerLabel(runner.Name), registration)
		if err != nil {
			return err
		}
		id, _ := runner.Name.MachineIn(t.UUID)
		row := runnerRow{name: runner.Name, id: registration.ID, machine: id}
		isFirst, err := t.ExecTouched(`INSERT INTO runners (model, source, sealed, `+runnerColumns.Names()+`)
			VALUES ($1, $2, $3, `+runnerColumns.Parameters(4)+`) ON CONFLICT DO NOTHING`,
			runnerColumns.Arguments(&row, t.UUID, runner.Forge.SourceID(), sealed)...)
		if err != nil || !isFirst {
			return err
		}
		t.notifyModel(runnersTopic)

		target, err := t.findMachineOfRunner(runner.Name)
		if err != nil || target == nil || !target.AwaitsRegistration() {
			return err
		}
		target.Runner.Status = inventory.RunnerRegistered
		target.Runner.StopsItself = runner.Forge.Type.RunnerStopsItself()
		target.Runner.Message = ""
		t.Notify(scopedTopicOf(t.UUID, kitTopic, target.ID))
		return t.saveMachine(target)
	})
}

// addRunnerToKit gives a machine the script of its runner, and that runner's own credential.
func (t *modelTx) addRunnerToKit(m *machineRow, kit *work.Kit) error {
	if !m.HasRunner() || m.Runner.Status == inventory.RunnerPending {
		return nil
	}
	name := t.runnerNameOf(&m.Machine)
	sealed, err := store.Value[[]byte](t, `SELECT sealed FROM runners WHERE model = $1 AND name = $2`, t.UUID, name)
	if err != nil || len(sealed) == 0 {
		return err
	}
	var registration ci.Registration
	if err := t.st.keys.unsealJSON(t.runnerLabel(name), sealed, &registration); err != nil {
		return err
	}

	kit.Run = registration.Script
	kit.Masked = sortedUnique(slices.Concat(kit.Masked, registration.Masked))
	if kit.Withheld == "" {
		maps.Copy(kit.Secrets, registration.Secrets)
	}
	return nil
}

// changeMachineOfRunner saves a change to the record of a runner, unless that is none or its machine is gone.
func (m *Model) changeMachineOfRunner(ctx context.Context, name ci.RunnerName, change func(*machineRow)) error {
	return m.write(ctx, func(t *modelTx) error {
		target, err := t.findMachineOfRunner(name)
		if err != nil || target == nil {
			return err
		}
		change(target)
		if target.Runner == target.before.runner {
			return nil
		}
		return t.saveMachine(target)
	})
}

// RecordRunnerFailure has a machine's status say why its runner's next step has failed.
func (m *Model) RecordRunnerFailure(ctx context.Context, name ci.RunnerName, message string) error {
	return m.changeMachineOfRunner(ctx, name, func(target *machineRow) {
		target.Runner.Message = text.Line(message)
	})
}

// RecordRetirement notes that a runner has no job and will get none, which lets its machine go.
func (m *Model) RecordRetirement(ctx context.Context, name ci.RunnerName) error {
	return m.changeMachineOfRunner(ctx, name, func(target *machineRow) {
		target.Runner.Status = inventory.RunnerRetired
		target.Runner.Message = ""
		target.reviewRemovalNow()
	})
}

// ForgetRunner deletes the record of a runner that its forge has removed.
func (m *Model) ForgetRunner(ctx context.Context, name ci.RunnerName) error {
	return m.write(ctx, func(t *modelTx) error {
		t.notifyModel(runnersTopic)
		return t.Exec(`DELETE FROM runners WHERE model = $1 AND name = $2`, t.UUID, name)
	})
}
