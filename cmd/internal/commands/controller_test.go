package commands

// The tests in this file run commands against a real controller in this process. Its model is
// paused, so machines are recorded but never started.

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/cmd/internal/home"
	"github.com/croftworks/croft/testing/testfiles"
)

// TestMain refuses to be run as croft. A command that wrongly started a controller or an agent would
// start this program, which would otherwise run all the tests again.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		fmt.Fprintln(os.Stderr, "croft: a test has started a process, which it must not")
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// runController runs a controller in a new home until the test ends.
func runController(t *testing.T) {
	newHome := useNewHome(t)
	stopped := make(chan result, 1)
	go func() {
		stopped <- runWithInput(t.Context(), nil, "controller run --listen 127.0.0.1:0 --no-executor")
	}()
	t.Cleanup(func() {
		got := <-stopped
		assert.Equal(t, exitOK, got.code, got.stderr)
	})

	// The flags are the last thing that a controller stores when it starts.
	hasStarted := func() bool {
		flags, err := newHome.Flags()
		return err == nil && len(flags) > 0
	}
	require.Eventually(t, hasStarted, time.Minute, 5*time.Millisecond)
	mustRun(t, "model pause")
}

func TestCommandsAgainstAController(t *testing.T) {
	runController(t)

	t.Run("apply changes a model once, and asks before it destroys", testApply)
	t.Run("machines go only after a question", testMachineRemoval)
	t.Run("mistakes that need a login are wrong usage", testWrongUsage)
	t.Run("config is set, shown and reset", testModelConfig)
	t.Run("a credential keeps its values if only its plain keys change", testCredentials)
	t.Run("login switches to a model that the token has", testLogin)
	t.Run("a backup replaces only a backup", testBackup)
	t.Run("up refuses flags that the running controller lacks", testUp)
	t.Run("a job without an executor times out, and can be canceled", testPendingJob)
	t.Run("every list prints as a table and as JSON", testLists)
	t.Run("completion leaves out what is already typed", testCompletion)
}

func testApply(t *testing.T) {
	path := testfiles.Write(t, filepath.Join(t.TempDir(), "fleet.yaml"), "pools: {web: {count: 2}}")

	assert.Equal(t, exitDifference, run(t, "apply --dry-run --exit-code "+path).code)
	assert.Contains(t, mustRun(t, "apply "+path).stdout, "+ pool web")
	assert.Equal(t, "Nothing differs.\n", mustRun(t, "apply --exit-code "+path).stdout)

	assert.Contains(t, mustRun(t, "pool scale web 3").stderr, "Pool web goes from 2 to 3 machines.\nIts model is paused")
	assertFails(t, "pool scale web 1", exitFailure, "this would remove 2 machines of pool web: 1, 2;")
	assertFails(t, "pool roll web", exitFailure, "this would replace 3 machines of pool web;")
	assertFails(t, "pool remove web", exitFailure, "this would remove pool web and its 3 machines;")
	assertFails(t, "pool remove webs", exitFailure, `there is no pool "webs"; did you mean "web"?`)
	mustRun(t, "pool remove web --yes --wait")
	assert.JSONEq(t, `{"pools": []}`, mustRun(t, "pool list --format json").stdout)
}

func testMachineRemoval(t *testing.T) {
	mustRun(t, "model add paused")
	mustRun(t, "model pause -m paused")
	assert.Equal(t, "Added 2 machines: 0, 1\n", mustRun(t, "machine add -n 2 -m paused").stdout)
	assertFails(t, "wait 0 --timeout 0s -m paused", exitTimedOut, "timed out after 0s")
	assert.Contains(t, mustRun(t, "machine show 1 -m paused").stdout, "pending")

	assert.Equal(t, "Would remove machine 0\n", mustRun(t, "machine remove 0 --dry-run --wait -m paused").stdout)
	assertFails(t, "machine remove 0 -m paused", exitFailure, "this would remove machine 0, and destroy 0 instances;")
	assert.Equal(t, "No machine matches.\n", mustRun(t, "machine remove --status down -m paused").stderr)

	agreed := runWithInput(t.Context(), typedInput(t, "y\n"), "machine remove 0 --wait -m paused")
	assert.Equal(t, exitOK, agreed.code, agreed.stderr)
	assert.Equal(t, "Removing machine 0\n", agreed.stdout)

	assertFails(t, "model remove paused", exitFailure, "this would remove model paused and its 1 machine;")
	agreed = runWithInput(t.Context(), typedInput(t, "y\n"), "model remove paused --wait")
	assert.Equal(t, exitOK, agreed.code, agreed.stderr)
	assert.NotContains(t, mustRun(t, "model list --format json").stdout, `"name": "paused"`)
}

