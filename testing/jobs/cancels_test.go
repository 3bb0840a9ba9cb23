package jobs_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// freezeEngineScript is a script for chainModule. It leaves a process in the background, and stops
// the engine, which then cannot answer a signal. After that it creates the file "reached".
const freezeEngineScript = "(sleep 600 &); sleep 0.3; kill -STOP $PPID; touch reached; sleep 600"

func TestNoLostTerraformStateWhenAJobIsCanceled(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		f := newFixture(t, engine)
		id := f.startGatedApply()
		f.requireNextJobWaitsBehind(id)
		f.croftExits(1, "busy", "stack", "set", "a", "--env", "A=b")
		f.croftExits(4, "still running", "job", "wait", id, "--timeout=0s")

		// A second cancel must not interrupt the engine again, which would abort it.
		f.croft("job", "cancel", id)
		f.croft("job", "cancel", id)
		f.awaitJob(id, "canceled")
		f.requireChainResumes()
	})
}

func TestAnEngineThatIgnoresACancelIsKilledAfterTheExitTimeout(t *testing.T) {
	f := newFixture(t, "terraform", "--executor-exit-timeout=1s")
	f.addStack("a", chainModule(freezeEngineScript))
	id := f.startApply("a")
	f.awaitFile("reached")

	f.croft("job", "cancel", id)
	job := f.awaitJob(id, "canceled")
	require.Contains(t, job.Error, "had to be killed")
	f.awaitNoEngine()
}

func TestNoLostTerraformStateGoesUnnamedWhenTheEngineIsKilled(t *testing.T) {
	f := newFixture(t, "tofu", "--executor-exit-timeout=1h")
	f.addStack("a", chainModule("", "", freezeEngineScript))
	id := f.startApply("a")
	f.awaitFile("reached")
	f.croft("job", "cancel", id)
	f.croft("job", "cancel", id, "--force")
	f.awaitJob(id, "canceled")
	f.awaitNoEngine()

	// The stack names the two resources that its state lacks, and shows how to import them.
	stack := f.showStack("a")
	require.Len(t, stack.Unrecorded, 2)
	r1 := stack.Unrecorded[0]
	importBlock := fmt.Sprintf("import {\n  to = terraform_data.r1\n  id = %q\n}\n", r1.ID)
	require.Regexp(t, importBlock, f.croft("stack", "show", "a"))
	f.croftExits(1, "2 unrecorded resources", "stack", "remove", "a")
	f.croftExits(1, "but not 2 unrecorded resources", "stack", "destroy", "a", "--yes")

	// One is imported.
	f.write("a/main.tf", `resource "terraform_data" "r1" {}`+"\n"+importBlock)
	f.croft("template", "push", "a", "a")
	output := f.croft("stack", "apply", "a", "--yes", "--template", "a")
	require.Contains(t, output, "the state lacks 2 resources")
	stack = f.showStack("a")
	require.Equal(t, []resourceView{r1}, stack.Resources)
	require.Len(t, stack.Unrecorded, 1)

	// The other is forgotten.
	f.croft("stack", "forget", "a", "terraform_data.r2")
	require.Empty(t, f.showStack("a").Unrecorded)
}

func TestACancelReachesAJobWhoseExecutorsTokenIsRevoked(t *testing.T) {
	const unrelatedFile = "lab/jobs/mine/terraform.tfstate"
	f := newFixture(t, "tofu", "--no-executor")
	f.write(unrelatedFile, "not the executor's")
	f.startExecutor("lab")
	id := f.startGatedApply()

	f.croft("token", "revoke", "lab")
	poller.True(t, "the executor's stream has ended", func() bool {
		return strings.Contains(f.showJob(id).Message, "not connected")
	})
	f.croft("job", "cancel", id)
	f.awaitJob(id, "canceled")
	require.True(t, f.exists(unrelatedFile), "the executor has removed a file that is not its own")

	f.startExecutor("other")
	f.requireChainResumes()
}
