package state

import (
	"context"
	"time"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
)

// connectTime is how long a runner has from its start until its forge must show it online.
const connectTime = time.Minute

// RecordRunnerList compares a forge's list of runners, which was asked for at a time, with the records.
// It notes which of the machines' runners are absent, and returns the strays. The list never removes a
// machine: it may be wrong.
func (m *Model) RecordRunnerList(ctx context.Context, source ci.SourceID, listed []ci.ListedRunner, asked time.Time) (ci.Strays, error) {
	var strays ci.Strays
	var absences map[ci.RunnerName]string
	err := m.read(ctx, func(t *modelTx) error {
		var err error
		strays, err = t.findStrayRunners(listed)
		if err != nil {
			return err
		}
		absences, err = t.changedAbsences(source, listed, asked)
		return err
	})
	if err != nil {
		return ci.Strays{}, err
	}

	for name, absence := range absences {
		err := m.changeMachineOfRunner(ctx, name, func(target *machineRow) {
			if target.HasHadJob() && absence != "" {
				return
			}
			target.Runner.Absent = absence != ""
			target.Runner.Message = absence
		})
		if err != nil {
			return ci.Strays{}, err
		}
	}
	return strays, nil
}

// findStrayRunners looks at the records of all sources, since an organisation's list may have the runners
// of its repositories.
func (t *modelTx) findStrayRunners(listed []ci.ListedRunner) (ci.Strays, error) {
	rows, err := runnerColumns.All(t, `FROM runners WHERE model = $1`, t.UUID)
	if err != nil {
		return ci.Strays{}, err
	}
	recorded := make(map[ci.RunnerName]ci.RunnerID, len(rows))
	for _, row := range rows {
		recorded[row.name] = row.id
	}

	var strays ci.Strays
	for _, runner := range listed {
		if _, isOurs := runner.Name.MachineIn(t.UUID); !isOurs || recorded[runner.Name] == runner.ID {
			continue
		}
		m, err := t.findMachineOfRunner(runner.Name)
		if err != nil {
			return ci.Strays{}, err
		}
		if m != nil && m.AwaitsRegistration() {
			strays.Undecided = true
		} else {
			strays.Runners = append(strays.Runners, runner)
		}
	}
	return strays, nil
}

// changedAbsences returns how a list lacks each runner that has come to be absent, and "" for each that is back.
func (t *modelTx) changedAbsences(source ci.SourceID, listed []ci.ListedRunner, asked time.Time) (map[ci.RunnerName]string, error) {
	machines, err := t.registeredMachinesOf(source)
	if err != nil {
		return nil, err
	}
	byName := make(map[ci.RunnerName]ci.ListedRunner, len(listed))
	for _, runner := range listed {
		byName[runner.Name] = runner
	}

	changed := map[ci.RunnerName]string{}
	for name, m := range machines {
		var absence string
		switch runner, isListed := byName[name]; {
		case !shouldBeOnline(m, asked):
		case !isListed:
			absence = "its forge no longer lists its runner"
		case runner.Offline:
			absence = "its forge shows its runner offline"
		}
		if m.Runner.Absent != (absence != "") {
			changed[name] = absence
		}
	}
	return changed, nil
}

// shouldBeOnline reports whether a machine's runner has been waiting for a job for long enough to be listed.
func shouldBeOnline(m *inventory.Machine, at time.Time) bool {
	isWaiting := m.Life == machine.Alive && m.Run.Status == machine.RunRunning && !m.HasHadJob()
	return isWaiting && at.Sub(m.RunSince) >= connectTime
}
