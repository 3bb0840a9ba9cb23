package commands

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/cmd/internal/follow"
)

func newWaitCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:   "wait [POOL|ID]...",
		Short: "Wait until pools and machines are ready",
		Long: `Wait until those pools and machines, or else all, are ready, with their
containers, and no pool among them is still rolling. A pool with on-exit: replace
needs only one machine that is ready.

It exits 0 when they are, 1 on an error that nothing will retry within a minute,
and 4 when the time-out passes while the work goes on.`,
		Example: `  croft wait
  croft wait web 7 --timeout 2m`,
		ValidArgsFunction: s.completeWith(s.poolNamesAndMachineIDs),
		RunE:              s.withController(s.waitUntilReady),
	}
	s.addTimeoutFlag(command)
	return command
}

func (s *session) waitUntilReady(ctx context.Context, names []string) error {
	_, err := s.waitFor(ctx, s.modelName(), follow.Ready(names...))
	return err
}

// waitFor shows progress until a model has reached a goal, for at most --timeout. It returns the
// last status that it saw, also together with an error, or nil if it saw none.
func (s *session) waitFor(ctx context.Context, model string, goal follow.Goal) (*follow.Status, error) {
	return follow.Wait(ctx, s.client, model, goal, s.timeout, s.stderr)
}

// waitIfAsked waits for a goal in the command's model, if the command was given --wait.
func (s *session) waitIfAsked(ctx context.Context, goal follow.Goal) error {
	if !s.waitFlag {
		return nil
	}
	_, err := s.waitFor(ctx, s.modelName(), goal)
	return err
}
