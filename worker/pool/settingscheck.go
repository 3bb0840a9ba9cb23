package pool

import (
	"context"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/option"
)

// A settingsCheck keeps a roll from giving up working machines for some that could never start. The
// settings that a pool declares were checked when it was applied, but not those that it takes from stacks.
type settingsCheck struct {
	definition inventory.Definition
	spec       machine.Spec
	verdict    verdict
}

// A verdict is what the cloud has said of a definition's settings.
type verdict int

const (
	accepted verdict = iota
	unasked
	refused
)

// following returns the check for a pool's present definition.
func (c settingsCheck) following(pool inventory.Pool) settingsCheck {
	switch {
	case len(pool.SettingsFrom) == 0:
		return settingsCheck{}
	case pool.Definition == c.definition:
		return c
	default:
		return settingsCheck{definition: pool.Definition, spec: pool.Spec, verdict: unasked}
	}
}

// asked returns the check with the cloud's verdict. A refusal is asked about again, since the cloud may have been mended.
func (c settingsCheck) asked(ctx context.Context, checkSpec func(context.Context, machine.Spec) error) settingsCheck {
	if c.verdict == accepted {
		return c
	}
	c.verdict = accepted
	if checkSpec != nil && checkSpec(ctx, c.spec) != nil {
		c.verdict = refused
	}
	return c
}

// restrain returns the pool as it may be planned.
func (c settingsCheck) restrain(pool inventory.Pool) inventory.Pool {
	switch c.verdict {
	case unasked:
		pool.MissingOutput = "its settings have not been checked"
	case refused:
		// One replacement is tried first, so that its error tells the user what is wrong.
		pool.Strategy = inventory.Rolling
		pool.MaxSurge = option.Share{N: 1}
		pool.MaxUnavailable = option.Share{}
	case accepted:
	}
	return pool
}
