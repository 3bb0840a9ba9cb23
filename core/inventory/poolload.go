package inventory

import (
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/instant"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/core/scale"
)

// This file says what a pool's machines are doing, for the pool's plan and for its status alike.

// FollowsDemand reports whether the pool's scale decides its size. That ends when the pool expires.
func (p Pool) FollowsDemand(now time.Time) bool {
	return p.Scale != nil && !p.Expired(now)
}

// An Activity is what one machine of a pool is doing, together with its containers.
type Activity int

const (
	// Unstarted has no instance yet.
	Unstarted Activity = iota

	// Starting has an instance, and cannot take a job yet.
	Starting

	// Idle could take a job now.
	Idle

	// Busy has a job, or is claimed.
	Busy
	// Stopped has been turned off by a user, and keeps its place in the pool.
	Stopped

	// Spent has had a job and can take no other, since it is single-use or its agent is down.
	Spent

	// Broken can take no job for any other reason.
	Broken
)

// ActivityOf returns what a machine is doing, given the containers that the pool has made on it.
func (p Pool) ActivityOf(m *Machine, containers []*Machine) Activity {
	for _, container := range containers {
		if container.Busy {
			return Busy
		}
	}
	switch {
	case m.HasJob() || m.IsClaimed():
		return Busy
	case m.IsStopped() && !m.Failed():
		return Stopped
	case m.Power.Starting:
		return Starting
	case !m.BusyUntil.IsZero() && m.Down(), m.HasHadJob() && p.UsedOnce(m):
		return Spent
	case m.Failed() || m.Down() || m.Instance.Status == instance.PoweredOff || m.Run.Message != "" || m.Runner.Absent:
		return Broken
	case m.Serving():
		return Idle
	case m.Instance.ID == "":
		return Unstarted
	default:
		return Starting
	}
}

// IdleSince returns when an idle machine came up, or when it or one of its containers last had a job.
func (m *Machine) IdleSince() time.Time {
	if m.HasRunner() {
		// It could take no job before its runner was started.
		return instant.Latest(m.Agent.Since, m.BusyUntil, m.RunSince)
	}
	return instant.Latest(m.Agent.Since, m.BusyUntil)
}

// NextChangeOfDemand returns when the size that the pool wants may next change by time alone.
func (p Pool) NextChangeOfDemand(now time.Time) time.Time {
	if p.Scale == nil {
		return now.Add(option.Never)
	}
	next := p.Scale.NextChange(now)
	if p.Demand.At(now) > 0 && p.Demand.Until.Before(next) {
		return p.Demand.Until
	}
	return next
}

// Load returns what the pool has to do, and what its members are doing.
func (s PoolSnapshot) Load() scale.Load {
	members := make([]*Machine, len(s.Members))
	for i := range s.Members {
		members[i] = &s.Members[i]
	}
	return s.Pool.Load(members, s.Now)
}

// Load returns what the pool has to do, and what some members are doing.
func (p Pool) Load(members []*Machine, now time.Time) scale.Load {
	byHost := map[machine.ID][]*Machine{}
	for _, m := range members {
		if m.Life != machine.Dead && !m.Removal.WrittenOff {
			byHost[m.ID.Host()] = append(byHost[m.ID.Host()], m)
		}
	}

	load := scale.Load{Waiting: p.Demand.At(now) + p.Backlog.Jobs + p.WaitingClaims}
	for _, m := range byHost[""] {
		activity := p.ActivityOf(m, byHost[m.ID])
		if m.Life == machine.Dying {
			if activity == Busy {
				load.Draining++
			}
			continue
		}
		switch activity {
		case Busy:
			load.Busy++
		case Stopped:
			load.Stopped++
		case Idle:
			load.Idle++
		case Spent:
			load.Spent++
		case Broken:
			load.Broken++
		case Unstarted, Starting:
			load.Starting++
		}
	}
	return load
}
