package status

import (
	"fmt"
	"strings"

	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/core/work"
)

// This file has the checks of a pool. Each looks for one thing, and the worst finding becomes the pool's status.

// A finding is a status with its message. The zero value means that a check has found nothing.
type finding struct {
	status  PoolStatus
	message string
}

// worstFinding returns what a user most needs to know about the pool.
func (a *assessment) worstFinding() finding {
	worstFirst := []finding{
		a.findExpiry(),
		a.findAwaitedOutput(),
		a.findFailure(&a.machines),
		a.findFailure(&a.containers),
		a.findWaste(),
		a.findTrouble(&a.machines),
		a.findTrouble(&a.containers),
		a.findProgress(&a.machines, a.machines.wanted),
		a.findProgress(&a.containers, a.enoughContainers()),
		a.findDepartures(),
	}
	for _, found := range worstFirst {
		if found.status != "" {
			return found
		}
	}
	return finding{status: PoolReady}
}

func (a *assessment) findExpiry() finding {
	empty := a.machines.alive == 0 && a.claimed.all == 0 && a.leaving == 0 && a.silent == 0
	if a.pool.Expired(a.now) && empty {
		return finding{status: PoolExpired, message: "it expired at " + formatTime(a.pool.ExpiresAt())}
	}
	return finding{}
}

func (a *assessment) findAwaitedOutput() finding {
	if a.pool.MissingOutput == "" {
		return finding{}
	}
	return finding{status: PoolScaling, message: "no machine is added: " + a.pool.MissingOutput}
}

// findFailure looks for a member that has failed, or a replacement that the back-off holds.
func (a *assessment) findFailure(count *levelCount) finding {
	var found finding
	switch {
	case count.current() > count.wanted:
		return finding{} // The pool is shrinking, and its failed members are the first to go.
	case count.failed != nil:
		found = a.describeFailedMember(count)
	case count.current() < count.wanted && count.streak.Until().After(a.now):
		found = a.describeBackOff(count)
	default:
		return finding{}
	}

	if count.outdated > 0 {
		found.message = describeStoppedRoll(count) + ": " + found.message
	}
	return found
}

func (a *assessment) describeFailedMember(count *levelCount) finding {
	message := describeTrouble(count.failed) + "; "
	if a.pool.HealAfter != option.Never {
		message += "it is replaced at " + formatTime(count.healsAt) + ", or "
	}
	message += "try again with: " + a.summary.command("machine retry --all")
	return finding{status: PoolFailed, message: message}
}

func (a *assessment) describeBackOff(count *levelCount) finding {
	until := count.streak.Until()
	message := fmt.Sprintf("%s; after %s in a row, the next %s waits until %s, or for: %s",
		count.streak.Cause, text.Count(count.streak.Failures, "failure"), count.noun,
		formatTime(until), a.summary.command("machine retry --all"))

	if until.Sub(a.now) > soon {
		return finding{status: PoolFailed, message: message}
	}
	return finding{status: PoolDegraded, message: message}
}

func describeStoppedRoll(count *levelCount) string {
	message := "the roll has stopped, and keeps " + text.Count(count.outdated, "old "+count.noun)
	if count.redefined {
		message += " (the earlier file undoes it)"
	}
	return message
}

func describeTrouble(m *Member) string {
	return fmt.Sprintf("machine %s: %s", m.ID, m.Trouble())
}

// findWaste looks for instances that the pool pays for and cannot get rid of, and says what they
// hold up.
func (a *assessment) findWaste() finding {
	var parts []string
	if a.heldByBound() {
		parts = append(parts, "no machine is added: "+a.boundReason)
	}
	if m := a.undestroyed; m != nil {
		parts = append(parts, fmt.Sprintf("cannot destroy the instance of machine %s: %s", m.ID, m.Instance.Message))
	}
	leftovers := a.summary.Abandoned[a.pool.Name].Leftovers
	if a.heldByBound() && leftovers > 0 {
		counted := text.Count(leftovers, "leftover instance")
		parts = append(parts, fmt.Sprintf("see %s with: %s", counted, a.summary.command("harvest")))
	}

	if len(parts) == 0 {
		return finding{}
	}
	return finding{status: PoolDegraded, message: strings.Join(parts, "; ")}
}

