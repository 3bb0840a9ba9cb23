package commands

import (
	"context"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/core/scale"
	"github.com/croftworks/croft/core/text"
)

// poolDemandCommand is croft pool demand.
type poolDemandCommand struct {
	*session
	lifetime time.Duration
}

func newPoolDemandCommand(s *session) *cobra.Command {
	c := &poolDemandCommand{session: s, lifetime: scale.DefaultDemandLifetime}
	command := &cobra.Command{
		Use:   "demand NAME N",
		Short: "Say how many jobs wait for a pool that has a scale",
		Long: `Say how many jobs wait now for a pool that has a scale. The figure takes the
place of any earlier one. Each machine that turns busy takes one off, and what
is left lapses unless you say it again.`,
		Example: `  croft pool demand runners 12
  croft pool demand runners 3 --for 30s --wait`,
		Args:              exactArgs(2),
		ValidArgsFunction: s.completeWith(s.poolNames),
		RunE:              s.withController(c.run),
	}
	command.Flags().Var(newDurationValue(&c.lifetime), "for", "how long the figure holds")
	s.addWaitFlags(command)
	return command
}

func (c *poolDemandCommand) run(ctx context.Context, args []string) error {
	name := args[0]
	waiting, err := parsePoolCount(args[1])
	if err != nil {
		return err
	}
	request := &croftv1.SetPoolDemandRequest{Model: c.modelName(), Pool: name, Waiting: waiting, Lifetime: durationpb.New(c.lifetime)}
	if _, err := c.client.SetPoolDemand(ctx, request); err != nil {
		return err
	}
	c.notef("Pool %s has %s waiting, for at most %s.", name, text.Count(int(waiting), "job"), option.FormatDuration(c.lifetime))
	return c.waitIfAsked(ctx, follow.Ready(name))
}
