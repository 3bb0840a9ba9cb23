package pool

import (
	"time"

	"github.com/croftworks/croft/core/instant"
	"github.com/croftworks/croft/core/inventory"
)

// This file has the rules by which healing gives up on a forge's runner that is still running.

// runnerExitTime is well above what a runner takes from the end of its job until it has exited.
const runnerExitTime = 2 * time.Minute

// checkRunnerOutlastsJob reports whether a machine's runner has gone on for long after its job, as one does whose
// job is cancelled just as it gets it. If only time is lacking for that, it asks for a plan then.
func (p *planner) checkRunnerOutlastsJob(m *inventory.Machine) bool {
	if !m.HasRunner() || !m.HasHadJob() || m.HasJob() || m.Down() || p.Pool.Backlog.Trouble != "" {
		return false
	}
	overdueAt := instant.Latest(m.Runner.TookJob, m.BusyUntil, p.agents.awake).Add(runnerExitTime)
	p.replanAt(overdueAt)
	return !p.Now.Before(overdueAt)
}

// checkRunnerIsLost reports whether a machine's runner will never get a job. The forge's list is not
// enough for that: the runner must also have let jobs wait for heal-after. If only that time is lacking,
// it asks for a plan then.
func (p *planner) checkRunnerIsLost(m *inventory.Machine) bool {
	since, passesOver := p.Pool.PassesOverJobsSince(m)
	if !m.Runner.Absent || !passesOver || m.Down() {
		return false
	}
	lostAt := instant.Latest(since, p.agents.awake).Add(p.Pool.HealAfter)
	p.replanAt(lostAt)
	return !p.Now.Before(lostAt)
}
