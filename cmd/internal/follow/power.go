package follow

import (
	"strings"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
)

// A powerVerdict is how one machine's change of power stands.
type powerVerdict int

const (
	powerChanging powerVerdict = iota
	powerReached
	powerFailed
)

// Stopped is the goal that the machines are off.
func Stopped(ids ...string) Goal {
	return powerGoal("stopped", ids, func(m *croftv1.Machine) powerVerdict {
		switch inventory.PowerState(m.GetPower()) {
		case inventory.PowerOff:
			return powerReached
		case inventory.PowerStopping:
			return powerChanging
		default:
			return powerFailed
		}
	})
}

// Started is the goal that the machines have been turned on, or off and on again, and work.
func Started(ids ...string) Goal {
	return powerGoal("started", ids, func(m *croftv1.Machine) powerVerdict {
		isOn := instance.Status(m.GetInstance().GetStatus()) == instance.Running
		haltHasFailed := strings.HasPrefix(m.GetInstance().GetMessage(), inventory.HaltFailurePrefix)
		switch {
		case inventory.PowerState(m.GetPower()) == inventory.PowerStarting:
			return powerChanging
		case m.Power != nil || !isOn || haltHasFailed || hasFailed(m):
			return powerFailed
		case isWorking(m):
			return powerReached
		default:
			return powerChanging
		}
	})
}

func powerGoal(verb string, ids []string, judge func(*croftv1.Machine) powerVerdict) Goal {
	return func(s *Status) (Progress, error) {
		progress := Progress{Verb: verb, Total: len(ids)}
		var failed failures
		for _, id := range ids {
			m := s.Machines[id]
			if !isAlive(m) {
				failed.otherReasons = append(failed.otherReasons, "machine "+id+" was removed")
				continue
			}

			switch judge(m) {
			case powerChanging:
				progress.Waiting = append(progress.Waiting, m)
			case powerReached:
				progress.Done++
			case powerFailed:
				failed.machines = append(failed.machines, m)
			}
		}
		return progress, failed.err()
	}
}
