package jobs_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// newFixtureWithLostJob kills the executor "lab" in the middle of an apply of the stack "a". It
// returns once the controller has given up that job, and has locked the stack.
func newFixtureWithLostJob(t *testing.T) (f *fixture, jobID string) {
	f = newFixture(t, "tofu", "--no-executor")
	f.croft("model", "config", "job-lost-timeout=1s")
	lab := f.startExecutor("lab")
	jobID = f.startGatedApply()
	f.awaitTwoOfThree(jobID)

	lab.kill()
	f.awaitJob(jobID, "lost")
	require.Equal(t, "locked", f.showStack("a").Status)
	f.croftExits(1, "locked: job "+jobID+" is lost", "stack", "apply", "a", "--yes")
	return f, jobID
}

func TestNoLostTerraformStateWhenALostJobIsDeliveredLate(t *testing.T) {
	f, id := newFixtureWithLostJob(t)

	// An executor whose token is revoked cannot connect, but can still deliver the job that it had.
	f.croft("token", "revoke", "lab")
	f.startExecutor("lab")
	poller.True(t, "the stack is unlocked", func() bool { return f.showStack("a").Status == "failed" })
	job := f.awaitJob(id, "lost")
	require.Contains(t, job.Error, "came back with its state")
	list := croftJSON[struct{ Executors []struct{} }](f, "executor", "list")
	require.Empty(t, list.Executors)

	f.startExecutor("other")
	f.requireChainResumes()
}

func TestNoLostTerraformStateWhenTheStackHasMovedOn(t *testing.T) {
	f, id := newFixtureWithLostJob(t)
	f.croft("stack", "unlock", "a")

	// The gate opens only once the lost job's engine has stopped, so that only the next job passes it.
	poller.NoError(t, f.checkNoProcesses)
	f.openGate()
	f.startExecutor("other")
	f.croft("stack", "apply", "a", "--yes")
	currentState := f.croft("stack", "state", "pull", "a")

	// The state that arrives late is kept beside the current one.
	f.startExecutor("lab")
	poller.True(t, "the job is delivered", func() bool {
		return strings.Contains(f.showJob(id).Error, "side version 2")
	})
	require.Equal(t, currentState, f.croft("stack", "state", "pull", "a"))

	stack := f.showStack("a")
	sideState := f.croft("stack", "state", "pull", "a", "--version=2")
	require.Len(t, stack.Resources, 3)
	require.Len(t, stack.Unrecorded, 3)
	for _, resource := range stack.Unrecorded {
		require.Contains(t, sideState, resource.ID)
	}
}
