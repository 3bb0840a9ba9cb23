package pool

import (
	"slices"

	"github.com/croftworks/croft/core/instant"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/option"
)

// A claimed machine belongs to its user. It takes up a place in its pool, but is in no group, so nothing heals,
// rolls or scales it away. All that the pool does to it is in this file.

// planClaims ends the claims that have run out, and gives spares to those that wait. It reports whether it has
// done either. The rest of the plan must then wait for the next snapshot, which shows who has which machine.
func (p *planner) planClaims() (hasChanged bool) {
	if !p.Paused && !p.VolumesKeptUntil.IsZero() {
		p.replanAt(p.VolumesKeptUntil)
		p.step.DeleteKeptVolumes = !p.Now.Before(p.VolumesKeptUntil)
	}

	for _, claim := range p.Claims {
		if p.checkRunsOut(claim) {
			p.step.EndClaims = append(p.step.EndClaims, claim)
		}
	}
	if len(p.step.EndClaims) > 0 {
		return true
	}

	p.step.HandOver = p.Handovers(p.checkConnected)
	return len(p.step.HandOver) > 0
}

// checkRunsOut reports whether a claim's time is up. If not, it asks for a plan when it is.
func (p *planner) checkRunsOut(claim inventory.Claim) bool {
	if claim.IsWaiting() && p.Pool.Claims == nil {
		return true
	}
	if p.Paused && !claim.IsWaiting() {
		return false
	}

	due := claim.DueAt(p.Pool, p.agents.awake)
	p.replanAt(due)
	return !p.Now.Before(due)
}

// planClaimedMachine boots a claimed machine that has lost its power, and stops one that nobody uses.
func (p *planner) planClaimedMachine(m *inventory.Machine) {
	switch {
	case p.Paused || m.IsStopped():
	case needsBoot(m):
		p.step.Boot = append(p.step.Boot, m.ID)
	case p.checkIdleForLong(m):
		p.step.Stop = append(p.step.Stop, m.ID)
	}
}

// checkIdleForLong reports whether a machine has had no connection and no busy file for its pool's idle-stop.
// If that is only a matter of time, it asks for a plan then.
func (p *planner) checkIdleForLong(m *inventory.Machine) bool {
	if p.Pool.Claims == nil || p.Pool.Claims.IdleStop == option.Never || !m.Ready() {
		return false
	}

	// While the controller was away, nobody could connect.
	idleSince := instant.Latest(m.Agent.Since, p.agents.awake)
	for _, member := range append(slices.Clone(p.aliveByHost[m.ID]), m) {
		if member.InUse || member.HasJob() {
			return false
		}
		idleSince = instant.Latest(idleSince, member.UsedUntil, member.BusyUntil)
	}
	return p.checkStayedUp(m, idleSince.Add(p.Pool.Claims.IdleStop))
}
