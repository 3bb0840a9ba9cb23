package inventory

import (
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/instant"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/option"
)

// ReplacementPolicy says when and how fast a pool replaces its machines. Healing replaces the
// broken ones, and a roll replaces the outdated ones. ReplacementOptions describes each field.
type ReplacementPolicy struct {
	MaxAge  time.Duration
	Expires option.Deadline

	HealAfter    time.Duration
	MaxUnhealthy option.Share

	Strategy       Strategy
	MaxSurge       option.Share
	MaxUnavailable option.Share
	MinReady       time.Duration
}

// ReplacementOptions are the keys of a pool that set its ReplacementPolicy. A new key leaves
// AlwaysEncoded unset.
var ReplacementOptions = option.Table[ReplacementPolicy]{
	{
		Name:          "max-age",
		Default:       "never",
		Doc:           "Older machines are replaced.",
		AlwaysEncoded: true,
		Field: func(p *ReplacementPolicy) option.Value {
			return option.Duration{Of: &p.MaxAge, Least: time.Second, Endless: true}
		},
	},
	{
		Name:          "expires",
		Default:       "never",
		Doc:           "A time, or a duration from the pool's creation, at which it goes to zero.",
		AlwaysEncoded: true,
		Field:         func(p *ReplacementPolicy) option.Value { return &p.Expires },
	},
	{
		Name:          "heal-after",
		Default:       "5m",
		Doc:           "How long a machine may be down or in error before it is replaced, or never.",
		AlwaysEncoded: true,
		Field: func(p *ReplacementPolicy) option.Value {
			return option.Duration{Of: &p.HealAfter, Endless: true}
		},
	},
	{
		Name:          "max-unhealthy",
		Default:       "40%",
		Doc:           "With more machines down than this, and more than one, healing pauses.",
		AlwaysEncoded: true,
		Field:         func(p *ReplacementPolicy) option.Value { return &p.MaxUnhealthy },
	},
	{
		Name:    "strategy",
		Default: string(Rolling),
		Doc:     "rolling, or recreate to add each new machine only when an old one is gone, under its index.",
		Field:   func(p *ReplacementPolicy) option.Value { return &p.Strategy },
	},
	{
		Name:          "max-surge",
		Default:       "1",
		Doc:           "How many machines beyond its count a roll may add.",
		AlwaysEncoded: true,
		Field:         func(p *ReplacementPolicy) option.Value { return &p.MaxSurge },
	},
	{
		Name:          "max-unavailable",
		Default:       "0",
		Doc:           "How many machines a roll may remove before their replacements are up.",
		AlwaysEncoded: true,
		Field:         func(p *ReplacementPolicy) option.Value { return &p.MaxUnavailable },
	},
	{
		Name:          "min-ready",
		Default:       "10s",
		Doc:           "How long run must have stayed up before a roll trusts its machine.",
		AlwaysEncoded: true,
		Field:         func(p *ReplacementPolicy) option.Value { return option.Duration{Of: &p.MinReady} },
	},
}

// A Strategy says whether a roll lets an old machine and its replacement exist at once.
type Strategy string

const (
	// Rolling adds new machines while the old ones work or drain.
	Rolling Strategy = "rolling"

	// Recreate adds a machine only when the one that it replaces is gone, and gives it the same index.
	Recreate Strategy = "recreate"
)

// Set implements option.Value.
func (s *Strategy) Set(typed string) error {
	return option.SetChoice(s, typed, Rolling, Recreate)
}

// String implements option.Value.
func (s Strategy) String() string { return string(s) }

// Budget returns how far a roll may go above, and below, the number of machines that is wanted.
func (p ReplacementPolicy) Budget(wanted int) (surge, unavailable int) {
	if p.Strategy != Recreate {
		surge = p.MaxSurge.Ceil(wanted)
	}
	unavailable = p.MaxUnavailable.Floor(wanted)
	if surge == 0 {
		// A percentage can round down to nothing, and the roll could then never take a step.
		unavailable = max(1, unavailable)
	}
	return surge, unavailable
}

// TooManyDown reports whether so many machines are down that the fault is more likely in the
// network than in them. Healing pauses then.
func (p ReplacementPolicy) TooManyDown(down, wanted int) bool {
	return down > p.MostDown(wanted)
}

// MostDown returns how many of the wanted machines can be down, each for a reason of its own.
func (p ReplacementPolicy) MostDown(wanted int) int {
	return max(1, p.MaxUnhealthy.Floor(wanted))
}

// HealsAt reports whether an alive machine is broken, and if so returns when it is replaced unless
// it recovers. Awake is when the controller last started or woke. No earlier time counts.
func (p ReplacementPolicy) HealsAt(m *Machine, awake time.Time) (at time.Time, broken bool) {
	if m.Instance.Status == instance.Missing && p.HealAfter != option.Never {
		// A missing instance is replaced at once.
		return m.Instance.Since, true
	}

	var brokenSince time.Time
	switch {
	case m.Instance.Status == instance.Missing || m.Instance.Status == instance.Failed:
		brokenSince = m.Instance.Since
	case m.Agent.Status == machine.AgentFailed || m.Agent.Status == machine.AgentDown:
		brokenSince = m.Agent.Since
	default:
		return time.Time{}, false
	}
	return instant.Latest(brokenSince, awake, m.Instance.Booted).Add(p.HealAfter), true
}
