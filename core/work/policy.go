package work

import (
	"time"

	"github.com/croftworks/croft/core/option"
)

// RunPolicy says how a machine's scripts are started and stopped. Unlike the Recipe, it can change
// while a machine lives, so a change replaces no machine. RunPolicyOptions describes each field.
type RunPolicy struct {
	Teardown Script
	OnExit   OnExit

	SetupTimeout time.Duration
	BusyTimeout  time.Duration
	DrainTimeout time.Duration
}

// RunPolicyOptions are the keys of a pool that set its RunPolicy. A new key leaves AlwaysEncoded unset.
var RunPolicyOptions = option.Table[RunPolicy]{
	{
		Name:          "setup-timeout",
		Default:       "30m",
		Doc:           "How long setup may run.",
		AlwaysEncoded: true,
		Field: func(p *RunPolicy) option.Value {
			return option.Duration{Of: &p.SetupTimeout, Least: time.Millisecond}
		},
	},
	{
		Name:          "teardown",
		Doc:           "A script that runs as root before the machine is removed, within drain-timeout.",
		AlwaysEncoded: true,
		Field:         func(p *RunPolicy) option.Value { return &p.Teardown },
	},
	{
		Name:          "on-exit",
		Default:       string(Restart),
		Doc:           "What follows the end of run: restart, or replace for a machine that is used once.",
		AlwaysEncoded: true,
		Field:         func(p *RunPolicy) option.Value { return &p.OnExit },
	},
	{
		Name:          "busy-timeout",
		Default:       "6h",
		Doc:           "How long removal waits for a machine that is busy.",
		AlwaysEncoded: true,
		Field:         func(p *RunPolicy) option.Value { return option.Duration{Of: &p.BusyTimeout} },
	},
	{
		Name:          "drain-timeout",
		Default:       "30s",
		Doc:           "How long run has from SIGTERM to SIGKILL, and then how long teardown may run.",
		AlwaysEncoded: true,
		Field:         func(p *RunPolicy) option.Value { return option.Duration{Of: &p.DrainTimeout} },
	},
}

// OnExit says what follows the end of the run script.
type OnExit string

const (
	// Restart starts the script again on the same machine.
	Restart OnExit = "restart"

	// Replace has the pool replace the machine, so the script starts at most once on each.
	Replace OnExit = "replace"
)

// Set implements option.Value.
func (e *OnExit) Set(s string) error {
	return option.SetChoice(e, s, Restart, Replace)
}

// String implements option.Value.
func (e OnExit) String() string { return string(e) }
