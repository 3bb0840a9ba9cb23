package commands

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/cmd/internal/follow"
)

func newWait(s *session) *cobra.Command {
	return s.timed(&cobra.Command{
		Use: "wait [POOL|ID]...", Short: "Wait until pools and machines are ready",
		Long: `Wait until those pools and machines, or else all, are ready, with their
containers, and no pool among them is still rolling. A pool with on-exit: replace
needs only one machine that is ready.

It exits 0 when they are, 1 on an error that nothing will retry within a minute,
and 4 when the time-out passes while the work goes on.`,
		Example: `  croft wait
  croft wait web 7 --timeout 2m`,
		ValidArgsFunction: s.completer(func(ctx context.Context) []string { return append(s.poolNames(ctx), s.machineIDs(ctx)...) }),
		RunE: s.remote(func(ctx context.Context, names []string) error {
			_, err := s.wait(ctx, s.model(), follow.Ready(names...))
			return err
		}),
	})
}
