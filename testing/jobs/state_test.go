package jobs_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/parts"
)

func (s *site) made(resource string) int { return strings.Count(s.read("made"), resource+"\n") }

// finishes applies a chain that was cut short after r2, which must not be made again.
func (s *site) finishes() {
	const stack = "a"
	s.t.Helper()
	matches(s.t, strings.Join(s.resources(stack), " "), "^terraform_data.r1 terraform_data.r2")
	equal(s.t, len(s.show(stack).Unrecorded), 0)
	s.write("go", "")
	s.croft("stack", "apply", stack, "--yes")
	equal(s.t, []int{s.made("r1"), s.made("r2"), len(s.resources(stack))}, []int{1, 1, 3})
}

func TestNoLostTerraformStateWhenTheExecutorIsKilled(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		s := newSite(t, engine, "--no-executor")
		e := s.executor("lab")
		s.stack("a", chain("echo first", "", gate))
		id := s.detach("a")
		s.await("reached")
		eventually(t, "two of three are done", func() bool { return s.job(id).Percent == 66 })
		e.kill()
		eventually(t, "the guard has stopped the engine", func() bool { return len(s.processes()) == 0 })
		s.fails(1, "busy with job "+id, "stack", "apply", "a", "--yes")

		s.executor("lab")
		matches(t, s.awaitJob(id, "failed").Error, "its executor died")
		equal(t, strings.Count(s.croft("job", "logs", id), "terraform_data.r1: first\n"), 1)
		s.finishes()
		eventually(t, "no directory is left", func() bool { return len(s.jobDirs("lab")) == 0 })
	})
}

func TestNoLostTerraformStateWhenTheExecutorAndItsGuardAreKilled(t *testing.T) {
	s := newSite(t, "tofu", "--no-executor")
	e := s.executor("lab")
	s.stack("a", chain("", "", gate))
	id := s.detach("a")
	s.await("reached")
	guards := 0
	for pid, name := range s.processes() {
		if strings.Contains(name, "executor guard") {
			guards++
			require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
		}
	}
	equal(t, guards, 1)
	e.kill()
	s.executor("lab")
	s.awaitJob(id, "failed")
	s.finishes()
}

func TestNoLostTerraformStateWhenTheControllerIsKilledWithItsExecutor(t *testing.T) {
	s := newSite(t, "tofu")
	s.stack("a", chain("", "", gate))
	id := s.detach("a")
	s.await("reached")
	s.signalController(syscall.SIGKILL)
	s.up()
	s.awaitJob(id, "failed")
	s.finishes()
}

func TestNoLostTerraformStateWhenTheControllerIsStopped(t *testing.T) {
	s := newSite(t, "terraform")
	s.stack("a", chain("", "", gate))
	id := s.detach("a")
	s.await("reached")
	s.croft("down")
	equal(t, len(s.jobDirs("home/controller/executor")), 0)
	s.up()
	matches(t, s.awaitJob(id, "canceled").Error, "its executor was stopped")
	s.finishes()
}

func TestNoLostTerraformStateWhenTheControllerIsAwayAsTheJobEnds(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		s := newSite(t, engine, "--no-executor")
		s.executor("lab")
		s.stack("a", chain("seq -f 'line %g' 1 50; "+gate+"; seq -f 'line %g' 51 3000", ""))
		id := s.detach("a")
		follower := s.command("job", "logs", id, "--follow")
		follower.Stdout, _ = os.Create(s.path("followed"))
		require.NoError(t, follower.Start())
		eventually(t, "the follower has line 50", func() bool { return strings.Contains(s.read("followed"), ": line 50\n") })
		s.signalController(syscall.SIGKILL)
		s.write("go", "")
		eventually(t, "the job has ended", func() bool {
			results, _ := filepath.Glob(s.path("lab/jobs/*/result.json"))
			return len(results) == 1
		})
		s.up("--no-executor")
		s.awaitJob(id, "succeeded")
		require.NoError(t, follower.Wait())
		equal(t, s.read("followed"), s.croft("job", "logs", id))
		var got, want []string
		for line := range strings.Lines(s.read("followed")) {
			if _, number, ok := strings.Cut(line, ": line "); ok {
				got = append(got, number)
			}
		}
		for n := range 3000 {
			want = append(want, fmt.Sprintln(n+1))
		}
		equal(t, got, want)
		equal(t, len(s.resources("a")), 2)
		equal(t, len(ask[struct{ Versions []struct{} }](s, "stack", "state", "list", "a").Versions), 1)
	})
}

