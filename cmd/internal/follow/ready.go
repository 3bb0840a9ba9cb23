package follow

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/status"
	"github.com/croftworks/croft/core/text"
)

// Ready is the goal that pools and machines work, together with their containers. Each name is a
// pool's name or a machine's id. With no names, the goal is that everything in the model works.
func Ready(names ...string) Goal {
	goal := &readyGoal{names: names, isNamed: setOf(names)}
	return goal.judge
}

// readyGoal is what Ready remembers from one status to the next.
type readyGoal struct {
	names   []string
	isNamed map[string]bool

	// namesExisted is set once a status has had all the names. A name that is missing after that
	// was removed, and not mistyped.
	namesExisted bool
}

func (g *readyGoal) judge(s *Status) (Progress, error) {
	progress := Progress{Verb: "ready"}
	if machine.Life(s.Model.GetLife()) != machine.Alive {
		return progress, errors.New("the model is being removed")
	}
	if err := g.checkNames(s); err != nil {
		return progress, err
	}
	g.namesExisted = true

	var failed failures
	awaitedPools := g.judgePools(s, &progress, &failed)
	g.judgeMachines(s, awaitedPools, &progress, &failed)
	failed.machines = append(failed.machines, g.failedHosts(s)...)
	return progress, failed.err()
}

// checkNames fails if one of the names is neither a machine nor a pool.
func (g *readyGoal) checkNames(s *Status) error {
	pools := s.poolNames()
	for _, name := range g.names {
		if s.Machines[name] != nil || slices.Contains(pools, name) {
			continue
		}
		if g.namesExisted {
			return errors.Errorf("%s was removed", name)
		}
		if _, err := machine.ParseID(name); err != nil {
			return errors.Errorf("there is no pool %q; %s", name, text.Suggest(name, pools))
		}
		return errors.Errorf("there is no machine %s in model %q; list them with: croft machine list -m %[2]s",
			name, s.Model.GetName())
	}
	return nil
}

// coversAny reports whether the goal is about any of the given pools and machines.
func (g *readyGoal) coversAny(names ...string) bool {
	return len(g.names) == 0 || slices.ContainsFunc(names, func(name string) bool { return g.isNamed[name] })
}

// judgePools adds the pools that are not ready to progress or to failed. It returns the status of
// each pool that the goal is about, by name.
func (g *readyGoal) judgePools(s *Status, progress *Progress, failed *failures) map[string]status.PoolStatus {
	awaited := map[string]status.PoolStatus{}
	for _, pool := range s.Pools {
		if !g.coversAny(pool.GetName()) {
			continue
		}
		poolStatus := status.PoolStatus(pool.GetStatus())
		awaited[pool.GetName()] = poolStatus

		reason := fmt.Sprintf("pool %s: %s", pool.GetName(), pool.GetMessage())
		switch poolStatus {
		case status.PoolReady, status.PoolExpired:
		case status.PoolFailed:
			failed.otherReasons = append(failed.otherReasons, reason)
		default:
			progress.OtherReasons = append(progress.OtherReasons, reason)
		}
	}
	return awaited
}

// judgeMachines counts the machines that the goal is about, and adds each that does not work to
// progress or to failed.
func (g *readyGoal) judgeMachines(
	s *Status,
	awaitedPools map[string]status.PoolStatus,
	progress *Progress,
	failed *failures,
) {
	for _, m := range s.Machines {
		host := s.hostOf(m)
		pool := cmp.Or(m.GetPool(), host.GetPool())
		if !g.coversAny(m.GetId(), m.GetHost(), pool) {
			continue
		}

		// A pool may be about to replace a machine that it has made, or not need the machine yet.
		// So the pool's status decides for that machine, unless the user has named the machine.
		poolStatus, poolIsAwaited := awaitedPools[pool]
		madeByPool := m.Index != nil
		poolDecides := madeByPool && poolIsAwaited && !g.isNamed[m.GetId()]

		// A new host starts its containers afresh, so their failures on the old one do not count.
		hostIsBeingReplaced := instance.Status(host.GetInstance().GetStatus()) == instance.Destroying

		switch {
		case isWorking(m):
			progress.Total++
			progress.Done++
		case poolDecides && poolStatus == status.PoolReady, isStopped(m) && !g.isNamed[m.GetId()]:
			progress.NotWaitedFor++
		case (hasFailed(m) || isStopped(m)) && !poolDecides && !hostIsBeingReplaced:
			progress.Total++
			failed.machines = append(failed.machines, m)
		default:
			progress.Total++
			progress.Waiting = append(progress.Waiting, m)
		}
	}
}

// failedHosts returns the failed hosts of the containers that were named, since those containers
// can never start. A host that was itself named is left to judgeMachines.
func (g *readyGoal) failedHosts(s *Status) []*croftv1.Machine {
	var hosts []*croftv1.Machine
	for _, name := range g.names {
		host := s.hostOf(s.Machines[name])
		if hasFailed(host) && !g.isNamed[host.GetId()] {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

// isWorking reports whether a machine is up, and its run script, if it has one, has started well.
func isWorking(m *croftv1.Machine) bool {
	agent, run := m.GetAgent(), m.GetRun()

	instanceRuns := instance.Status(m.GetInstance().GetStatus()) == instance.Running
	agentIsUp := machine.AgentStatus(agent.GetStatus()) == machine.AgentStarted && agent.GetConnected()
	runIsPending := machine.RunStatus(run.GetStatus()) == machine.RunPending
	runHasFailed := run.GetMessage() != ""
	return isAlive(m) && instanceRuns && agentIsUp && m.Power == nil && !runIsPending && !runHasFailed
}

func isStopped(m *croftv1.Machine) bool {
	power := inventory.PowerState(m.GetPower())
	return power == inventory.PowerOff || power == inventory.PowerStopping
}

// hasFailed applies the controller's own rule to a machine as the API has it. Nil has not failed.
func hasFailed(m *croftv1.Machine) bool {
	record := inventory.Machine{
		Life:     machine.Life(m.GetLife()),
		Instance: inventory.Instance{Status: instance.Status(m.GetInstance().GetStatus())},
		Agent:    inventory.Agent{Status: machine.AgentStatus(m.GetAgent().GetStatus())},
	}
	return record.Failed()
}
