package commands

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/juju/errors"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/filter"
	"github.com/croftworks/croft/cmd/internal/relay"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
)

// exitExecFailure is the exit code for a failure of croft exec itself. It is unusual, as that of
// ssh is, so that a script can tell it from an exit code of the remote command.
const exitExecFailure = 255

// execCommand is croft exec.
type execCommand struct {
	*session
	withTerminal bool
	user         string
	parallel     int
}

func newExecCommand(s *session) *cobra.Command {
	c := &execCommand{session: s}
	command := &cobra.Command{
		Use:   "exec MACHINE|POOL [-t] -- COMMAND...",
		Short: "Run a command on a machine, or on all of a pool's",
		Long: `Run a command as root, in $CROFT_DIR, through the machine's agent. No shell reads
it. It gets this command's input and signals, and its exit code is this one's.
If it cannot be run through the agent, that is 255.
With --user, and for a member, it runs as that user or the pool's, in the user's home.

For a pool it runs on each machine, with the machine's id before each line, and
exits 1 if it fails on any.`,
		Example: `  croft exec 3 -- uname -a
  croft exec -it --user dev 3 -- sh
  croft exec web -- sh -c 'df -h "$CROFT_DIR"'`,
		Args:              rangeArgs(2, unlimited),
		ValidArgsFunction: s.completeWith(s.poolAndMachineNames),
	}
	s.runsRemoteCommand(command, c.run)
	addUserFlag(command, &c.user)
	addTerminalFlags(command, &c.withTerminal)
	command.Flags().IntVar(&c.parallel, "parallel", 64, "on how many of a pool's machines to run it at a time")
	return command
}

func addTerminalFlags(command *cobra.Command, withTerminal *bool) {
	command.Flags().BoolVarP(withTerminal, "tty", "t", false, "give it a terminal")
	command.Flags().BoolP("interactive", "i", false, "has no effect, since it always gets this command's input")
}

func addUserFlag(command *cobra.Command, user *string) {
	command.Flags().StringVarP(user, "user", "u", "", "the user on the machine")
}

// runsRemoteCommand gives a command the action of running another on a machine. Any error of its own then has the
// exit code exitExecFailure.
func (s *session) runsRemoteCommand(command *cobra.Command, run action) {
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return errors.Errorf("%v; the command's own flags go after --", err)
	})
	command.RunE = func(command *cobra.Command, args []string) error {
		if command.ArgsLenAtDash() > 1 {
			return usageErrorf("name one machine or one pool before --")
		}
		err := s.withController(run)(command, args)
		if err == nil || errors.HasType[exitError](err) {
			return err
		}
		return exitError{code: exitExecFailure, cause: err}
	}
}

func (c *execCommand) run(ctx context.Context, args []string) error {
	if c.parallel < 1 {
		return usageErrorf("--parallel is at least 1")
	}
	target, isPool, err := c.resolveTarget(ctx, args[0])
	if err != nil {
		return err
	}
	if isPool {
		return c.runOnPool(ctx, target, args[1:])
	}
	return c.runRemote(ctx, c.remoteCommand(target, args[1:]), c.withTerminal)
}

func (c *execCommand) remoteCommand(machineID string, commandLine []string) relay.Command {
	return relay.Command{Client: c.client, Model: c.modelName(), Machine: machineID, Args: commandLine, User: c.user}
}

// runRemote joins this process to a command on a machine, and returns that command's exit code as an error.
func (s *session) runRemote(ctx context.Context, remote relay.Command, withTerminal bool) error {
	var code int
	var err error
	if withTerminal {
		code, err = remote.RunOnTerminal(ctx, s.stdin, s.stdout)
	} else {
		code, err = remote.Run(ctx, s.stdin, s.stdout, s.stderr)
	}

	if err != nil {
		return err
	}
	if code != 0 {
		return exitError{code: code}
	}
	return nil
}

func (c *execCommand) runOnPool(ctx context.Context, pool string, commandLine []string) error {
	if c.withTerminal {
		return usageErrorf("-t is for one machine, and not for a pool")
	}
	ids, err := c.aliveMachinesOfPool(ctx, pool)
	if err != nil {
		return err
	}

	// What is typed on a terminal is not sent to a whole pool.
	var source io.Reader = c.stdin
	if c.stdinIsTerminal() {
		source = strings.NewReader("")
	}
	input := relay.ShareInput(source)

	// The ids are in order, so the last is the longest.
	idWidth := len(ids[len(ids)-1])
	var outputLock sync.Mutex
	var failures atomic.Int64
	var group errgroup.Group
	group.SetLimit(c.parallel)
	for _, id := range ids {
		remote := c.remoteCommand(id, commandLine)
		prefix := fmt.Sprintf("%*s: ", idWidth, id)
		stdout := relay.NewPrefixWriter(c.stdout, prefix, &outputLock)
		stderr := relay.NewPrefixWriter(c.stderr, prefix, &outputLock)
		group.Go(func() error {
			if err := runPrefixed(ctx, remote, input.NewReader(), stdout, stderr); err != nil {
				failures.Add(1)
				_, _ = fmt.Fprintf(stderr, "croft: %s\n", text.Line(c.explain(err)))
			}
			return nil
		})
	}
	_ = group.Wait() // Failures are counted, and are never errors of the group.

	if failures.Load() == 0 {
		return nil
	}
	summary := errors.Errorf("it failed on %d of %s", failures.Load(), text.Count(len(ids), "machine"))
	return exitError{code: exitFailure, cause: errors.WithType(summary, errShowAfterInterrupt)}
}

// aliveMachinesOfPool returns the ids of a pool's machines, without their containers and without
// the machines that are being removed. It fails if there are none.
func (c *execCommand) aliveMachinesOfPool(ctx context.Context, pool string) ([]string, error) {
	var ids []string
	err := c.forEachMachine(ctx, filter.Filter{Pools: []string{pool}}, func(m *croftv1.Machine) {
		isContainer := m.Host != nil
		if !isContainer && machine.Life(m.GetLife()) == machine.Alive {
			ids = append(ids, m.GetId())
		}
	})
	if err != nil {
		return nil, err
	}
	if len(ids) == 0 {
		return nil, errors.Errorf("pool %s has no machines", pool)
	}
	return ids, nil
}

// runPrefixed runs a command on one of a pool's machines. An exit code other than 0 is an error.
func runPrefixed(ctx context.Context, remote relay.Command, stdin io.Reader, stdout, stderr *relay.PrefixWriter) error {
	code, err := remote.Run(ctx, stdin, stdout, stderr)
	// A last line without a newline is shown, however the command has ended.
	_ = stdout.Flush()
	_ = stderr.Flush()
	if err != nil {
		return err
	}
	if code != 0 {
		return errors.Errorf("exited with %d", code)
	}
	return nil
}