func TestNoLostTerraformStateWhenAnApplyFails(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		s := newSite(t, engine)
		s.stack("a", chain("", "", `printf '\033[31mno luck\033[0m\n'; test -e go`))
		said := s.fails(1, `(?m)^croft: job 2 failed: local-exec provisioner error \(terraform_data.r3, main.tf:\d+\).*no luck$`, "stack", "apply", "a", "--yes")
		lacks(t, said+s.croft("job", "logs", "2", "--format=json"), "\x1b", `\u001b`)
		equal(t, s.show("a").Status, "failed")
		s.fails(1, "job 2 failed", "job", "wait", "2")
		s.finishes()
	})
}

func TestNoLostTerraformStateWhenAJobIsCanceled(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		s := newSite(t, engine)
		s.stack("a", chain("", "", gate))
		id := s.detach("a")
		s.await("reached")
		s.fails(1, "stack a is busy with job "+id, "stack", "apply", "a", "--yes")
		s.fails(1, "busy", "stack", "set", "a", "--env", "A=b")
		s.fails(4, "still running", "job", "wait", id, "--timeout=0s")
		s.croft("job", "cancel", id)
		s.croft("job", "cancel", id)
		s.awaitJob(id, "canceled")
		s.finishes()
	})
}

// deaf stops the engine, so that it cannot answer a signal, and leaves it a child.
const deaf = "(sleep 600 &); sleep 0.3; kill -STOP $PPID; touch reached; sleep 600"

func (s *site) awaitNoEngine() {
	s.t.Helper()
	eventually(s.t, "the engine and its children are gone", func() bool {
		for _, name := range s.processes() {
			if !strings.HasPrefix(name, croftPath) {
				return false
			}
		}
		return true
	})
}

func TestAnEngineThatIgnoresACancelIsKilledAfterTheExitTimeout(t *testing.T) {
	s := newSite(t, "terraform", "--executor-exit-timeout=1s")
	s.stack("a", chain(deaf))
	id := s.detach("a")
	s.await("reached")
	s.croft("job", "cancel", id)
	matches(t, s.awaitJob(id, "canceled").Error, "had to be killed")
	s.awaitNoEngine()
}

func TestNoLostTerraformStateGoesUnnamedWhenTheEngineIsKilled(t *testing.T) {
	s := newSite(t, "tofu", "--executor-exit-timeout=1h")
	s.stack("a", chain("", "", deaf))
	id := s.detach("a")
	s.await("reached")
	s.croft("job", "cancel", id)
	s.croft("job", "cancel", id, "--force")
	s.awaitJob(id, "canceled")
	s.awaitNoEngine()

	view := s.show("a")
	equal(t, len(view.Unrecorded), 2)
	lost := view.Unrecorded[0]
	block := fmt.Sprintf("import {\n  to = terraform_data.r1\n  id = %q\n}\n", lost.ID)
	matches(t, s.croft("stack", "show", "a"), block)
	s.fails(1, "2 unrecorded resources", "stack", "remove", "a")
	s.fails(1, "but not 2 unrecorded resources", "stack", "destroy", "a", "--yes")

	s.write("a/main.tf", `resource "terraform_data" "r1" {}`+"\n"+block)
	s.croft("template", "push", "a", "a")
	matches(t, s.croft("stack", "apply", "a", "--yes", "--template", "a"), "the state lacks 2 resources")
	view = s.show("a")
	equal(t, view.Resources, []struct{ Address, ID string }{lost})
	equal(t, len(view.Unrecorded), 1)
	s.croft("stack", "forget", "a", "terraform_data.r2")
	equal(t, len(s.show("a").Unrecorded), 0)
}

