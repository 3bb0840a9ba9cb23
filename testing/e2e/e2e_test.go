// Package e2e_test runs the real binary, on real runc and real processes.
package e2e_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/croftworks/croft/internal/lockfile"
	"github.com/croftworks/croft/testing/parts"
)

const patience = time.Minute

func TestScripts(t *testing.T) {
	testscript.Run(t, scriptParams(t, parts.Path()))
}

// The scripts that are about the type oci run a second time, on a newer runc than the system's.
func TestOnNewRunc(t *testing.T) {
	params := scriptParams(t, parts.NewRunc(t)+":"+parts.Path())
	params.Dir = ""
	for _, name := range []string{"doctor", "isolation", "main-job", "oci-bridge", "oci-images", "oci-nesting", "rootless"} {
		params.Files = append(params.Files, filepath.Join("testdata", name+".txtar"))
	}
	testscript.Run(t, params)
}

// scriptParams runs every script, with the programs of a PATH.
func scriptParams(t *testing.T, path string) testscript.Params {
	parts.Need(t, "jq")
	croft := parts.Croft(t)
	return testscript.Params{
		Dir: "testdata", WorkdirRoot: parts.SharedDir(t),
		Setup: func(env *testscript.Env) error {
			h := home{dir: filepath.Join(env.WorkDir, "home"), croft: croft}
			env.Setenv("CROFT_HOME", h.dir)
			env.Setenv("PATH", filepath.Dir(croft)+":"+parts.Script("")+":"+path)
			env.Setenv("CROFT", croft)
			env.Setenv("EXAMPLES", filepath.Join(parts.Root(), "examples"))
			env.Values[testKey{}] = env.T()
			env.Defer(home{dir: env.WorkDir}.reboot) // for other homes, and the machines of plugins
			env.Defer(h.cleanUp)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"need": need, "croft": runCroft, "exits": exits, "query": query, "eventually": eventually,
			"signal": signal, "reboot": reboot, "inside": inside, "spotless": spotless, "moto": moto, "boot": boot,
			"island": island, "sh": shell, "until": until, "images": images, "engines": engines, "postgres": postgres,
			"dist": dist, "embedder": embedder, "release": release, "variant": variant, "follow": follow,
		},
	}
}

// A home is a CROFT_HOME, seen from outside.
type home struct{ dir, croft string }

func homeOf(ts *testscript.TestScript) home { return home{dir: ts.Getenv("CROFT_HOME")} }

func (h home) run(args ...string) (string, error) {
	command := exec.Command(h.croft, args...)
	command.Env = append(os.Environ(), "CROFT_HOME="+h.dir)
	var stderr bytes.Buffer
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		return stderr.String(), err
	}
	return string(out), nil
}

// cleanUp leaves nothing of a test that failed half way.
func (h home) cleanUp() {
	if _, err := h.run("down", "--destroy", "--force", "--yes", "--timeout=20s"); err != nil {
		h.reboot()
	}
}

// files returns the files of a name, anywhere in the home.
func (h home) files(name string) []string {
	var found []string
	_ = filepath.WalkDir(h.dir, func(path string, _ os.DirEntry, _ error) error {
		if matched, _ := filepath.Match(name, filepath.Base(path)); matched {
			found = append(found, path)
		}
		return nil
	})
	return found
}

// reboot kills every process of the home, and leaves its files.
func (h home) reboot() {
	for alive := true; alive; time.Sleep(10 * time.Millisecond) {
		alive = false
		for _, lock := range slices.Concat(h.files("lock"), h.files("supervisor.lock"), h.files("agent.lock"), h.files("setup.lock"), h.files("run.lock")) {
			if pid, _ := lockfile.Holder(lock); pid != 0 {
				alive = true
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
	}
	// The scripts of a process machine are known by where they run.
	dirs, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, dir := range dirs {
		if target, _ := os.Readlink(dir); strings.HasPrefix(target, h.dir+"/") {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(dir)))
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
}

// pid returns the process of the controller, or of a machine's agent or supervisor.
func (h home) pid(role, id string) int {
	lock := filepath.Join(h.dir, "controller", "lock")
	if role != "controller" {
		lock = ""
		for _, path := range h.files("agent.json") {
			if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(`"machine":"`+id+`"`)) {
				lock = filepath.Join(filepath.Dir(path), role+".lock")
			}
		}
	}
	pid, _ := lockfile.Holder(lock)
	return pid
}

// traces returns what is left on the host of instances or of a home.
func traces(marks ...string) []string {
	var found []string
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		for _, file := range []string{"cmdline", "cgroup", "mountinfo"} {
			data, _ := os.ReadFile(filepath.Join(process, file))
			stat, _ := os.ReadFile(filepath.Join(process, "stat"))
			ended := len(stat) == 0 || bytes.Contains(stat, []byte(") Z "))
			if !ended && slices.ContainsFunc(marks, func(mark string) bool { return bytes.Contains(data, []byte(mark)) }) {
				found = append(found, filepath.Join(process, file))
			}
		}
	}
	for _, mark := range marks {
		for _, pattern := range []string{"/run/croft-oci/", "/sys/fs/cgroup/", "/sys/fs/cgroup/*/"} {
			paths, _ := filepath.Glob(pattern + mark)
			found = append(found, paths...)
		}
	}
	return found
}