func testWrongUsage(t *testing.T) {
	for commandLine, want := range map[string]string{
		"machine add -n 0":               "cannot add 0 machines",
		"machine remove":                 "name the machines to remove",
		"machine remove 0 --status down": "name the machines to remove",
		"machine retry 0 --all":          "name the machines to retry",
		"machine upgrade":                "name the machines to upgrade",
		"machine logs 0 --source stup":   `did you mean "setup"?`,
		"machine list --status runninf":  `did you mean "running"?`,
		"status --watch --all-models":    "--watch follows one model",
		"status --pool web --all-models": "--pool and --status are for one model",

		"exec web --parallel 0 -- true":            "--parallel is at least 1",
		"cloud set local":                          "give a KEY=VALUE or --credential",
		"token create x --role viewer --models=":   "a model's name is empty",
		"token create x --role viewer --model=":    "a model's name is empty",
		"token create x --role viewer --expires x": "--expires takes a duration",
		"template push net . --workdir ../up":      "is not a path inside",
		"stack plan lab --exit-code --detach":      "need the plan",
		"stack apply lab --plan 1 --var a=1":       "a saved plan is applied as it is",
		"stack apply lab --plan 1 --target vm.a":   "a saved plan is applied as it is",
		"stack state rollback lab 0":               `"0" is not a version`,
		"stack sandbox on":                         "name the stacks",
	} {
		assertFails(t, commandLine, exitUsage, want)
	}
}

func testModelConfig(t *testing.T) {
	mustRun(t, "model config provisioner-harvest-mode=none")
	assert.Equal(t, "none\n", mustRun(t, "model config provisioner-harvest-mode").stdout)

	mustRun(t, "model config --reset provisioner-harvest-mode")
	assert.Equal(t, "destroyed\n", mustRun(t, "model config provisioner-harvest-mode").stdout)
}

func testCredentials(t *testing.T) {
	dir := t.TempDir()
	pairs := testfiles.Write(t, filepath.Join(dir, "lab.env"), "STAGE=production\n")
	key := testfiles.Write(t, filepath.Join(dir, "key"), "a whole file")

	assert.Equal(t, exitFailure, run(t, "credential set lab").code, "a credential needs values")
	assertFails(t, "credential set lab --file "+pairs+" --from-file STAGE="+key, exitFailure, "key STAGE is given twice")
	assert.Equal(t, "Credential lab has 2 keys.\n",
		mustRun(t, "credential set lab --file "+pairs+" --from-file KEY="+key).stderr)
	assert.Contains(t, mustRun(t, "credential set lab --plain STAGE").stderr, "keeps those that it has")

	mustRun(t, "credential grant lab default")
	assert.Regexp(t, `lab +KEY, STAGE +default +STAGE\n`, mustRun(t, "credential list").stdout)
	mustRun(t, "credential set lab --plain= --grant=")
	assert.Regexp(t, `lab +KEY, STAGE +- +-\n`, mustRun(t, "credential list").stdout)
	mustRun(t, "credential remove lab")
}

func testLogin(t *testing.T) {
	created := mustRun(t, "token create ada --role viewer --models later --expires 1d")
	assert.Contains(t, created.stderr, `Warning: there is no model "later" yet`)
	useNewHome(t)

	login := runWithInput(t.Context(), pipedInput(t, created.stdout), "login")

	require.Equal(t, exitOK, login.code, login.stderr)
	assert.Contains(t, login.stderr, "It is limited to later; switched to model later.")
	assert.Regexp(t, `Token +ada\n`, mustRun(t, "whoami").stdout)
	assertFails(t, "up --listen 127.0.0.1:0", exitFailure, "this home is logged in to another controller")
	assert.Equal(t, "Logged out.\n", mustRun(t, "logout").stderr)
	assert.Contains(t, mustRun(t, "logout").stderr, "not logged in")
}

