package work

import (
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/option"
)

// RunPolicy are the part of a machine's work that can change while it lives.
type RunPolicy struct {
	Teardown Script
	OnExit   OnExit

	SetupTimeout, BusyTimeout, DrainTimeout time.Duration
}

// TermOptions are the keys of the terms.
var TermOptions = option.Table[RunPolicy]{
	{Name: "setup-timeout", Default: "30m", Doc: "How long setup may run.",
		Field: func(t *RunPolicy) option.Value { return option.Duration{Of: &t.SetupTimeout, Least: time.Millisecond} }},
	{Name: "teardown", Doc: "A script that runs as root before the machine is removed, within drain-timeout.",
		Field: func(t *RunPolicy) option.Value { return &t.Teardown }},
	{Name: "on-exit", Default: string(Restart), Doc: "What follows the end of run: restart, or replace for a machine that is used once.",
		Field: func(t *RunPolicy) option.Value { return &t.OnExit }},
	{Name: "busy-timeout", Default: "6h", Doc: "How long removal waits for a machine that is busy.",
		Field: func(t *RunPolicy) option.Value { return option.Duration{Of: &t.BusyTimeout} }},
	{Name: "drain-timeout", Default: "30s", Doc: "How long run has from SIGTERM to SIGKILL, and then how long teardown may run.",
		Field: func(t *RunPolicy) option.Value { return option.Duration{Of: &t.DrainTimeout} }},
}

// OnExit says what follows the end of run.
type OnExit string

// With Replace, run starts at most once on a machine.
const (
	Restart OnExit = "restart"
	Replace OnExit = "replace"
)

// Set implements option.Value.
func (e *OnExit) Set(s string) error {
	if *e = OnExit(strings.ToLower(s)); *e != Restart && *e != Replace {
		return errors.Errorf("%q is not one of %s, %s", s, Restart, Replace)
	}
	return nil
}

// String implements option.Value.
func (e OnExit) String() string { return string(e) }
