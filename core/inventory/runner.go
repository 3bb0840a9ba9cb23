package inventory

import (
	"time"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/core/instant"
	"github.com/croftworks/croft/core/machine"
)

// RunnerStatus says how a machine's runner stands with its forge.
type RunnerStatus string

const (
	// RunnerPending is a runner that is not registered yet. The machine's run waits for that.
	RunnerPending RunnerStatus = "pending"

	// RunnerRegistered is a runner that can get a job, or has had one.
	RunnerRegistered RunnerStatus = "registered"

	// RunnerRetired is a runner that has no job, and will get none.
	RunnerRetired RunnerStatus = "retired"
)

// Runner is what is recorded of the runner on a machine whose pool has a forge. It is the zero value on
// any other machine.
type Runner struct {
	Status RunnerStatus

	// Address is the HOST:PORT of the forge, which the machine must be able to reach.
	Address string

	// StopsItself is set if the runner's script ends by itself once the machine is to go.
	StopsItself bool

	// Message says why the runner could not be registered or retired, or how the forge's list lacks it.
	Message string

	// Absent is set while the forge's list lacks a runner that should be waiting, or shows it offline.
	Absent bool

	// Job is the job that the runner has had, and Working is set while the forge shows it running.
	Job     ci.JobRef
	Working bool

	// JobEnded is set if the forge has said that the job is over while the runner went on, as after a cancel.
	// Nothing that the machine does can reach the forge any more.
	JobEnded bool

	// TookJob is when either the agent or the forge first told of a job.
	TookJob time.Time
}

// HasRunner reports whether the machine was made to run a forge's job.
func (m *Machine) HasRunner() bool {
	return m.Runner.Status != ""
}

// AwaitsRegistration reports whether the machine's agent is there, and waits for a runner to start.
func (m *Machine) AwaitsRegistration() bool {
	isUp := !m.AwaitsBoot() && m.Agent.Joined && !m.Failed()
	return m.Runner.Status == RunnerPending && m.Life == machine.Alive && isUp
}

// RunnerStage returns how far the machine has come, as far as its runner is concerned.
func (m *Machine) RunnerStage() ci.Stage {
	isToGo := m.Life == machine.Dying || m.Removal.WrittenOff
	// Only the removal of a machine whose agent is away has to be judged, and given a reason to wait.
	hasReasonToWait := m.Removal.Review != nil && m.Removal.Review.Reason != ""
	switch {
	case m.Life == machine.Dead || m.Run.Final || m.Removal.Replace || m.Runner.JobEnded:
		return ci.Ended
	case isToGo && hasReasonToWait:
		return ci.Silent
	case isToGo:
		return ci.Draining
	default:
		return ci.Wanted
	}
}

// Candidate returns what a pool that has a forge can do about the jobs that wait there. A pool whose machines
// fail to start has no room, since another pool may well be quicker.
func (s PoolSnapshot) Candidate() ci.Candidate {
	load := s.Load()
	failing := 0
	for i := range s.Members {
		m := &s.Members[i]
		activity := s.Pool.ActivityOf(m, nil)
		startHasFailed := activity == Unstarted && m.Instance.Message != ""
		registrationHasFailed := activity == Starting && m.Runner.Message != ""
		if m.HasRunner() && m.Life == machine.Alive && (startHasFailed || registrationHasFailed) {
			failing++
		}
	}
	candidate := ci.Candidate{Forge: *s.Pool.Forge, Ready: max(0, load.Idle+load.Starting-failing)}

	isBackingOff := s.Now.Before(s.Pool.FailureStreaks.Machines.Until())
	if s.Pool.FollowsDemand(s.Now) && !s.Paused && !isBackingOff && failing+load.Broken == 0 {
		candidate.Room = max(0, s.Pool.Scale.Size(load, s.Now).Limits.Max-load.Alive())
	}
	return candidate
}

// HasJob reports whether the machine's agent says that it is busy, or its forge does.
func (m *Machine) HasJob() bool {
	return (m.Busy && !m.Runner.JobEnded) || (m.Runner.Working && m.RunnerMayWork())
}

// HasHadJob reports whether the machine has been busy at any time.
func (m *Machine) HasHadJob() bool {
	return m.WasBusy || !m.Runner.TookJob.IsZero()
}

// HadUnknownJob reports whether the machine has had a job that its forge has not named.
func (m *Machine) HadUnknownJob() bool {
	return m.HasHadJob() && m.Runner.Job.ID == ""
}

// RunnerMayWork reports whether the machine has a runner that has a job, or could take one at any moment.
func (m *Machine) RunnerMayWork() bool {
	hasEnded := m.Run.Final || m.Run.Status == machine.RunStopped || m.Life == machine.Dead || m.Off() || m.Runner.JobEnded
	return m.Runner.Status == RunnerRegistered && !hasEnded
}

// PassesOverJobsSince reports whether a machine's runner is up and has taken no job, while jobs of its pool
// wait. It also returns since when.
func (p Pool) PassesOverJobsSince(m *Machine) (since time.Time, passesOver bool) {
	isWaiting := m.Runner.Status == RunnerRegistered && m.Run.Status == machine.RunRunning && !m.HasHadJob()
	return instant.Latest(p.Backlog.Since, m.RunSince), isWaiting && p.Backlog.Jobs > 0 && p.Backlog.Trouble == ""
}

// AwaitsRunner reports whether a dying machine must leave its run alone. A signal could otherwise reach
// the runner just as it takes a job.
func (m *Machine) AwaitsRunner() bool {
	return m.Runner.StopsItself || m.Runner.Status == RunnerRegistered
}