func loseJob(t *testing.T) (s *site, id string) {
	s = newSite(t, "tofu", "--no-executor")
	s.croft("model", "config", "job-lost-timeout=1s")
	e := s.executor("lab")
	s.stack("a", chain("", "", gate))
	id = s.detach("a")
	s.await("reached")
	eventually(t, "two of three are done", func() bool { return s.job(id).Percent == 66 })
	e.kill()
	s.awaitJob(id, "lost")
	equal(t, s.show("a").Status, "locked")
	s.fails(1, "locked: job "+id+" is lost", "stack", "apply", "a", "--yes")
	return s, id
}

func TestNoLostTerraformStateWhenALostJobIsDeliveredLate(t *testing.T) {
	s, id := loseJob(t)
	s.croft("token", "revoke", "lab")
	s.executor("lab")
	eventually(t, "the stack is unlocked", func() bool { return s.show("a").Status == "failed" })
	matches(t, s.awaitJob(id, "lost").Error, "came back with its state")
	equal(t, len(ask[struct{ Executors []struct{} }](s, "executor", "list").Executors), 0)
	s.executor("other")
	s.finishes()
}

func TestNoLostTerraformStateWhenTheStackHasMovedOn(t *testing.T) {
	s, id := loseJob(t)
	s.croft("stack", "unlock", "a")
	eventually(t, "the engine has stopped", func() bool { return len(s.processes()) == 0 })
	s.write("go", "")
	s.executor("other")
	s.croft("stack", "apply", "a", "--yes")
	current := s.croft("stack", "state", "pull", "a")

	s.executor("lab")
	eventually(t, "the job is delivered", func() bool { return strings.Contains(s.job(id).Error, "side version 2") })
	equal(t, s.croft("stack", "state", "pull", "a"), current)
	view, side := s.show("a"), s.croft("stack", "state", "pull", "a", "--version=2")
	equal(t, []int{len(view.Resources), len(view.Unrecorded)}, []int{3, 3})
	for _, extra := range view.Unrecorded {
		matches(t, side, extra.ID)
	}
}

func TestNoLostTerraformStateWhenTheDiskFillsUp(t *testing.T) {
	parts.Need(t, "root")
	s := newSite(t, "tofu", "--no-executor")
	require.NoError(t, os.Mkdir(s.path("lab"), 0o700))
	if said, err := exec.Command("mount", "-t", "tmpfs", "-o", "size=32m", "none", s.path("lab")).CombinedOutput(); err != nil {
		parts.Lacking(t, t.Name(), string(said))
	}
	t.Cleanup(func() { require.NoError(t, exec.Command("umount", "--lazy", s.path("lab")).Run()) })
	s.executor("lab")
	s.stack("a", chain("", "", "test -e go || { cat /dev/zero >lab/filler; sleep 600; }"))
	s.fails(1, "job 2 failed: the disk .* is full", "stack", "apply", "a", "--yes")
	require.NoError(t, os.Truncate(s.path("lab/filler"), 20<<20))
	s.fails(1, "job 3 failed: the disk .* is full", "stack", "apply", "a", "--yes")
	require.NoError(t, os.Remove(s.path("lab/filler")))
	s.finishes()
}

func TestNoLostTerraformStateWhenTheEngineCannotWriteIt(t *testing.T) {
	// The engine's own writes go nowhere once its file is replaced.
	const spoil = "cd - >/dev/null; rm ../terraform.tfstate; "
	s := newSite(t, "terraform", "--no-executor")
	s.executor("lab")
	s.write("errored", `{"version": 4, "lineage": "rescued", "serial": 7}`)
	s.stack("a", chain(spoil+"echo '{' >../terraform.tfstate; cp $SITE/errored errored.tfstate; kill -KILL $PPID"))
	s.fails(1, "signal: killed", "stack", "apply", "a", "--yes")
	equal(t, s.croft("stack", "state", "pull", "a"), s.read("errored"))

	s.stack("b", chain(spoil+"echo '{' >../terraform.tfstate; kill -KILL $PPID"))
	s.fails(1, "is lost: cannot deliver its state: .* is kept in "+s.path("lab/jobs"), "stack", "apply", "b", "--yes")
	equal(t, s.show("b").Status, "locked")
	eventually(t, "only its directory is left", func() bool { return len(s.jobDirs("lab")) == 1 })
}

