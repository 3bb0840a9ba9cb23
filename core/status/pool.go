package status

import (
	"fmt"
	"time"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/scale"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/core/work"
)

// PoolStatus says how near a pool is to what it declares.
type PoolStatus string

const (
	// PoolReady means that the pool's machines work and are current.
	PoolReady PoolStatus = "ready"

	// PoolScaling means that the pool is adding or removing machines.
	PoolScaling PoolStatus = "scaling"

	// PoolRolling means that the pool is replacing outdated machines.
	PoolRolling PoolStatus = "rolling"

	// PoolDegraded means that the pool has trouble that may soon pass.
	PoolDegraded PoolStatus = "degraded"

	// PoolFailed means that something has failed, and will not be tried again within a minute.
	PoolFailed PoolStatus = "error"

	// PoolExpired means that the pool has come to its end, and has no machines left.
	PoolExpired PoolStatus = "expired"
)

// soon tells PoolDegraded from PoolFailed. It is how far off the next try may be in a pool that is
// only degraded.
const soon = time.Minute

// Pool is how a pool stands.
type Pool struct {
	Status  PoolStatus
	Message string

	// Wanted is the pool's count or what its scale makes of its load, and 0 once it has expired. Reason
	// says why.
	Wanted int
	Reason string

	// Kept is how many machines the pool keeps. That is more than Wanted while idle ones linger.
	Kept int

	Load scale.Load

	// Ready counts the pool's machines that work, whatever their containers do.
	Ready int

	// Outdated counts the machines and containers that a roll is yet to replace, and the claimed ones that it spares.
	Outdated int
}

// Assess judges a pool by its members, which are the machines and containers that it made. Awake
// is when the controller last started or woke.
func (s Summary) Assess(pool inventory.Pool, members []*Member, awake, now time.Time) Pool {
	a := newAssessment(s, pool, members, awake, now)
	outdated := a.machines.outdated + a.containers.outdated

	found := a.worstFinding()
	if pool.OnExit == work.Replace && outdated == 0 && pool.MissingOutput == "" && a.singleUsePoolWorks() {
		// Such a pool is always adding and removing machines, which is not worth a message.
		if found.status == PoolScaling && a.leavingBusy == 0 {
			found.message = ""
		}
		found.status = PoolReady
	}

	if atForge := a.findForgeTrouble(); atForge.status != "" {
		found.message = text.Clauses(atForge.message, found.message)
		if found.status != PoolFailed {
			found.status = atForge.status
		}
	}
	found.message = text.Clauses(found.message, a.describeDemand(), a.describeSpared())

	// A roll ends any difference by itself.
	if outdated == 0 {
		found.message = text.Clauses(found.message, describeMixedImages(members))
	}
	return Pool{
		Status:   found.status,
		Message:  found.message,
		Wanted:   a.size.Wanted,
		Reason:   a.explainSize(),
		Kept:     a.kept(),
		Load:     a.size.Load,
		Ready:    a.machines.serving + a.claimed.serving,
		Outdated: outdated + a.claimed.outdated,
	}
}

// describeSpared tells of the claimed machines that a roll or a scale-down leaves alone.
func (a *assessment) describeSpared() string {
	var beyondSize, outdated string
	if excess := a.claimed.all - a.size.Wanted; excess > 0 {
		beyondSize = fmt.Sprintf("it keeps %d more, each until its claim ends", excess)
	}
	if a.claimed.outdated > 0 {
		outdated = fmt.Sprintf("it has %s, which only croft machine rebuild replaces",
			text.Count(a.claimed.outdated, "outdated claimed machine"))
	}
	return text.Clauses(beyondSize, outdated)
}

// MessageForMembers says what a claim from the pool would wait for. Unlike Message, it tells nothing of any machine.
func (p Pool) MessageForMembers() string {
	switch {
	case p.Status == PoolExpired:
		return p.Message
	case p.Load.Idle > 0:
		return ""
	case p.Status == PoolFailed || p.Status == PoolDegraded:
		return "its machines have trouble, which an operator can see"
	case p.Load.Starting > 0:
		return "a machine is starting"
	case p.Load.Waiting > 0:
		return "all its machines are taken"
	default:
		return ""
	}
}

// singleUsePoolWorks reports whether a pool of single-use machines counts as ready. Its machines
// come and go all the time, so one that works is enough.
func (a *assessment) singleUsePoolWorks() bool {
	machines := &a.machines
	if a.undestroyed != nil || a.heldByBound() {
		return false
	}
	if machines.wanted == 0 || machines.alive > machines.wanted {
		return false
	}
	if machines.streak.Failures > 0 && !machines.recovered {
		return false
	}

	aMachineWorks := machines.serving > 0 || a.jobJustDone
	aContainerWorks := a.containers.serving > 0 || a.containers.wanted == 0
	return aMachineWorks && aContainerWorks
}

// heldByBound reports whether the pool lacks machines that its bound does not let it add.
func (a *assessment) heldByBound() bool {
	return a.boundReason != "" && a.machines.current() < a.machines.wanted
}
