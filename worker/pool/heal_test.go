package pool

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/core/work"
)

var now = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// rosterOfOne returns a pool of one, whose machine has worked for an hour.
func rosterOfOne() inventory.PoolSnapshot {
	made := now.Add(-time.Hour)
	pool := inventory.Pool{Name: "web", Count: 1, ReplacementPolicy: inventory.ReplacementOptions.Defaults(), Created: made}
	pool.RunPolicy = work.TermOptions.Defaults()
	return inventory.PoolSnapshot{Pool: pool, Now: now, Config: config.Default(), Members: []inventory.Machine{{
		ID:       "0",
		Life:     machine.Alive,
		Created:  made,
		Instance: inventory.Instance{ID: "i-0", Status: instance.Running, Since: made},
		Agent:    inventory.Agent{Status: machine.AgentStarted, Since: made, Joined: true},
	}}}
}

// A treatment is what a step does, in short.
type treatment struct {
	Removed, WrittenOff, Booted, Added, Failures int
	Mild                                         bool
}

func TestHealingTreatsEachKindOfTrouble(t *testing.T) {
	type change func(*inventory.PoolSnapshot, *inventory.Machine)
	downFor := func(d time.Duration) change {
		return func(_ *inventory.PoolSnapshot, m *inventory.Machine) {
			m.Agent.Status = machine.AgentDown
			m.Agent.Since = now.Add(-d)
		}
	}
	is := func(status instance.Status) change {
		return func(_ *inventory.PoolSnapshot, m *inventory.Machine) { m.Instance.Status = status }
	}
	bootedAgo := func(d time.Duration) change {
		return func(_ *inventory.PoolSnapshot, m *inventory.Machine) { m.Instance.Booted = now.Add(-d) }
	}
	exitedAfter := func(d time.Duration) change {
		return func(_ *inventory.PoolSnapshot, m *inventory.Machine) {
			m.Run = inventory.Run{Status: machine.RunExited, Final: true}
			m.RunLasted = d
		}
	}
	dead := func(count int) change {
		return func(r *inventory.PoolSnapshot, _ *inventory.Machine) {
			r.Members = append(r.Members, slices.Repeat([]inventory.Machine{{ID: "9", Life: machine.Dead}}, count)...)
		}
	}
	singleUse := func(r *inventory.PoolSnapshot, _ *inventory.Machine) { r.Pool.OnExit = work.Replace }
	wasBusy := func(_ *inventory.PoolSnapshot, m *inventory.Machine) { m.WasBusy = true }
	paused := func(r *inventory.PoolSnapshot, _ *inventory.Machine) { r.Paused = true }
	neverHeals := func(r *inventory.PoolSnapshot, _ *inventory.Machine) { r.Pool.HealAfter = option.Never }
	sweeping := func(r *inventory.PoolSnapshot, _ *inventory.Machine) {
		r.Sweeping = []machine.Owner{machine.CloudOwner}
	}
	writtenOff := func(_ *inventory.PoolSnapshot, m *inventory.Machine) { m.Removal.WrittenOff = true }

	down, off := downFor(time.Hour), is(instance.PoweredOff)
	replaced := treatment{Removed: 1, Added: 1, Failures: 1}
	for name, c := range map[string]struct {
		changes []change
		want    treatment
	}{
		"well":                       {},
		"down briefly":               {changes: []change{downFor(time.Minute)}},
		"down for heal-after":        {changes: []change{down}, want: replaced},
		"down, and a sweep is due":   {changes: []change{down, sweeping}},
		"down, and paused":           {changes: []change{down, paused}},
		"missing":                    {changes: []change{down, is(instance.Missing)}, want: treatment{WrittenOff: 1, Added: 1, Failures: 1}},
		"written off before":         {changes: []change{down, is(instance.Missing), writtenOff}, want: treatment{Added: 1}},
		"off":                        {changes: []change{down, off}, want: treatment{Booted: 1}},
		"off by a list that lags":    {changes: []change{off}},
		"off, and paused":            {changes: []change{down, off, paused}},
		"off, and healing is off":    {changes: []change{down, off, neverHeals}},
		"off, and single-use":        {changes: []change{downFor(0), off, singleUse}, want: replaced},
		"off just after a boot":      {changes: []change{down, off, bootedAgo(time.Minute)}},
		"off long after a boot":      {changes: []change{down, off, bootedAgo(5 * time.Minute)}, want: replaced},
		"coming back from a boot":    {changes: []change{down, bootedAgo(14 * time.Minute)}},
		"never back from a boot":     {changes: []change{down, bootedAgo(15 * time.Minute)}, want: replaced},
		"ended early":                {changes: []change{exitedAfter(time.Second)}, want: treatment{Removed: 1, Added: 1, Failures: 1, Mild: true}},
		"ended early, after a job":   {changes: []change{exitedAfter(time.Second), wasBusy}, want: treatment{Removed: 1, Added: 1}},
		"ended after min-ready":      {changes: []change{exitedAfter(10 * time.Second)}, want: treatment{Removed: 1, Added: 1}},
		"down, just below the bound": {changes: []change{down, dead(1)}, want: replaced},
		"down, and at the bound":     {changes: []change{down, dead(2)}, want: treatment{Removed: 1, Failures: 1}},
	} {
		roster := rosterOfOne()
		for _, change := range c.changes {
			change(&roster, &roster.Members[0])
		}
		step, _ := plan(roster, agents{awake: now.Add(-24 * time.Hour), connected: func(machine.ID) bool { return true }})
		got := treatment{
			Removed:    len(step.Remove),
			WrittenOff: len(step.WriteOff),
			Booted:     len(step.Boot),
			Added:      step.Add,
			Failures:   step.FailureStreaks.Machines.Failures,
			Mild:       step.FailureStreaks.Machines.Mild,
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
