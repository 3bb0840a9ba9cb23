package provisioner

import (
	"testing"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
)

func TestDecideLooksBeforeItRisksAnInstance(t *testing.T) {
	now := time.Unix(1000, 0)
	type change func(*entry, *circumstances)
	attempted := func(e *entry, _ *circumstances) { e.Attempt = inventory.Attempt{Token: "token"} }
	having := func(id instance.ID) change {
		return func(e *entry, _ *circumstances) { e.Instance.ID = id }
	}
	inheritedAgo := func(d time.Duration) change {
		return func(e *entry, _ *circumstances) {
			e.inherited = true
			e.lastCall = now.Add(-d)
		}
	}
	dead := func(e *entry, _ *circumstances) { e.Life = machine.Dead }
	missing := func(e *entry, _ *circumstances) { e.Instance.Status = instance.Missing }
	looked := func(e *entry, _ *circumstances) { e.looked = true }
	moving := func(e *entry, _ *circumstances) { e.moving = true }
	contested := func(e *entry, _ *circumstances) { e.contested = true }
	vouched := func(e *entry, _ *circumstances) { e.vouched = true }
	heldBack := func(e *entry, _ *circumstances) { e.notBefore = now.Add(time.Second) }
	honoursTokens := func(_ *entry, c *circumstances) { c.honoursTokens = true }
	listsFail := func(_ *entry, c *circumstances) { c.listsFail = true }

	for name, c := range map[string]struct {
		changes []change
		want    step
	}{
		"new":                              {want: stepStart},
		"of unknown outcome":               {changes: []change{attempted}, want: stepLook},
		"lacked by a list":                 {changes: []change{attempted, looked}, want: stepStart},
		"held back":                        {changes: []change{attempted, looked, heldBack}, want: stepWait},
		"cut off just now":                 {changes: []change{attempted, inheritedAgo(time.Second)}, want: stepWait},
		"cut off a retry delay ago":        {changes: []change{attempted, inheritedAgo(10 * time.Second)}, want: stepLook},
		"cut off, and safe to repeat":      {changes: []change{attempted, inheritedAgo(0), honoursTokens}, want: stepStart},
		"moving to another zone":           {changes: []change{attempted, honoursTokens, moving}, want: stepLook},
		"given another's id":               {changes: []change{attempted, honoursTokens, contested}, want: stepLook},
		"given another's id, and unlisted": {changes: []change{attempted, contested, looked}, want: stepGiveUp},
		"deprived of its id":               {changes: []change{missing}, want: stepNone},
		"dead without word":                {changes: []change{attempted, having("i-1"), dead}, want: stepLook},
		"dead by its agent's word":         {changes: []change{attempted, having("i-1"), dead, vouched}, want: stepRelease},
		"dead, with the token in its id":   {changes: []change{attempted, having("croft-token"), dead}, want: stepRelease},
		"dead, and no list is to be had":   {changes: []change{attempted, having("i-1"), dead, listsFail}, want: stepRelease},
	} {
		e := &entry{excerpt: excerpt{Life: machine.Alive}}
		given := circumstances{retry: NewRetryStrategy(10*time.Second, 3), now: now}
		for _, change := range c.changes {
			change(e, &given)
		}
		if got, _ := decide(e, given); got != c.want {
			t.Errorf("%s: the step is %d, and not %d", name, got, c.want)
		}
	}
}
