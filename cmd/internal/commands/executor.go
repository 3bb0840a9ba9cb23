package commands

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/view"
	"github.com/croftworks/croft/internal/logformat"
	"github.com/croftworks/croft/worker/executor"
	"github.com/croftworks/croft/worker/executoragent"
)

func newExecutorCommand(s *session) *cobra.Command {
	return newGroup("executor", "Run and list the executors of jobs",
		newExecutorRunCommand(s),
		newExecutorListCommand(s),
		newExecutorGuardCommand(s),
	)
}

// executorRunCommand is croft executor run.
type executorRunCommand struct {
	*session
	flags     *executorFlags
	workDir   string
	logFormat logformat.Format
}

func newExecutorRunCommand(s *session) *cobra.Command {
	c := &executorRunCommand{session: s}
	command := &cobra.Command{
		Use:   "run",
		Short: "Run an executor in the foreground, with the token in $CROFT_TOKEN",
		Long: `Run an executor in the foreground, with the token in $CROFT_TOKEN. Keep its work
directory: after a crash, the states of its jobs are delivered from there.

SIGTERM or Ctrl-C takes no new jobs, and finishes the running ones. A second
cancels them.`,
		Example: `  CROFT_TOKEN=$(cat lab.token) croft executor run --work-dir /var/lib/croft-executor`,
		Args:    exactArgs(0),
		RunE:    s.withHome(c.run),
	}
	c.flags = addExecutorFlags(command.Flags(), "")
	addLogFormatFlag(command.Flags(), &c.logFormat)
	command.Flags().StringVar(&c.workDir, "work-dir", "", "a directory of its own, which outlives it")
	requireFlag(command, "work-dir")
	return command
}

func (c *executorRunCommand) run(ctx context.Context, _ []string) error {
	config, err := c.config()
	if err != nil {
		return err
	}

	// From here on signals are counted, which ctx cannot do. It still tells of an earlier signal.
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(signals)
	if err := ctx.Err(); err != nil {
		return errors.Trace(err)
	}

	running, err := executoragent.Start(config)
	if err != nil {
		return err
	}
	// This goroutine ends with the process, if no signals come.
	go func() {
		<-signals
		c.notef("Taking no new jobs, and finishing the running ones. Another signal cancels them.")
		running.Drain()

		<-signals
		// A third signal is not caught. It ends the process, and the guard then stops the engines.
		signal.Stop(signals)
		c.notef("Canceling the running jobs.")
		running.Kill()
	}()
	return running.Wait()
}

// config puts the executor's config together from the flags and the environment.
func (c *executorRunCommand) config() (executoragent.Config, error) {
	settings, err := c.flags.settings()
	if err != nil {
		return executoragent.Config{}, err
	}
	login, err := executorLogin()
	if err != nil {
		return executoragent.Config{}, err
	}
	dir, err := filepath.Abs(c.workDir)
	if err != nil {
		return executoragent.Config{}, errors.Trace(err)
	}
	executable, err := os.Executable()
	if err != nil {
		return executoragent.Config{}, errors.Trace(err)
	}

	return executoragent.Config{
		Settings:   settings,
		Login:      login,
		Dir:        dir,
		Executable: executable,
		Hidden:     []string{string(c.home)},
		Version:    version,
		Log:        c.stderr,
		LogFormat:  c.logFormat,
	}, nil
}

// executorLogin returns the token in the environment. An executor never uses the home's logins.
func executorLogin() (api.Login, error) {
	token := os.Getenv(tokenVariable)
	if token == "" {
		return api.Login{}, errors.Errorf(
			"an executor needs a token in %s; make one with: croft token create NAME --role executor", tokenVariable)
	}
	login, err := api.ParseLogin(token)
	if err != nil {
		return api.Login{}, errors.Annotate(err, "bad "+tokenVariable)
	}
	return login, nil
}

// newExecutorGuardCommand returns the hidden command that an executor starts as its guard: a
// process that outlives the executor, and then stops the engines that the executor has left.
func newExecutorGuardCommand(s *session) *cobra.Command {
	return &cobra.Command{
		Use:    "guard DIR RUN EXIT-TIMEOUT",
		Short:  "Stop an executor's engines once standard input closes",
		Hidden: true,
		Args:   exactArgs(3),
		RunE: func(_ *cobra.Command, args []string) error {
			workDir, runID := args[0], args[1]
			exitTimeout, err := time.ParseDuration(args[2])
			if err != nil {
				return asUsageError(err)
			}

			// A signal that ends the executor must not end its guard too.
			signal.Ignore(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			executor.RunGuard(s.stdin, workDir, runID, exitTimeout)
			return nil
		},
	}
}

func newExecutorListCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:     "list",
		Short:   "List the executors that are connected",
		Example: "  croft executor list",
		Args:    exactArgs(0),
		RunE:    s.withController(s.listExecutors),
	}
	s.addFormatFlag(command)
	return command
}

func (s *session) listExecutors(ctx context.Context, _ []string) error {
	response, err := s.client.ListExecutors(ctx, &croftv1.ListExecutorsRequest{})
	if err != nil {
		return err
	}

	executors := response.GetExecutors()
	return s.print(view.ExecutorsData(executors), func() {
		for _, listed := range executors {
			if cause := listed.GetOffer().GetSandboxError(); cause != "" {
				s.warn(fmt.Sprintf("executor %s refuses plans and applies: %s", listed.GetId(), cause))
			}
		}
		view.Executors(s.stdout, executors)
	})
}
