package pool

import (
	"cmp"
	"slices"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/instant"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/option"
)

// returnGrace is how long an agent has to come back once an outage is over. It is well above the
// longest wait between an agent's tries to connect.
const returnGrace = 30 * time.Second

// A level is either a pool's machines, or all their containers. Each is healed by itself.
type level struct {
	wanted int

	// streak and pause belong to the planner. Healing updates them.
	streak *inventory.FailureStreak
	pause  *healingPause

	// outdated reports whether a roll is to replace a member.
	outdated func(*inventory.Machine) bool
}

// A healingPause is a time in which heal-after replaces no member, because so many are down that
// the fault is more likely in the network, or because the model is paused.
type healingPause struct {
	active bool

	// ended is when the last pause ended.
	ended time.Time
}

// healingPauses has the pause of each level of a pool.
type healingPauses struct {
	machines, containers healingPause
}

// A diagnosis is what healing makes of one member.
type diagnosis struct {
	treatment treatment

	// reason says why a member is removed or written off.
	reason string

	// effect is what the member's end means for the failure streak.
	effect streakEffect
}

// A treatment is what healing does to a member.
type treatment int

const (
	leaveAlone treatment = iota
	boot
	remove

	// writeOff replaces a member, but keeps its record in case its instance turns up.
	writeOff
)

// A streakEffect is what the end of a member does to the failure streak.
type streakEffect int

const (
	noEffect streakEffect = iota
	endsStreak
	mildFailure
	failure
)

// heal treats the members of a level that are broken, or whose only run has ended. It returns the
// members that the pool still counts on.
func (p *planner) heal(members []*inventory.Machine, level level) []*inventory.Machine {
	if p.Paused {
		// After a restore, agents can only be expected once the model is resumed. So the end of the
		// model's pause counts as the end of an outage.
		level.pause.active = true
		return members
	}
	p.updatePause(members, level)

	// Members that fail side by side count as one failure, so each adds to the same streak.
	streakBefore := *level.streak

	var staying []*inventory.Machine
	for _, m := range members {
		found := p.diagnose(m, *level.pause)
		switch found.treatment {
		case leaveAlone:
			staying = append(staying, m)
		case boot:
			p.step.Boot = append(p.step.Boot, m.ID)
			staying = append(staying, m)
		case remove:
			p.remove(found.reason, m)
		case writeOff:
			p.step.WriteOff = append(p.step.WriteOff, inventory.PoolRemoval{Machine: m.ID, Reason: found.reason})
		}

		switch {
		case found.effect == noEffect:
		case level.outdated(m):
			// What befalls an outdated member says nothing about its replacement.
		case found.effect == endsStreak:
			*level.streak = inventory.FailureStreak{}
		case streakBefore.Since(m):
			*level.streak = inventory.FailureStreak{
				Failures: streakBefore.Failures + 1,
				Last:     p.Now,
				Cause:    "machine " + string(m.ID) + ": " + found.reason,
				Mild:     found.effect == mildFailure,
			}
		}
	}
	return staying
}

// updatePause begins or ends a level's pause, by how many of its members are down.
func (p *planner) updatePause(members []*inventory.Machine, level level) {
	down := 0
	for _, m := range members {
		if m.Down() {
			down++
		}
	}

	tooManyDown := p.Pool.TooManyDown(down, level.wanted)
	if level.pause.active && !tooManyDown {
		level.pause.ended = p.Now
	}
	level.pause.active = tooManyDown
}

