package commands

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/juju/errors"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/relay"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
)

// exitExecFailure tells a failure of exec's own from one of its command.
const exitExecFailure = 255

func newExec(s *session) *cobra.Command {
	var terminal bool
	var parallel int
	command := &cobra.Command{
		Use: "exec ID|POOL [-t] -- COMMAND...", Short: "Run a command on a machine, or on all of a pool's",
		Long: `Run a command as root, in $CROFT_DIR, through the machine's agent. No shell reads
it. It gets this command's input and signals, and its exit code is this one's.
If it cannot be run through the agent, that is 255.

For a pool it runs on each machine, with the machine's id before each line, and
exits 1 if it fails on any.`,
		Example: `  croft exec 3 -- uname -a
  croft exec 3 -t -- sh
  croft exec web -- sh -c 'df -h "$CROFT_DIR"'`,
		Args: takes(2, -1), ValidArgsFunction: s.completer(func(ctx context.Context) []string { return append(s.poolNames(ctx), s.machineIDs(ctx)...) }),
	}
	run := s.remote(func(ctx context.Context, args []string) error {
		target := relay.Target{Client: s.client, Model: s.model(), Machine: args[0], Args: args[1:]}
		switch _, notID := machine.ParseID(args[0]); {
		case notID == nil && terminal:
			return exitWith(target.RunOnTerminal(ctx, s.in, s.out))
		case notID == nil:
			return exitWith(target.Run(ctx, s.in, s.out, s.err))
		case terminal:
			return usagef("-t is for one machine, and not for a pool")
		case parallel < 1:
			return usagef("--parallel is at least 1")
		}
		return s.execOnPool(ctx, target, parallel)
	})
	command.RunE = func(command *cobra.Command, args []string) error {
		if command.ArgsLenAtDash() > 1 {
			return usagef("name one machine or one pool before --")
		}
		err := run(command, args)
		if err == nil || errors.HasType[exitError](err) {
			return err
		}
		return exitError{code: exitExecFailure, error: err}
	}
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return errors.Errorf("%v; the command's own flags go after --", err)
	})
	command.Flags().BoolVarP(&terminal, "tty", "t", false, "give it a terminal")
	command.Flags().IntVar(&parallel, "parallel", 64, "on how many of a pool's machines to run it at a time")
	return command
}

func exitWith(code int, err error) error {
	if err != nil || code == 0 {
		return err
	}
	return exitError{code: code}
}

func (s *session) execOnPool(ctx context.Context, target relay.Target, parallel int) error {
	pool := target.Machine
	status, err := s.filtered(ctx, filter{pools: []string{pool}})
	if err != nil {
		return err
	}
	members := slices.DeleteFunc(status.GetMachines(), func(m *croftv1.Machine) bool { return m.Host != nil || machine.Life(m.GetLife()) != machine.Alive })
	if len(members) == 0 {
		return errors.Errorf("pool %s has no machines", pool)
	}
	input := relay.Share(nil)
	if !s.canAsk() {
		input = relay.Share(s.in)
	}
	var printing sync.Mutex
	failures := make([]error, len(members))
	var group errgroup.Group
	group.SetLimit(parallel)
	for i, m := range members {
		one, prefix := target, fmt.Sprintf("%*s: ", len(members[len(members)-1].GetId()), m.GetId())
		one.Machine = m.GetId()
		group.Go(func() error {
			stdout, stderr := relay.Prefixed(s.out, prefix, &printing), relay.Prefixed(s.err, prefix, &printing)
			code, err := one.Run(ctx, input.Reader(), stdout, stderr)
			if _, _ = stdout.Close(), stderr.Close(); code != 0 {
				err = cmp.Or(err, errors.Errorf("exited with %d", code))
			}
			if failures[i] = err; err != nil {
				_, _ = fmt.Fprintf(stderr, "croft: %s\n", text.Line(s.explain(err)))
			}
			return nil
		})
	}
	_ = group.Wait() // each has its own failure
	if failed := len(slices.DeleteFunc(failures, func(err error) bool { return err == nil })); failed > 0 {
		return exitError{code: exitFailure, error: errors.WithType(errors.Errorf("it failed on %d of %s", failed, text.Count(len(members), "machine")), errExplained)}
	}
	return nil
}
