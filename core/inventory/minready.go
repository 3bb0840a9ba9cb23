package inventory

import (
	"time"

	"github.com/croftworks/croft/core/machine"
)

// This file has all that a pool's min-ready means, for the pool's plan and for its status alike.
// A run script that has only just started may be about to fail, so it proves nothing yet.

// settleTime is how long a run must have been up before status counts its machine as ready. It is
// shorter than the usual min-ready, so that a user who waits for a pool is not held up.
const settleTime = time.Second

// TrustedFrom reports whether a machine is up, and returns from when a roll trusts it if it stays
// up. A machine without a run script is trusted as soon as it is up.
func (p ReplacementPolicy) TrustedFrom(m *Machine) (at time.Time, up bool) {
	since, up := m.Up()
	if !m.hasRun() {
		return since, up
	}
	return since.Add(p.MinReady), up
}

// Settling reports whether a machine's run is too young to count as working. A run that has taken
// a job has shown that it works, however young it is.
func (p ReplacementPolicy) Settling(m *Machine, now time.Time) bool {
	young := now.Sub(m.RunSince) < min(settleTime, p.MinReady)
	return m.Run.Status == machine.RunRunning && young && !m.HasHadJob()
}

// EndedEarly reports whether a single-use machine's run exited with 0 within min-ready, without
// having taken a job. A runner does that when it cannot register, so the machine must not be
// replaced at full speed. A forge's runner is to wait for its job, so any end without one is early.
func (p ReplacementPolicy) EndedEarly(m *Machine) bool {
	return m.HasFinishedRun() && !m.HasHadJob() && (m.RunLasted < p.MinReady || m.HasRunner())
}

// DidItsJob reports whether a single-use machine's run exited with 0, and did not end early.
func (p ReplacementPolicy) DidItsJob(m *Machine) bool {
	return m.HasFinishedRun() && !p.EndedEarly(m)
}
