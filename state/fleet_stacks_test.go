package state_test

import (
	"strings"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/state"
)

// withSources parses a fleet in which each source has the name of its directory as its content.
func withSources(t *testing.T, file string) fleet.Fleet {
	declared := parseFleet(t, file)
	for _, wanted := range declared.Stacks {
		wanted.Source.Digest = wanted.Dir
		wanted.Source.Archive = []byte(wanted.Dir)
		wanted.Source.Module.Parameters = []template.Parameter{{Name: "size"}, {Name: "pin", Sensitive: true}}
	}
	return declared
}

func (f *stackFixture) applyStacks(file string, options state.ApplyOptions) string {
	f.t.Helper()
	applied, err := f.st.Apply(f.t.Context(), withSources(f.t, file), options)
	require.NoError(f.t, err)
	var details []string
	for _, change := range applied.Changes {
		details = append(details, change.Details...)
	}
	return strings.Join(details, "\n")
}

func TestAnUnchangedFileNeedsNoArchiveAndWritesNothing(t *testing.T) {
	f := newStackFixture(t, sizeModule)
	const file = "stacks: {a: {source: one, vars: {size: 1}, env: {A: b}, approvals: 1}, b: {source: one, vars-from: {size: a.id}}}"
	f.applyStacks(file, state.ApplyOptions{})
	before := dumpDatabase(t, f.location)
	require.Len(t, before["archives"], 2, "that of the template, and one for both stacks")

	withoutArchives := func(file string) state.Applied {
		declared := withSources(t, file)
		for _, wanted := range declared.Stacks {
			wanted.Source.Archive = nil
		}
		applied, err := f.st.Apply(f.as("ci", access.Operator), declared, state.ApplyOptions{})
		require.NoError(t, err)
		return applied
	}

	assert.Equal(t, state.Applied{Committed: true}, withoutArchives(file))
	assert.Equal(t, state.Applied{MissingArchives: []string{"two"}}, withoutArchives(strings.Replace(file, "one", "two", 1)))
	assert.Equal(t, before, dumpDatabase(t, f.location))
}

func TestTheDiffOfAStackShowsNoSensitiveValue(t *testing.T) {
	f := newStackFixture(t, sizeModule)

	added := f.applyStacks("stacks: {a: {source: one, vars: {size: 1, pin: x1}, env: {A: y1}}}", state.ApplyOptions{})
	changed := f.applyStacks("stacks: {a: {source: two, vars: {pin: x2}, env: {A: y2}, protect: true}}", state.ApplyOptions{})

	assert.Equal(t, "from default/a@1\nvar.pin: (none) -> (sensitive)\nvar.size: (none) -> 1\nenv.A: (none) -> (sensitive)", added)
	assert.Equal(t, "template: default/a@1 -> default/a@2\nvar.pin: (sensitive) -> (sensitive)\nvar.size: 1 -> (none)\n"+
		"env.A: (sensitive) -> (sensitive)\nprotect: false -> true", changed)
}

func TestAStackKeepsOnlyTheVersionsThatItCanStillRun(t *testing.T) {
	f := newStackFixture(t, sizeModule)
	push := func(content string) {
		f.applyStacks("stacks: {a: {source: "+content+", vars: {size: 1, pin: 1}}}", state.ApplyOptions{})
	}
	push("applied")
	f.on("a").runApply(stateWithNoResource(1))
	push("planned")
	f.on("a").queue(job.Plan)
	push("passed")
	push("present")

	assert.Len(t, dumpDatabase(t, f.location)["archives"], 4)
	assert.Equal(t, "planned", string(f.claim().Source.Archive))
	push("applied")
	assert.False(t, f.on("a").stackDetail().Outdated)

	f.applyStacks("stacks: {}", state.ApplyOptions{Prune: true})
	assert.Len(t, dumpDatabase(t, f.location)["archives"], 1)
}

func TestPruneRemovesOnlyAnEmptyStackThatAFileHasDeclared(t *testing.T) {
	f := newStackFixture(t, sizeModule)
	f.applyStacks("stacks: {a: {source: one, vars: {size: 1, pin: 1}}, b: {source: one, vars-from: {size: a.id}}}", state.ApplyOptions{})
	a := f.on("a")
	a.runApply(stateWithResource(1))

	_, err := f.st.Apply(t.Context(), parseFleet(t, "stacks: {}"), state.ApplyOptions{Prune: true, Destroy: true})
	assert.ErrorContains(t, err, "stack a still has 1 resource")

	a.endApply(a.queueAndClaim(job.Destroy), stateWithNoResource(2))
	f.applyStacks("stacks: {}", state.ApplyOptions{Prune: true})
	left, err := f.model.Stacks(t.Context())
	require.NoError(t, err)
	require.Len(t, left, 1)
	assert.Equal(t, "s", left[0].Name)
}

func TestAFileIsRefusedWhileAJobWaitsThatWouldUndoIt(t *testing.T) {
	f := newStackFixture(t, sizeModule)
	f.applyStacks("stacks: {a: {source: one, vars: {size: 1, pin: 1}}}", state.ApplyOptions{})
	a := f.on("a")
	a.queue(job.Apply)
	a.queue(job.Apply)
	f.applyStacks("stacks: {a: {source: one, vars: {size: 2, pin: 1}}}", state.ApplyOptions{})

	_, err := a.stack.Queue(t.Context(), "", state.NewJob{Kind: job.Apply, Edit: sizeEdit("3")})
	require.NoError(t, err)
	_, err = f.st.Apply(t.Context(), withSources(t, "stacks: {a: {source: one, vars: {size: 4, pin: 1}}}"), state.ApplyOptions{})

	assert.ErrorContains(t, err, "waits to give stack a other settings")
}

func TestAnOperatorsFileCannotDropApprovals(t *testing.T) {
	f := newStackFixture(t, sizeModule)
	f.applyStacks("stacks: {a: {source: one, approvals: 1}}", state.ApplyOptions{})

	_, err := f.st.Apply(f.as("ci", access.Operator), withSources(t, "stacks: {a: {source: one}}"), state.ApplyOptions{})

	assert.ErrorIs(t, err, errors.Forbidden)
}
