package fleet_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/inventory"
)

// An outcome is what a change says about a pool's machines.
type outcome struct {
	// said has the details that begin with "so it", without those words.
	said               []string
	replaces, destroys bool
}

func outcomeOf(change fleet.Change) outcome {
	result := outcome{replaces: change.Replaces, destroys: change.Destroys}
	for _, detail := range change.Details {
		if effect, ok := strings.CutPrefix(detail, "so it "); ok {
			result.said = append(result.said, effect)
		}
	}
	return result
}

func replacing(said ...string) outcome { return outcome{said: said, replaces: true, destroys: true} }
func removing(said ...string) outcome  { return outcome{said: said, destroys: true} }

const defaultPace = " (max-surge 1, max-unavailable 0)"

func TestAChangeSaysWhatItDoesToMachines(t *testing.T) {
	const aged = "replaces any machine that is older than that now"
	tests := map[string]struct {
		before, after string
		want          outcome
	}{
		"more machines":  {before: "count: 1", after: "count: 2"},
		"another policy": {before: "count: 1", after: "busy-timeout: 1m"},
		"fewer machines": {before: "count: 5", after: "count: 2", want: removing("removes 3 machines")},
		"an expiry that has passed": {
			before: "count: 2", after: "expires: 1h, run: a",
			want: removing("removes 2 machines"),
		},
		"a definition, with no machines": {before: "count: 0", after: "count: 1, run: a"},
		"a definition, and more machines": {
			before: "count: 1", after: "count: 4, run: a, max-surge: 25%, max-unavailable: 2",
			want: replacing("replaces 1 machine (max-surge 25%, max-unavailable 2)"),
		},
		"a definition, and fewer machines": {
			before: "count: 3", after: "count: 2, run: a",
			want: replacing("replaces 2 machines"+defaultPace, "removes 1 machine"),
		},
		"more containers": {before: "count: 1, containers: [{}]", after: "containers: [{count: 2}, {run: a}]"},
		"containers in another order": {
			before: "count: 1, containers: [{run: a}, {run: b}]", after: "containers: [{run: b}, {run: a}]",
		},
		"fewer containers": {
			before: "count: 2, containers: [{count: 2}, {count: 1}, {run: a}]", after: "containers: [{}, {count: 0}]",
			want: removing("removes 3 containers from each of 2 machines"),
		},
		"one container fewer": {
			before: "count: 1, containers: [{}]", after: "",
			want: removing("removes 1 container from each of 1 machine"),
		},
		"another type of container": {
			before: "count: 2, containers: [{type: oci}]", after: "containers: [{type: lxd}]",
			want: replacing("replaces 1 container on each of 2 machines" + defaultPace),
		},
		"another definition of containers": {
			before: "count: 1, containers: [{count: 2}]", after: "containers: [{count: 5, run: a}]",
			want: replacing("replaces 2 containers on each of 1 machine" + defaultPace),
		},
		"a max-age below the pool's age": {before: "count: 1", after: "max-age: 9h59m", want: replacing(aged)},
		"a max-age of the pool's age":    {before: "count: 1", after: "max-age: 10h"},
		"a max-age, with no machines":    {before: "count: 0", after: "max-age: 1h"},
		"a longer max-age":               {before: "count: 1, max-age: 1h", after: "max-age: 2h"},
		"the same max-age":               {before: "count: 1, max-age: 1h", after: "count: 2, max-age: 1h"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			_, change := update(t, livePool(t, test.before), test.after)
			assert.Equal(t, test.want, outcomeOf(change))
		})
	}
}

func TestGoingBackBeforeARollHasEndedReplacesNothing(t *testing.T) {
	const (
		good          = "count: 2, run: good, containers: [{count: 3, run: good}]"
		badMachines   = "count: 2, run: bad, containers: [{count: 3, run: good}]"
		badContainers = "count: 2, run: good, containers: [{count: 2, run: good}, {run: bad}]"
		undoes        = "undoes a roll: the earlier machines stay, and any that were made since go"
	)
	goodPool := mustParsePool(t, good)
	tests := map[string]struct {
		live string

		// The pool has so many machines and containers of the good definitions, and so many others.
		machines, containers, others int

		want outcome
	}{
		"nothing was made yet":   {live: badMachines, machines: 2, containers: 6, want: outcome{said: []string{undoes}}},
		"one good machine more":  {live: badMachines, machines: 3, containers: 6, want: outcome{said: []string{undoes}}},
		"a bad machine was made": {live: badMachines, machines: 2, containers: 6, others: 1, want: removing(undoes)},
		"a container is spare":   {live: badMachines, machines: 2, containers: 7, want: removing(undoes)},
		"only containers rolled": {live: badContainers, machines: 2, containers: 6, others: 1, want: removing(undoes)},
		"a good machine is gone": {
			live: badMachines, machines: 1, containers: 6,
			want: replacing("replaces 2 machines" + defaultPace),
		},
		"a good container is gone": {
			live: badContainers, machines: 2, containers: 5,
			want: replacing("replaces 1 container on each of 2 machines" + defaultPace),
		},
		"dropping containers is no going back": {
			live: "count: 2, run: good, containers: [{count: 4, run: good}]", machines: 2, containers: 8,
			want: removing("removes 1 container from each of 2 machines"),
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			live := livePool(t, test.live)
			live.CountsByDefinition = map[inventory.Definition]int{
				goodPool.Definition:               test.machines,
				goodPool.Containers[0].Definition: test.containers,
				"another":                         test.others,
			}

			_, change := update(t, live, good)

			assert.Equal(t, test.want, outcomeOf(change))
			assert.Equal(t, test.machines, live.CountsByDefinition[goodPool.Definition], "the census is not changed")
		})
	}
}

func TestEffectsComeAfterTheKeysThatCauseThem(t *testing.T) {
	_, change := update(t, livePool(t, "count: 2"), "count: 1")
	assert.Equal(t, []string{"count: 2 -> 1", "so it removes 1 machine"}, change.Details)
}