func testBackup(t *testing.T) {
	dir := t.TempDir()
	backup := testfiles.Write(t, filepath.Join(dir, "empty"), "")
	mustRun(t, "controller backup "+backup)
	mustRun(t, "controller backup "+backup)

	notes := testfiles.Write(t, filepath.Join(dir, "notes"), "mine")
	assertFails(t, "controller backup "+notes, exitFailure, "it exists, and is no backup")
	assertFails(t, "controller backup "+dir, exitFailure, "it is not a file")
	assert.Equal(t, "mine", testfiles.Read(t, notes))

	restored := useNewHome(t)
	mustRun(t, "controller restore "+backup)
	assert.True(t, restored.HasController())
}

// testUp does not run the whole command. A process cannot see its own lock on a file, so croft up
// would take this controller for a stopped one.
func testUp(t *testing.T) {
	check := func(commandLine string) error {
		up := &upCommand{
			session: &session{home: home.Home(os.Getenv("CROFT_HOME"))},
			flags:   parseControllerFlags(t, commandLine),
		}
		config, err := up.flags.config()
		require.NoError(t, err)
		return up.checkRunningControllerMatches(config, "its address")
	}

	assert.NoError(t, check(""))
	assert.NoError(t, check("--no-executor"))
	assert.ErrorContains(t, check("--no-executor=false"), "to start it with --no-executor=false, first stop it")
	assert.ErrorContains(t, check("--advertise other.invalid"), "to change its addresses or its certificate")
	assert.ErrorContains(t, check("--database postgres://db.invalid/croft"), "already runs on another database")
}

func testPendingJob(t *testing.T) {
	dir := t.TempDir()
	testfiles.Write(t, filepath.Join(dir, "main.tf"), "")
	testfiles.Write(t, filepath.Join(dir, "terraform.tfstate"), "{}")

	pushed := run(t, "template push net --timeout 0s "+dir)

	assert.Equal(t, exitTimedOut, pushed.code)
	assert.Contains(t, pushed.stderr, "Left out terraform.tfstate.")
	assert.Contains(t, pushed.stderr, "job 1 is still pending after 0s")
	assert.Equal(t, "Job 1 is canceled.\n", mustRun(t, "job cancel 1").stderr)
	assertFails(t, "job wait 1", exitFailure, "job 1 was canceled by")
	assert.Regexp(t, `Status +canceled\n`, mustRun(t, "job show 1").stdout)
	assert.Contains(t, mustRun(t, "job logs 1 --format json").stdout, `"lines": [`)
}

func testLists(t *testing.T) {
	for _, commandLine := range []string{
		"status", "status --all-models", "machine list", "model list", "model config", "harvest", "audit --since 1h",
		"cloud list", "cloud types", "cloud show local", "template list", "stack list", "job list", "executor list",
		"token list", "controller list", "controller report", "dashboard",
	} {
		assert.False(t, strings.HasPrefix(mustRun(t, commandLine).stdout, "{"), commandLine)
		assert.True(t, strings.HasPrefix(mustRun(t, commandLine+" --format json").stdout, "{"), commandLine)
	}
}

func testCompletion(t *testing.T) {
	s := newTestSession(nil)
	defer s.disconnect()
	command := newRootCommand(s.session)
	command.SetContext(t.Context())

	offered, _ := s.completeWith(s.cloudNames)(command, nil, "")
	assert.Equal(t, []string{"local"}, offered)
	offered, _ = s.completeWith(s.cloudNames)(command, []string{"local"}, "")
	assert.Empty(t, offered)
	offered, _ = s.completeCredentialThenModels(command, []string{"default"}, "")
	assert.Contains(t, offered, "default")
}
