package jobs_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/core/text"
)

// A checkout is a directory in which a user types the commands of the fixture's engine, against Croft.
type checkout struct {
	*fixture
	dir string

	// token is the user's, as croft token create prints it.
	token string
}

// newCheckout writes a module, for the admin. It has no backend yet.
func (f *fixture) newCheckout(dir, module string) checkout {
	f.write(dir+"/main.tf", module)
	return checkout{fixture: f, dir: dir, token: strings.TrimSpace(f.read("home/admin.login"))}
}

func (c checkout) hostname() string {
	login, err := api.ParseLogin(c.token)
	require.NoError(c.t, err)
	return login.Addresses[0]
}

// useBackend gives the module a block such as `cloud`, whose block workspaces has some content.
func (c checkout) useBackend(block, workspaces string) {
	const format = "terraform {\n%s {\nhostname = %q\norganization = \"default\"\nworkspaces { %s }\n}\n}\n"
	c.write(c.dir+"/cloud.tf", fmt.Sprintf(format, block, c.hostname(), workspaces))
}

// connect gives the module a cloud block for the stack of the directory's name, and initializes it.
func (c checkout) connect() checkout {
	c.useBackend("cloud", fmt.Sprintf("name = %q", c.dir))
	c.typeIn("yes\n", 0, "init")
	return c
}

// as returns the checkout for a new user.
func (c checkout) as(name, role string) checkout {
	c.token = strings.TrimSpace(c.croft("token", "create", name, "--role", role))
	return c
}

func (c checkout) engineCommand(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(c.t.Context(), waitTimeout)
	c.t.Cleanup(cancel)
	command := exec.CommandContext(ctx, c.enginePath(), args...)
	command.Dir = c.path(c.dir)
	command.Env = append(slices.Clone(c.env),
		"CHECKPOINT_DISABLE=1",
		"TF_CLI_ARGS_apply=-no-color",
		"SSL_CERT_FILE="+c.path("home/controller/ca.crt"),
		"TF_TOKEN_"+strings.ReplaceAll(c.hostname(), ".", "_")+"="+c.token,
	)
	return command
}

// typeIn runs a command with some input. The command must exit with a code, and typeIn returns all that it printed.
func (c checkout) typeIn(input string, wantCode int, args ...string) string {
	c.t.Helper()
	command := c.engineCommand(args...)
	command.Stdin = strings.NewReader(input)
	output, _ := command.CombinedOutput()
	require.Equalf(c.t, wantCode, command.ProcessState.ExitCode(), "the exit code of %s %v:\n%.6000s", c.engine, args, output)

	// The engines wrap their errors, and draw a line beside them.
	return strings.Join(strings.Fields(strings.ReplaceAll(text.Uncoloured(string(output)), "│", "")), " ")
}

func (c checkout) succeeds(args ...string) string {
	c.t.Helper()
	return c.typeIn("", 0, args...)
}

func (c checkout) fails(args ...string) string {
	c.t.Helper()
	return c.typeIn("", 1, args...)
}

// start starts a command, whose output goes to the file engine.log.
func (c checkout) start(args ...string) *exec.Cmd {
	log, err := os.Create(c.path("engine.log"))
	require.NoError(c.t, err)
	defer func() { _ = log.Close() }()

	command := c.engineCommand(args...)
	command.Stdout = log
	command.Stderr = log
	require.NoError(c.t, command.Start())
	return command
}

// awaitPrinted waits until the command that was started last has printed a text.
func (c checkout) awaitPrinted(text string) {
	c.t.Helper()
	poller.True(c.t, "the engine has printed "+text, func() bool { return strings.Contains(c.read("engine.log"), text) })
}

func (c checkout) latestJob() jobView {
	jobs := croftJSON[struct{ Jobs []struct{ ID string } }](c.fixture, "job", "list", "--stack", c.dir).Jobs
	return c.showJob(jobs[len(jobs)-1].ID)
}
