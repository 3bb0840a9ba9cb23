package pool

import (
	"slices"
	"time"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/work"
)

// checkTrusted reports whether a member can take the place of an outdated one: it has been up for
// min-ready, and so have its containers. If that is only a matter of time, it asks for a plan then.
func (p *planner) checkTrusted(m *inventory.Machine) bool {
	trustedFrom, up := p.Pool.TrustedFrom(m)
	if !up {
		return false
	}
	if !p.checkStayedUp(m, trustedFrom) {
		return false
	}
	if m.ID.Host() != noHost {
		return true
	}
	return p.checkContainersTrusted(m)
}

// checkContainersTrusted reports whether a host has all its containers, and each is trusted.
func (p *planner) checkContainersTrusted(host *inventory.Machine) bool {
	var good []*inventory.Machine
	for _, container := range p.aliveByHost[host.ID] {
		if p.Pool.DidItsJob(container) {
			good = append(good, container)
			continue
		}
		if p.checkTrusted(container) {
			good = append(good, container)
		}
	}

	lacking, _ := p.Pool.Match(good)
	for _, kind := range lacking {
		// Single-use containers are never all up for long, so one speaks for its kind.
		excused := kind.OnExit == work.Replace && slices.ContainsFunc(good, kind.Fits)
		if !excused {
			return false
		}
	}
	return true
}

// checkStayedUp reports whether a member, which is up by its record, has stayed so until the given
// time and is connected. If not, it asks for a plan when that may have changed.
func (p *planner) checkStayedUp(m *inventory.Machine, until time.Time) bool {
	if p.Now.Before(until) {
		p.replanAt(until)
		return false
	}
	return p.checkConnected(m.ID)
}

// checkConnected reports whether a member's agent is connected. If not, it asks for a plan shortly.
func (p *planner) checkConnected(id machine.ID) bool {
	if !p.agents.connected(id) {
		// An agent that reconnects changes no record.
		p.replanShortly()
		return false
	}
	return true
}
