package commands

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/cmd/internal/relay"
)

// runCommand is croft run.
type runCommand struct {
	*session

	withTerminal bool
	user         string
	lifetime     time.Duration
}

func newRunCommand(s *session) *cobra.Command {
	c := &runCommand{session: s}
	command := &cobra.Command{
		Use:   "run POOL [-t] -- COMMAND...",
		Short: "Run a command on a new machine, and remove that",
		Long: `Claim a machine of a pool, run a command on it as the pool's user, and remove the
machine, also if this program dies. It waits if the pool has no spare.
Input, signals and the exit code are as with croft exec.`,
		Example: `  croft run sandbox -- python3 -c 'print(6 * 7)'
  croft run sandbox --for 30s -- sh <script.sh`,
		Args:              rangeArgs(2, unlimited),
		ValidArgsFunction: s.completeWith(s.claimablePoolNames),
	}
	s.runsRemoteCommand(command, c.run)
	addTerminalFlags(command, &c.withTerminal)
	addUserFlag(command, &c.user)
	addLifetimeFlag(command, &c.lifetime, "how long it may run (default: the pool's max-time)")
	return command
}

func (c *runCommand) run(ctx context.Context, args []string) error {
	remote := relay.Command{
		Client:   c.client,
		Model:    c.modelName(),
		Pool:     args[0],
		Args:     args[1:],
		User:     c.user,
		Lifetime: durationUnlessZero(c.lifetime),
	}
	return c.runRemote(ctx, remote, c.withTerminal)
}