// diagnose says what a member needs now. If the member may need something later, diagnose asks
// for a plan at that time.
func (p *planner) diagnose(m *inventory.Machine, pause healingPause) diagnosis {
	// A single-use member that has had its use is replaced even if healing is turned off.
	if spent := p.diagnoseSpent(m); spent.treatment != leaveAlone {
		return spent
	}
	if p.Pool.HealAfter == option.Never {
		return diagnosis{treatment: leaveAlone}
	}

	// What the cloud says of an instance is acted on at once, even while healing is paused.
	switch {
	case m.Instance.Status == instance.Missing:
		return diagnosis{treatment: writeOff, reason: m.Trouble(), effect: failure}
	case m.IsStopped():
		return diagnosis{treatment: leaveAlone}
	case m.Off() && m.Down() && p.Pool.UsedOnce(m):
		const reason = "its instance is powered off, and its run cannot start again"
		return diagnosis{treatment: remove, reason: reason, effect: failure}
	case needsBoot(m):
		return diagnosis{treatment: boot}
	}

	if p.checkRunnerOutlastsJob(m) {
		return diagnosis{treatment: remove, reason: "its runner has not exited after its job"}
	}
	if p.checkRunnerIsLost(m) {
		return diagnosis{treatment: remove, reason: m.Trouble(), effect: mildFailure}
	}

	healsAt, broken := p.healsAt(m, pause)
	if !broken || pause.active {
		return diagnosis{treatment: leaveAlone}
	}
	if p.Now.Before(healsAt) {
		p.replanAt(healsAt)
		return diagnosis{treatment: leaveAlone}
	}
	if m.Down() && p.awaitsCloud(m) {
		// The end of a sweep changes no record of the pool.
		p.replanShortly()
		return diagnosis{treatment: leaveAlone}
	}
	return diagnosis{treatment: remove, reason: m.Trouble(), effect: failure}
}

// diagnoseSpent removes a single-use member whose run, job or runner has ended. It leaves any other alone.
func (p *planner) diagnoseSpent(m *inventory.Machine) diagnosis {
	switch {
	case p.Pool.EndedEarly(m) && m.HasRunner():
		reason := "its runner exited with 0, and had no job; see: croft machine logs " + string(m.ID)
		return diagnosis{treatment: remove, reason: reason, effect: mildFailure}
	case p.Pool.EndedEarly(m):
		const reason = "its run exited with 0 within min-ready, and never made its busy file"
		return diagnosis{treatment: remove, reason: reason, effect: mildFailure}
	case m.HasFinishedRun():
		return diagnosis{treatment: remove, reason: "its run has ended", effect: endsStreak}
	case m.Run.Final:
		// The run is why the member goes, whatever else is wrong with it.
		return diagnosis{treatment: remove, reason: cmp.Or(m.Run.Message, m.Trouble()), effect: effectOfFailedRun(m)}
	case m.Runner.JobEnded:
		return diagnosis{treatment: remove, reason: "its job has ended at its forge"}
	case m.Runner.Status == inventory.RunnerRetired:
		return diagnosis{treatment: remove, reason: "its runner was retired while its instance was missing"}
	default:
		return diagnosis{treatment: leaveAlone}
	}
}

// needsBoot reports whether a member is only off, and no boot has been tried since its agent was last there.
func needsBoot(m *inventory.Machine) bool {
	return m.Off() && !m.Failed() && m.Instance.Booted.IsZero()
}

// effectOfFailedRun returns what a single-use run that has failed means for the streak.
func effectOfFailedRun(m *inventory.Machine) streakEffect {
	switch {
	case !m.HasRunner():
		return failure
	case m.HasHadJob():
		// The runner worked. A job that kills it must not hold up the jobs of others.
		return noEffect
	default:
		// A runner fails at once whenever its forge is away, and jobs must not wait for long after that.
		return mildFailure
	}
}

// awaitsCloud reports whether the cloud is about to boot a member, or to say whether it is only off.
func (p *planner) awaitsCloud(m *inventory.Machine) bool {
	return m.Instance.BootWanted || slices.Contains(p.Sweeping, m.Owner())
}

// healsAt reports whether a member is broken, and if so returns when it is replaced. That is after
// heal-after, or later for a member that is down and has a reason to be late.
func (p *planner) healsAt(m *inventory.Machine, pause healingPause) (at time.Time, broken bool) {
	at, broken = p.Pool.HealsAt(m, p.agents.awake)
	if !m.Down() {
		return at, broken
	}

	// An agent has as long to come back from a boot as it had to join.
	if !m.Instance.Booted.IsZero() && m.Instance.Status == instance.Running {
		bootedAt := instant.Latest(m.Instance.Booted, p.agents.awake)
		at = instant.Latest(at, bootedAt.Add(p.Config.AgentStartTimeout))
	}

	// When a network or a host comes back, agents return one by one. The last of them must not be
	// replaced for the whole of the outage.
	outageEnded := pause.ended
	if host := p.hosts[m.ID.Host()]; host != nil {
		outageEnded = instant.Latest(outageEnded, host.Agent.Since)
	}
	grace := min(returnGrace, p.Pool.HealAfter)
	return instant.Latest(at, outageEnded.Add(grace)), broken
}
