package jobs_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/parts"
)

func TestNoLostTerraformStateWhenTheExecutorIsKilled(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		f := newFixture(t, engine, "--no-executor")
		lab := f.startExecutor("lab")
		f.addStack("a", chainModule("echo first", "", gateScript))
		id := f.startApply("a")
		f.awaitGate()
		f.awaitTwoOfThree(id)

		// The executor's guard stops the engine, and then ends too.
		lab.kill()
		poller.NoError(t, f.checkNoProcesses)
		f.requireNextJobWaitsBehind(id)

		f.startExecutor("lab")
		job := f.awaitJob(id, "failed")
		require.Contains(t, job.Error, "its executor died")
		log := f.croft("job", "logs", id)
		require.Equal(t, 1, strings.Count(log, "terraform_data.r1: first\n"))
		f.requireChainResumes()
		poller.True(t, "no directory is left", func() bool { return len(f.jobDirs("lab")) == 0 })
	})
}

func TestNoLostTerraformStateWhenTheExecutorAndItsGuardAreKilled(t *testing.T) {
	f := newFixture(t, "tofu", "--no-executor")
	lab := f.startExecutor("lab")
	id := f.startGatedApply()

	killed := f.killProcesses("executor guard")
	require.Equal(t, 1, killed)
	lab.kill()

	f.startExecutor("lab")
	f.awaitJob(id, "failed")
	f.requireChainResumes()
}

func TestNoLostTerraformStateWhenTheControllerIsKilledWithItsExecutor(t *testing.T) {
	f := newFixture(t, "tofu")
	id := f.startGatedApply()

	f.killController()
	f.up()
	f.awaitJob(id, "failed")
	f.requireChainResumes()
}

func TestNoLostTerraformStateWhenTheControllerIsStopped(t *testing.T) {
	f := newFixture(t, "terraform")
	id := f.startGatedApply()

	f.croft("down")
	require.Empty(t, f.jobDirs("home/controller/executor"))

	f.up()
	job := f.awaitJob(id, "canceled")
	require.Contains(t, job.Error, "its executor was stopped")
	f.requireChainResumes()
}

func TestNoLostTerraformStateWhenTheControllerIsAwayAsTheJobEnds(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		f := newFixture(t, engine, "--no-executor")
		f.startExecutor("lab")
		f.addStack("a", chainModule("seq -f 'line %g' 1 50; "+gateScript+"; seq -f 'line %g' 51 3000", ""))
		id := f.startApply("a")

		followedFile, err := os.Create(f.path("followed"))
		require.NoError(t, err)
		defer func() { _ = followedFile.Close() }()
		follower := f.command("job", "logs", id, "--follow")
		follower.Stdout = followedFile
		require.NoError(t, follower.Start())
		poller.True(t, "the follower has line 50", func() bool {
			return strings.Contains(f.read("followed"), ": line 50\n")
		})

		f.killController()
		f.openGate()
		poller.True(t, "the job has ended", func() bool {
			return len(f.glob("lab/jobs/*/result.json")) == 1
		})
		f.up("--no-executor")
		f.awaitJob(id, "succeeded")

		// The follower has every line once, and in order.
		require.NoError(t, follower.Wait())
		followed := f.read("followed")
		require.Equal(t, f.croft("job", "logs", id), followed)
		var wantNumbers []string
		for n := range 3000 {
			wantNumbers = append(wantNumbers, fmt.Sprintln(n+1))
		}
		require.Equal(t, wantNumbers, lineNumbers(followed))

		require.Len(t, f.resourceAddresses("a"), 2)
		require.Equal(t, 1, f.countStateVersions("a"))
	})
}

// lineNumbers returns the N, with its newline, of each "line N" that a provisioner has printed to a log.
func lineNumbers(log string) []string {
	var numbers []string
	for line := range strings.Lines(log) {
		if _, number, ok := strings.Cut(line, ": line "); ok {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

func TestNoLostTerraformStateWhenAnApplyFails(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		f := newFixture(t, engine)
		f.addStack("a", chainModule("", "", `printf '\033[31mno luck\033[0m\n'; test -e go`))

		const failure = `(?m)^croft: job 2 failed: local-exec provisioner error \(terraform_data.r3, main.tf:\d+\).*no luck$`
		output := f.croftExits(1, failure, "stack", "apply", "a", "--yes")
		output += f.croft("job", "logs", "2", "--format=json")
		requireContainsNone(t, output, "\x1b", `\u001b`)

		require.Equal(t, "failed", f.showStack("a").Status)
		f.croftExits(1, "job 2 failed", "job", "wait", "2")
		f.requireChainResumes()
	})
}

func TestNoLostTerraformStateWhenTheDiskFillsUp(t *testing.T) {
	parts.Need(t, "root")
	f := newFixture(t, "tofu", "--no-executor")

	// The executor's work directory is a small file system of its own.
	workDir := f.path("lab")
	require.NoError(t, os.Mkdir(workDir, 0o700))
	mount := exec.Command("mount", "-t", "tmpfs", "-o", "size=32m", "none", workDir)
	if output, err := mount.CombinedOutput(); err != nil {
		parts.Lacking(t, t.Name(), string(output))
	}
	t.Cleanup(func() {
		unmount := exec.Command("umount", "--lazy", workDir)
		require.NoError(t, unmount.Run())
	})
	f.startExecutor("lab")

	f.addStack("a", chainModule("", "", "test -e go || { cat /dev/zero >lab/filler; sleep 600; }"))
	f.croftExits(1, "job 2 failed: the disk .* is full", "stack", "apply", "a", "--yes")

	require.NoError(t, os.Truncate(f.path("lab/filler"), 20<<20))
	f.croftExits(1, "job 3 failed: the disk .* is full", "stack", "apply", "a", "--yes")

	require.NoError(t, os.Remove(f.path("lab/filler")))
	f.requireChainResumes()
}

func TestNoLostTerraformStateWhenTheEngineCannotWriteIt(t *testing.T) {
	// This script replaces the engine's state file with a torn one. The engine's own writes then go nowhere.
	const tearState = "cd - >/dev/null; rm ../terraform.tfstate; echo '{' >../terraform.tfstate; "
	f := newFixture(t, "terraform", "--no-executor")
	f.startExecutor("lab")

	// An engine that cannot save its state leaves it in errored.tfstate, which is delivered instead.
	f.write("errored", `{"version": 4, "lineage": "rescued", "serial": 7}`)
	f.addStack("a", chainModule(tearState+"cp $TEST_DIR/errored errored.tfstate; kill -KILL $PPID"))
	f.croftExits(1, "signal: killed", "stack", "apply", "a", "--yes")
	require.Equal(t, f.read("errored"), f.croft("stack", "state", "pull", "a"))

	// Without that file, the stack is locked and the job's directory is kept.
	f.addStack("b", chainModule(tearState+"kill -KILL $PPID"))
	f.croftExits(1, "is lost: cannot deliver its state: .* is kept in "+f.path("lab/jobs"), "stack", "apply", "b", "--yes")
	require.Equal(t, "locked", f.showStack("b").Status)
	poller.True(t, "only the lost job's directory is left", func() bool { return len(f.jobDirs("lab")) == 1 })
}