// findTrouble looks for trouble that may pass by itself.
func (a *assessment) findTrouble(count *levelCount) finding {
	tooFewServe := count.serving-count.outdated < count.wanted

	var message string
	switch {
	case count.wanted > 0 && a.pool.TooManyDown(count.down, count.wanted):
		message = fmt.Sprintf("healing is paused: %s are down, which is more than max-unhealthy (%v); "+
			"mend their network, raise that, or remove them", text.Count(count.down, count.noun), a.pool.MaxUnhealthy)
	case count.troubled != nil && count.outdated > 0 && !count.troubled.Down():
		message = describeStoppedRoll(count) + ": " + describeTrouble(count.troubled)
	case count.troubled != nil:
		message = describeTrouble(count.troubled)
	case count.streak.Failures > 1 && !count.recovered && tooFewServe:
		message = fmt.Sprintf("trying again after %s in a row; %s",
			text.Count(count.streak.Failures, "failure"), count.streak.Cause)
	default:
		return finding{}
	}
	return finding{status: PoolDegraded, message: message}
}

// findProgress looks for a roll or a change of size that is under way. Enough is how many members
// must be serving for the level to be ready.
func (a *assessment) findProgress(count *levelCount, enough int) finding {
	surplus := count.alive - count.wanted
	switch {
	case a.summary.Model.Paused && count.outdated > 0:
		return describePause(count.outdated)
	case a.summary.Model.Paused && surplus > 0:
		return describePause(surplus)
	case count.outdated > 0:
		return finding{status: PoolRolling, message: a.describeRoll(count)}
	case surplus > 0:
		return finding{status: PoolScaling, message: fmt.Sprintf("removing %d", surplus+a.leaving)}
	case count.serving+count.stopped < enough:
		lacking := count.wanted - count.serving - count.stopped
		return finding{status: PoolScaling, message: "waiting for " + text.Count(lacking, count.noun)}
	}
	return finding{}
}

// enoughContainers returns how many containers must be serving for the pool to be ready.
// Single-use containers come and go all the time, so one of them is enough.
func (a *assessment) enoughContainers() int {
	if a.containers.wanted == 0 {
		return 0
	}

	lastingPerHost := 0
	for _, kind := range a.pool.Containers {
		if kind.OnExit != work.Replace {
			lastingPerHost += kind.Count
		}
	}
	hosts := a.containers.wanted / a.pool.PerHost()
	return min(a.containers.wanted, hosts*lastingPerHost+1)
}

func describePause(held int) finding {
	message := fmt.Sprintf("%d that should go stay while the model is paused", held)
	return finding{status: PoolScaling, message: message}
}

func (a *assessment) describeRoll(count *levelCount) string {
	if reason := a.whyNoRoom(count.waiting); reason != "" {
		return fmt.Sprintf("the roll is blocked: %s; make room for machine %s, "+
			"or let an old one go first with max-unavailable: 1", reason, count.waiting.ID)
	}
	return text.Count(count.outdated, "outdated "+count.noun) + " to go"
}

// whyNoRoom says why a member cannot start, if that is for want of room. It returns "" otherwise,
// and for nil.
func (a *assessment) whyNoRoom(m *Member) string {
	switch {
	case m == nil:
		return ""
	case strings.HasPrefix(m.Instance.Message, provision.NoCapacity):
		return m.Instance.Message
	case a.summary.Full && m.Attempt.Token == "" && m.ID.Host() == "":
		return "the model is at max-instances"
	}
	return ""
}

// findDepartures looks for members that the pool is done with, and that are still there.
func (a *assessment) findDepartures() finding {
	switch {
	case a.leavingBusy > 0:
		message := fmt.Sprintf("removing %d, of which %d busy, for at most busy-timeout", a.leaving, a.leavingBusy)
		if a.pool.FollowsDemand(a.now) {
			// Such a pool has what it wants, and nobody should wait for hours on a job that it is done with.
			return finding{status: PoolReady, message: message}
		}
		return finding{status: PoolScaling, message: message}
	case a.leaving > 0:
		return finding{status: PoolScaling, message: fmt.Sprintf("removing %d", a.leaving)}
	case a.silent > 0:
		message := "it also keeps " + text.Count(a.silent, "silent machine") + ", in case work is going on"
		return finding{status: PoolReady, message: message}
	}
	return finding{}
}
