package fleet_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// A detailsCase is the keys of a pool before and after, and the details of that change. The pool
// has no machines, so the details are only about its keys.
type detailsCase struct {
	before, after string
	want          []string
}

func assertDetails(t *testing.T, cases map[string]detailsCase) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			_, change := update(t, livePool(t, c.before), c.after)
			assert.Equal(t, c.want, change.Details)
		})
	}
}

func TestEachKeyThatDiffersHasALine(t *testing.T) {
	assertDetails(t, map[string]detailsCase{
		"short values": {
			before: "base: a, run: a, user: a, credentials: a",
			after: "count: 1, constraints: mem=1G, base: b, settings: {k: v}, setup: b, user: b, " +
				"credentials: [b, a], setup-credentials: c, teardown: d, max-surge: 2",
			want: []string{
				"count: 0 -> 1",
				"constraints: (none) -> mem=1G",
				"base: a -> b",
				"settings: (none) -> k=v",
				"setup: (none) -> b",
				"run: a -> (none)",
				"user: a -> b",
				"credentials: a -> a, b",
				"setup-credentials: (none) -> c",
				"teardown: (none) -> d",
				"max-surge: 1 -> 2",
			},
		},
		"variables, without their values": {
			before: "env: {SAME: a, EDITED: a, OLD: a}",
			after:  "env: {SAME: a, EDITED: b, FRESH: ''}",
			want:   []string{"env: EDITED has changed, FRESH is new, OLD is gone"},
		},
		"the content and the mode of files": {
			before: "files: {same: ./job.sh, content: ./job.sh, mode: ./job.sh}",
			after:  "files: {same: ./job.sh, content: ./edited.sh, mode: ./unexecutable.sh}",
			want:   []string{"files: content has changed, mode has changed"},
		},
		"one variable": {after: "env: {A: a}", want: []string{"env: A is new"}},
	})
}

func TestALongValueShowsOnlyTheLinesThatDiffer(t *testing.T) {
	run := func(lines ...string) string { return "run: " + strconv.Quote(strings.Join(lines, "\n")) }
	sixty := strings.Repeat("x", 60)
	repeat := func(line string, count int) []string { return slices.Repeat([]string{line}, count) }

	assertDetails(t, map[string]detailsCase{
		"60 bytes fit":     {before: run("a"), after: run(sixty), want: []string{"run: a -> " + sixty}},
		"61 bytes before":  {before: run(sixty + "x"), after: run("a"), want: []string{"run:", "  - x" + sixty, "  + a"}},
		"added at the end": {before: run("a"), after: run("a", "b"), want: []string{"run:", "  + b"}},
		"added at the top": {before: run("b"), after: run("a", "b"), want: []string{"run:", "  + a"}},
		"cut at the end":   {before: run("a", "b"), after: run("a"), want: []string{"run:", "  - b"}},
		"cut at the top":   {before: run("a", "b"), after: run("b"), want: []string{"run:", "  - a"}},
		"a line repeated":  {before: run("a"), after: run("a", "a"), want: []string{"run:", "  + a"}},
		"a line between": {
			before: run("a", "b", "c"),
			after:  run("a", "B", "c"),
			want:   []string{"run:", "  - b", "  + B"},
		},
		"at most 12 lines of each side": {
			before: run(repeat("a", 13)...),
			after:  run(repeat("b", 12)...),
			want:   slices.Concat([]string{"run:"}, repeat("  - a", 12), []string{"    and 1 more"}, repeat("  + b", 12)),
		},
	})
}

func TestContainersAreComparedItemByItem(t *testing.T) {
	containers := func(items string) string { return "containers: [" + items + "]" }
	assertDetails(t, map[string]detailsCase{
		"the keys of an item": {
			before: containers("{}, {run: a}"),
			after:  containers(`{}, {count: 2, type: oci, run: "a\nb", drain-timeout: 1s}`),
			want: []string{
				"containers count: 1 -> 2",
				"containers type: (none) -> oci",
				"containers run:",
				"  + b",
				"containers drain-timeout: 30s -> 1s",
			},
		},
		"two items swapped": {
			before: containers("{run: a}, {run: b}"),
			after:  containers("{run: b}, {run: a}"),
			want:   []string{"containers run: a -> b", "containers run: b -> a"},
		},
		"an item added in front": {
			before: containers("{run: b}"),
			after:  containers("{run: a}, {run: b}"),
			want:   []string{"containers added: 1 container (run: a)"},
		},
		"an item dropped in front": {
			before: containers("{run: a}, {run: b}"),
			after:  containers("{run: b}"),
			want:   []string{"containers dropped: 1 container (run: a)"},
		},
		"an item repeated": {
			before: containers("{run: a}"),
			after:  containers("{run: a}, {run: a}"),
			want:   []string{"containers added: 1 container (run: a)"},
		},
		"an item added, and a count changed": {
			before: containers("{}"),
			after:  containers("{count: 2}, {run: a}"),
			want:   []string{"containers count: 1 -> 2", "containers added: 1 container (run: a)"},
		},
		"an item added, and a type changed": {
			before: containers("{}"),
			after:  containers("{type: oci}, {run: a}"),
			want:   []string{"containers type: (none) -> oci", "containers added: 1 container (run: a)"},
		},
		"an item added, and a policy changed": {
			before: containers("{}"),
			after:  containers("{teardown: b}, {run: a}"),
			want:   []string{"containers teardown: (none) -> b", "containers added: 1 container (run: a)"},
		},
	})
}