// need PART... skips the script unless it can have the parts.
func need(ts *testscript.TestScript, _ bool, args []string) {
	for _, part := range args {
		if err := parts.Check(part); err != nil {
			parts.Lacking(ts.Value(testKey{}).(parts.Skipper), "e2e/"+ts.Name(), err.Error())
		}
	}
}

type testKey struct{}

// execAs runs a program through the command in $AS, if there is one.
func execAs(ts *testscript.TestScript, program string, args ...string) error {
	command := slices.Concat(strings.Fields(ts.Getenv("AS")), []string{program}, args)
	return ts.Exec(command[0], command[1:]...)
}

func execCroft(ts *testscript.TestScript, args []string) error { return execAs(ts, "croft", args...) }

// croft ARG... runs croft, through the command in $AS if there is one.
func runCroft(ts *testscript.TestScript, negated bool, args []string) {
	if negated {
		ts.Fatalf("say which code it should exit with: exits N ARG...")
	}
	ts.Check(execCroft(ts, args))
}

// exits N ARG... runs croft, which must exit with N.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	if err := execCroft(ts, args[1:]); err == nil || err.Error() != "exit status "+args[0] {
		ts.Fatalf("it ended with %v, not %s", err, args[0])
	}
}

func ask(ts *testscript.TestScript, filter string, args []string) string {
	if len(args) == 0 {
		args = []string{"status"}
	}
	if err := execCroft(ts, append(slices.Clone(args), "--format=json")); err != nil {
		return err.Error()
	}
	jq := exec.Command("jq", "-cr", filter)
	jq.Stdin = strings.NewReader(ts.ReadFile("stdout"))
	out, _ := jq.CombinedOutput()
	return strings.TrimSpace(string(out))
}

// query FILTER WANT [ARG...] passes the JSON of a command, or of status, through jq.
// A WANT of >NAME stores the answer in a variable.
func query(ts *testscript.TestScript, _ bool, args []string) {
	got := ask(ts, args[0], args[2:])
	if name, store := strings.CutPrefix(args[1], ">"); store {
		ts.Setenv(name, got)
	} else if got != args[1] {
		ts.Fatalf("got %s", got)
	}
}

// eventually FILTER WANT [ARG...] is a query that is repeated until it holds.
// eventually -log FILE TEXT waits for text in a file of that name in the home.
func eventually(ts *testscript.TestScript, _ bool, args []string) {
	holds := func() bool { return ask(ts, args[0], args[2:]) == args[1] }
	if args[0] == "-log" {
		holds = func() bool {
			return slices.ContainsFunc(homeOf(ts).files(args[1]), func(path string) bool { return strings.Contains(ts.ReadFile(path), args[2]) })
		}
	}
	await(ts, holds)
}

func await(ts *testscript.TestScript, holds func() bool) {
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("it did not come true")
		}
	}
}

// signal KILL|TERM controller|agent|supervisor [ID] signals a process, and waits for its end.
func signal(ts *testscript.TestScript, _ bool, args []string) {
	h, id := homeOf(ts), strings.Join(args[2:], "")
	pid := h.pid(args[1], id)
	if pid == 0 {
		ts.Fatalf("there is no such process")
	}
	ts.Check(syscall.Kill(pid, map[string]syscall.Signal{"KILL": syscall.SIGKILL, "TERM": syscall.SIGTERM}[args[0]]))
	for deadline := time.Now().Add(patience); h.pid(args[1], id) == pid; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("it did not end")
		}
	}
}

// postgres VARIABLE... starts a server, and gives each variable the URL of an empty database.
func postgres(ts *testscript.TestScript, _ bool, args []string) {
	server, err := parts.StartPostgres()
	ts.Check(err)
	ts.Defer(server.Close)
	for _, name := range args {
		url, err := server.NewDatabase()
		ts.Check(err)
		ts.Setenv(name, url)
	}
}

func reboot(ts *testscript.TestScript, _ bool, _ []string) { homeOf(ts).reboot() }

// inside ID SCRIPT runs a script as the root of an oci machine.
func inside(ts *testscript.TestScript, negated bool, args []string) {
	pid := strconv.Itoa(homeOf(ts).pid("supervisor", args[0]))
	err := ts.Exec("nsenter", "--target", pid, "--user", "--mount", "--pid", "--ipc", "--uts", "--cgroup", "--root", "--wd", "/bin/sh", "-ec", args[1])
	if negated == (err == nil) {
		ts.Fatalf("it ended with %v", err)
	}
}

// spotless ID... checks that nothing is left of the home, or of those instances.
func spotless(ts *testscript.TestScript, _ bool, args []string) {
	h := homeOf(ts)
	if _, err := os.Stat(h.dir); err == nil {
		ts.Fatalf("the home is still there")
	}
	if left := traces(append(strings.Fields(strings.Join(args, " ")), h.dir)...); len(left) > 0 {
		ts.Fatalf("traces are left in %v", left)
	}
}