func TestACancelReachesAJobWhoseExecutorsTokenIsRevoked(t *testing.T) {
	s := newSite(t, "tofu", "--no-executor")
	s.write("lab/jobs/mine/terraform.tfstate", "not the executor's")
	s.executor("lab")
	s.stack("a", chain("", "", gate))
	id := s.detach("a")
	s.await("reached")
	s.croft("token", "revoke", "lab")
	eventually(t, "its stream has ended", func() bool { return strings.Contains(s.job(id).Message, "not connected") })
	s.croft("job", "cancel", id)
	s.awaitJob(id, "canceled")
	equal(t, s.has("lab/jobs/mine/terraform.tfstate"), true)
	s.executor("other")
	s.finishes()
}

func TestAnOldStateComesBackOnlyByForceOrRollback(t *testing.T) {
	s := newSite(t, "terraform")
	s.stack("a", `variable "n" { type = number }
resource "terraform_data" "r" { count = var.n }`, "--var", "n=1")
	s.croft("stack", "apply", "a", "--yes")
	s.croft("stack", "apply", "a", "--yes", "--var", "n=3")
	serial := func() int {
		var state struct{ Serial int }
		require.NoError(t, json.Unmarshal([]byte(s.croft("stack", "state", "pull", "a")), &state))
		return state.Serial
	}
	before := serial()
	s.write("old", s.croft("stack", "state", "pull", "a", "--version=1"))
	s.fails(1, "older than the current state.*--force", "stack", "state", "push", "a", "old")
	equal(t, []int{serial(), len(s.resources("a"))}, []int{before, 3})
	s.croft("stack", "state", "push", "a", "old", "--force")
	equal(t, []int{serial(), len(s.resources("a"))}, []int{before + 1, 1})

	lacks(t, s.croft("stack", "state", "rollback", "a", "2"), "terraform_data")
	equal(t, len(s.resources("a")), 3)
	forgotten := s.croft("stack", "state", "rollback", "a", "1")
	matches(t, forgotten, `terraform_data.r\[1\] .*\nterraform_data.r\[2\] `)
	lacks(t, forgotten, "r[0]")
	s.fails(1, "no state of version 9", "stack", "state", "rollback", "a", "9")
	equal(t, s.job(s.queue("apply", "a", "--yes")).Changes.Add, 2)

	s.write("other", `{"version": 4, "serial": 9, "lineage": "other"}`)
	s.fails(1, "another lineage", "stack", "state", "push", "a", "other")
	s.write("torn", s.read("old")[:100])
	s.fails(1, "not a whole state file", "stack", "state", "push", "a", "torn")
	s.fails(1, "no state of version 9", "stack", "state", "pull", "a", "--version=9")
}

func TestAModulesOwnBackendIsNeverLeftByAccident(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		s := newSite(t, engine)
		s.write("a/zzz_override.tf", "terraform {\n  backend \"local\" {\n    path = \"$SITE/elsewhere\"\n  }\n}\n")
		s.write("a/croft_override.tofu", "")
		s.stack("a", "terraform {\n  backend \"http\" {\n    address = \"http://127.0.0.1:1\"\n  }\n}\n"+chain(""))
		s.fails(1, "a backend of its own", "stack", "plan", "a")
		s.fails(1, "--fresh-state", "stack", "apply", "a", "--yes")
		s.croft("stack", "apply", "a", "--yes", "--fresh-state")
		equal(t, []bool{len(s.resources("a")) == 1, s.has("elsewhere")}, []bool{true, false})

		s.stack("b", "terraform {\n  cloud {\n    hostname = \"127.0.0.1:1\"\n    organization = \"none\"\n  }\n}\n"+chain(""))
		s.fails(1, `\(cloud\)`, "stack", "plan", "b")
		s.write("state", s.croft("stack", "state", "pull", "a"))
		s.croft("stack", "state", "push", "b", "state")
		s.croft("stack", "plan", "b", "--exit-code")
	})
}
