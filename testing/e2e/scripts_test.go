package e2e_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/croftworks/croft/testing/parts"
	"github.com/croftworks/croft/testing/wait"
)

// waitTimeout is how long a test waits for a condition.
const waitTimeout = time.Minute

var (
	// commandPoller repeats the checks that run a command.
	commandPoller = wait.Poller{Timeout: waitTimeout, Interval: 100 * time.Millisecond}

	// processPoller waits for processes to end.
	processPoller = wait.Poller{Timeout: waitTimeout, Interval: 10 * time.Millisecond}
)

// scriptCommands are the commands that a script has besides those of testscript.
var scriptCommands = map[string]func(ts *testscript.TestScript, negated bool, args []string){
	// These run croft or a shell.
	"croft":  cmdCroft,
	"exits":  cmdExits,
	"sh":     cmdSh,
	"until":  cmdUntil,
	"inside": cmdInside,
	"follow": cmdFollow,

	// These check what croft reports.
	"query":      cmdQuery,
	"eventually": cmdEventually,

	// These end processes, and check what is left.
	"signal":   cmdSignal,
	"reboot":   cmdReboot,
	"spotless": cmdSpotless,

	// These provide what a script runs against.
	"need":     cmdNeed,
	"island":   cmdIsland,
	"engines":  cmdEngines,
	"postgres": cmdPostgres,
	"images":   cmdImages,
	"archive":  cmdArchive,
	"gitea":    cmdGitea,
	"moto":     cmdMoto,
	"boot":     cmdBoot,

	// These build other binaries and packages.
	"dist":      cmdDist,
	"toolchain": cmdToolchain,
	"release":   cmdRelease,
	"variant":   cmdVariant,
}

func TestScripts(t *testing.T) {
	params := scriptParams(t, parts.Path())
	params.Dir = "testdata"
	testscript.Run(t, params)
}

// The scripts that are about the type oci run a second time, on a newer runc than the system's.
func TestOnNewRunc(t *testing.T) {
	params := scriptParams(t, parts.NewRunc(t)+":"+parts.Path())
	for _, name := range []string{
		"doctor", "isolation", "main-job", "oci-images", "oci-limits", "oci-nesting", "oci-private", "rootless", "rootless-private",
	} {
		params.Files = append(params.Files, filepath.Join("testdata", name+".txtar"))
	}
	testscript.Run(t, params)
}

// scriptParams builds croft, and returns the parameters for scripts that find other programs on
// searchPath. The caller chooses the scripts.
func scriptParams(t *testing.T, searchPath string) testscript.Params {
	parts.Need(t, "jq")
	croftPath := parts.Croft(t)
	return testscript.Params{
		WorkdirRoot: parts.SharedDir(t),
		Cmds:        scriptCommands,
		Setup: func(env *testscript.Env) error {
			setUpScript(env, croftPath, searchPath)
			return nil
		},
	}
}

// setUpScript gives a script its variables, and arranges that none of its processes outlives it.
func setUpScript(env *testscript.Env, croftPath, searchPath string) {
	h := home{dir: filepath.Join(env.WorkDir, "home"), croftPath: croftPath}
	env.Setenv("CROFT_HOME", h.dir)
	env.Setenv("PATH", filepath.Dir(croftPath)+":"+parts.Script("")+":"+searchPath)
	env.Setenv("CROFT", croftPath)
	env.Setenv("EXAMPLES", filepath.Join(parts.Root(), "examples"))

	t := env.T()
	env.Values[testKey{}] = t
	env.Values[giteaKey{}] = &scriptGitea{}

	// Deferred functions run in reverse order, so the home is destroyed first. The script's
	// directory may also hold other homes, and the machines of plugins.
	env.Defer(func() { killProcessesIn(t, env.WorkDir) })
	env.Defer(func() { h.cleanUp(t) })
}

// testKey is the key under which a script's values hold its test.
type testKey struct{}

// testOf returns the test that runs a script.
func testOf(ts *testscript.TestScript) testscript.T {
	return ts.Value(testKey{}).(testscript.T)
}
