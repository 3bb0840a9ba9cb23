package follow

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/status"
)

// A Goal says how near a status is to what a user waits for. It returns an error if further
// waiting cannot help. A goal may remember earlier statuses, so each wait needs a new one.
type Goal func(*Status) (Progress, error)

// All is the goal that every one of the goals is reached. Its progress is that of the first goal
// that is not reached, or else that of the last goal.
func All(goals ...Goal) Goal {
	return func(s *Status) (Progress, error) {
		var last Progress
		for _, goal := range goals {
			progress, err := goal(s)
			if err != nil || !progress.Reached() {
				return progress, err
			}
			last = progress
		}
		return last, nil
	}
}

// PoolKeepsCount is a goal that never waits. It fails if another change has given a pool another
// count. A pool that has expired has lost its count by itself, which is no failure.
func PoolKeepsCount(name string, count int32) Goal {
	return func(s *Status) (Progress, error) {
		for _, pool := range s.Pools {
			expired := status.PoolStatus(pool.GetStatus()) == status.PoolExpired
			if pool.GetName() == name && pool.GetCount() != count && !expired {
				err := errors.Errorf("another change has set the count of pool %s to %d", name, pool.GetCount())
				return Progress{}, err
			}
		}
		return Progress{}, nil
	}
}

// Upgraded is the goal that the agents of the machines have been replaced. It reports failures
// only once every upgrade has ended.
func Upgraded(ids ...string) Goal {
	// A machine that was once seen upgraded still counts if it is later removed or started anew.
	seenUpgraded := map[string]bool{}

	return func(s *Status) (Progress, error) {
		progress := Progress{Verb: "upgraded", Total: len(ids)}
		var failed failures
		for _, id := range ids {
			m := s.Machines[id]
			upgrade := machine.UpgradeStatus(m.GetAgent().GetUpgrade())
			switch {
			case upgrade == machine.UpgradePending:
				progress.Waiting = append(progress.Waiting, m)
			case upgrade == machine.UpgradeFailed:
				failed.machines = append(failed.machines, m)
			case !seenUpgraded[id] && isRemovedOrStartedAnew(m):
				reason := "machine " + id + " was removed or started anew before its upgrade had ended"
				failed.otherReasons = append(failed.otherReasons, reason)
			default:
				progress.Done++
				seenUpgraded[id] = true
			}
		}

		if !progress.Reached() {
			return progress, nil
		}
		return progress, failed.err()
	}
}

// isRemovedOrStartedAnew reports whether a machine, which is nil if it is gone, has lost the agent
// that it had.
func isRemovedOrStartedAnew(m *croftv1.Machine) bool {
	agent := m.GetAgent()
	awaitsNewAgent := machine.AgentStatus(agent.GetStatus()) == machine.AgentPending && !agent.GetConnected()
	return !isAlive(m) || awaitsNewAgent
}

// Claimed is the goal that each of the claims has a machine that works.
func Claimed(claims []*croftv1.Claim) Goal {
	return func(s *Status) (Progress, error) {
		progress := Progress{Verb: "ready", Total: len(claims)}
		var failed failures
		for _, claim := range claims {
			switch m := s.MachineOf(claim); {
			case m == nil:
				progress.OtherReasons = append(progress.OtherReasons, claim.GetBy()+" waits for a machine")
			case hasFailed(m):
				failed.machines = append(failed.machines, m)
			case isWorking(m) || isStopped(m):
				progress.Done++
			default:
				progress.Waiting = append(progress.Waiting, m)
			}
		}
		return progress, failed.err()
	}
}

// Removed is the goal that the records of the machines are gone.
func Removed(ids ...string) Goal {
	return func(s *Status) (Progress, error) {
		progress := Progress{Verb: "removed", Total: len(ids)}
		for _, id := range ids {
			if m, exists := s.Machines[id]; exists {
				progress.Waiting = append(progress.Waiting, m)
			} else {
				progress.Done++
			}
		}
		return progress, nil
	}
}

// Pruned is the goal that no machine is left of any pool that has been removed.
func Pruned() Goal {
	return func(s *Status) (Progress, error) {
		poolExists := setOf(s.poolNames())
		progress := Progress{Verb: "removed"}
		for _, m := range s.Machines {
			if m.GetPool() != "" && !poolExists[m.GetPool()] {
				progress.Total++
				progress.Waiting = append(progress.Waiting, m)
			}
		}
		return progress, nil
	}
}

// ModelEmpty is the goal that the model has no machines.
func ModelEmpty() Goal {
	mostSeen := 0
	return func(s *Status) (Progress, error) {
		mostSeen = max(mostSeen, len(s.Machines))
		return Progress{
			Verb:    "removed",
			Total:   mostSeen,
			Done:    mostSeen - len(s.Machines),
			Waiting: slices.Collect(maps.Values(s.Machines)),
		}, nil
	}
}

// AndCleanedUp is the goal that another is reached, and that the runners and the volumes of removed pools are
// gone too. The controller keeps trying a removal that fails, so that is a reason to wait.
func AndCleanedUp(goal Goal) Goal {
	return func(s *Status) (Progress, error) {
		progress, err := goal(s)
		if err != nil || !progress.Reached() {
			return progress, err
		}
		if s.Model.GetCleaningUp() {
			progress.OtherReasons = []string{cmp.Or(s.Model.GetCleanUpError(), "the runners and the volumes of removed pools are being removed")}
		}
		return progress, nil
	}
}

// UnlessCleanUpFails is a goal that gives up as soon as the removal of a runner or a volume has failed.
func UnlessCleanUpFails(goal Goal) Goal {
	return func(s *Status) (Progress, error) {
		progress, err := goal(s)
		if trouble := s.Model.GetCleanUpError(); err == nil && trouble != "" {
			return progress, errors.New(trouble)
		}
		return progress, err
	}
}

// ModelRemoved is the goal that the removal of the model has ended.
func ModelRemoved() Goal {
	empty := ModelEmpty()
	return func(s *Status) (Progress, error) {
		progress, err := empty(s)
		if err != nil {
			return progress, err
		}
		if machine.Life(s.Model.GetLife()) != machine.Dead {
			progress.OtherReasons = []string{fmt.Sprintf("model %s: %s", s.Model.GetName(), s.Model.GetMessage())}
		}
		return progress, nil
	}
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
