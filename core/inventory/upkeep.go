package inventory

import (
	"time"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/instant"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/option"
)

// ReplacementPolicy is when and how fast a pool replaces its machines.
type ReplacementPolicy struct {
	MaxAge  time.Duration
	Expires option.Deadline

	HealAfter    time.Duration
	MaxUnhealthy option.Share

	MaxSurge, MaxUnavailable option.Share
	MinReady                 time.Duration
}

// ReplacementOptions are the keys of the upkeep.
var ReplacementOptions = option.Table[ReplacementPolicy]{
	{Name: "max-age", Default: "never", Doc: "Older machines are replaced.",
		Field: func(u *ReplacementPolicy) option.Value {
			return option.Duration{Of: &u.MaxAge, Least: time.Second, Endless: true}
		}},
	{Name: "expires", Default: "never", Doc: "A time, or a duration from the pool's creation, at which it goes to zero.",
		Field: func(u *ReplacementPolicy) option.Value { return &u.Expires }},
	{Name: "heal-after", Default: "5m", Doc: "How long a machine may be down or in error before it is replaced, or never.",
		Field: func(u *ReplacementPolicy) option.Value { return option.Duration{Of: &u.HealAfter, Endless: true} }},
	{Name: "max-unhealthy", Default: "40%", Doc: "With more machines down than this, and more than one, healing pauses.",
		Field: func(u *ReplacementPolicy) option.Value { return &u.MaxUnhealthy }},
	{Name: "max-surge", Default: "1", Doc: "How many machines beyond its count a roll may add.",
		Field: func(u *ReplacementPolicy) option.Value { return &u.MaxSurge }},
	{Name: "max-unavailable", Default: "0", Doc: "How many machines a roll may remove before their replacements are up.",
		Field: func(u *ReplacementPolicy) option.Value { return &u.MaxUnavailable }},
	{Name: "min-ready", Default: "10s", Doc: "How long run must have stayed up before a roll trusts its machine.",
		Field: func(u *ReplacementPolicy) option.Value { return option.Duration{Of: &u.MinReady} }},
}

// Budget returns how far a roll may take a group above and below the count that it wants.
func (u ReplacementPolicy) Budget(wanted int) (surge, unavailable int) {
	surge, unavailable = u.MaxSurge.Ceil(wanted), u.MaxUnavailable.Floor(wanted)
	if surge == 0 {
		unavailable = max(1, unavailable)
	}
	return surge, unavailable
}

// TrustedFrom returns from when a roll trusts a machine, if that stays up.
func (u ReplacementPolicy) TrustedFrom(m *Machine) (at time.Time, up bool) {
	if at, up = m.Up(); m.Run.Status != "" {
		at = at.Add(u.MinReady)
	}
	return at, up
}

// TooManyDown reports whether so many are down that the fault is more likely in the
// network than in them.
func (u ReplacementPolicy) TooManyDown(down, wanted int) bool {
	return down > u.MostDown(wanted)
}

// MostDown returns how many of a group can be down, each for a reason of its own.
func (u ReplacementPolicy) MostDown(wanted int) int {
	return max(1, u.MaxUnhealthy.Floor(wanted))
}

// HealsAt returns when a live machine is replaced if it stays as broken as it is. No time
// counts from before the controller was awake.
func (u ReplacementPolicy) HealsAt(m *Machine, awake time.Time) (at time.Time, broken bool) {
	switch {
	case m.Instance.Status == instance.Missing && u.HealAfter != option.Never:
		return m.Instance.Since, true
	case m.Instance.Status == instance.Missing || m.Instance.Status == instance.Failed:
		at = m.Instance.Since
	case m.Agent.Status == machine.AgentFailed || m.Agent.Status == machine.AgentDown:
		at = m.Agent.Since
	default:
		return at, false
	}
	return instant.Latest(at, awake, m.Instance.Booted).Add(u.HealAfter), true
}

// EndedEarly reports whether a single-use machine's run ended well without having done a job.
// A runner does that when it cannot register, so it must not be replaced at full speed.
func (u ReplacementPolicy) EndedEarly(m *Machine) bool {
	return m.Spent() && !m.WasBusy && m.RunLasted < u.MinReady
}

// FailureStreaks are those of a pool's machines, and those of their containers.
type FailureStreaks struct {
	Machines   FailureStreak `json:"machines,omitzero"`
	Containers FailureStreak `json:"containers,omitzero"`
}

// FailureStreak is a run of failures, each of a replacement for the one before. Machines that
// fail side by side count as one.
type FailureStreak struct {
	Failures int       `json:"failures"`
	Last     time.Time `json:"last"`
	Cause    string    `json:"cause"`

	// Mild is set if the last was only a run that ended early, which may be no fault at all.
	Mild bool `json:"mild,omitempty"`
}

// Until returns when machines may be added again.
func (s FailureStreak) Until() time.Time {
	const first = 5 * time.Second
	if s.Failures < 2 {
		return s.Last
	}
	longest := 30 * time.Minute
	if s.Mild {
		longest = time.Minute
	}
	return s.Last.Add(min(first<<min(s.Failures-2, 20), longest))
}

// Wary reports whether one new machine must work before any more are added.
func (s FailureStreak) Wary() bool { return s.Failures >= 3 }

// Since reports whether a machine was made after the last failure.
func (s FailureStreak) Since(m *Machine) bool { return !m.Created.Before(s.Last) }

// PoolSnapshot is a pool with all its machines and containers, in natural order.
type PoolSnapshot struct {
	Pool    Pool
	Members []Machine
	Now     time.Time

	// Paused and Config are the model's.
	Paused bool
	Config config.Config

	Abandoned AbandonedAttempts

	// Sweeping has the owners that have been asked for a sweep, and have not answered yet.
	Sweeping []machine.Owner
}

// AbandonedAttempts counts the attempts that a pool's machines have given up, and that may still be
// costing money.
type AbandonedAttempts struct {
	// Leftovers have an instance that a list has shown, and Unknown may have one.
	Leftovers, Unknown int
}

// PoolStep is what brings a pool nearer to what it declares.
type PoolStep struct {
	Remove []PoolRemoval

	// WriteOff are the machines whose instances are missing, and that the pool no longer counts on.
	WriteOff []PoolRemoval

	// Boot are the machines whose instances are off, and are to be booted again.
	Boot []machine.ID

	// Add is the number of new machines, each with the pool's containers.
	Add           int
	AddContainers []MissingContainer

	FailureStreaks FailureStreaks

	// Again is when there may be more to do, though nothing has changed.
	Again time.Time
}

// PoolRemoval is a machine that a pool removes, and why.
type PoolRemoval struct {
	Machine machine.ID
	Reason  string
}

// MissingContainer is a container that a host lacks.
type MissingContainer struct {
	Host machine.ID
	Kind *Containers
}

// Idle reports whether the step leaves a pool as it is.
func (s PoolStep) Idle(p Pool) bool {
	return s.Add+len(s.AddContainers)+len(s.Remove)+len(s.WriteOff)+len(s.Boot) == 0 && s.FailureStreaks == p.FailureStreaks
}
