package inventory

import (
	"iter"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/instant"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/scale"
)

// This file says what a pool's machines are doing, for the pool's plan and for its status alike.

// An Activity is what one machine of a pool is doing, together with its containers.
type Activity int

const (
	// Unstarted has no instance yet, and Starting cannot take a job yet.
	Unstarted Activity = iota
	Starting

	Idle

	// Busy has a job. A single-use machine stays so once it has had one, since it takes no other.
	Busy

	// Broken has no job, and can take none.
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
	case m.Busy || (m.WasBusy && p.UsedOnce(m)):
		return Busy
	case m.Failed() || m.Down() || m.Instance.Status == instance.PoweredOff || m.Run.Message != "":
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
func IdleSince(m *Machine, containers []*Machine) time.Time {
	since := instant.Latest(m.Agent.Since, m.BusyUntil)
	for _, container := range containers {
		since = instant.Latest(since, container.BusyUntil, container.Created)
	}
	return since
}

// Load returns what the pool has to do, and what its members are doing.
func (p Pool) Load(members iter.Seq[*Machine], now time.Time) scale.Load {
	byHost := map[machine.ID][]*Machine{}
	for m := range members {
		if m.Life == machine.Alive && !m.Removal.WrittenOff {
			byHost[m.ID.Host()] = append(byHost[m.ID.Host()], m)
		}
	}

	load := scale.Load{Waiting: p.Demand.At(now)}
	for _, m := range byHost[""] {
		switch p.ActivityOf(m, byHost[m.ID]) {
		case Busy:
			load.Busy++
		case Idle:
			load.Idle++
		case Broken:
			load.Broken++
		case Unstarted, Starting:
		}
	}
	return load
}
