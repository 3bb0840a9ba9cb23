package commands

import (
	"context"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/view"
	"github.com/croftworks/croft/core/usage"
)

// usageCommand is croft usage.
type usageCommand struct {
	*session
	since string
	by    string
}

func newUsageCommand(s *session) *cobra.Command {
	c := &usageCommand{session: s}
	command := &cobra.Command{
		Use:   "usage",
		Short: "Show how long machines have run, how busy they were, and what that cost",
		Long: `Show the hours that the model's machines have run, and the share of those in which
they were busy. The cost is shown for the pools that have the key price.`,
		Example: `  croft usage
  croft usage --since 2026-01-01 --by user`,
		Args: exactArgs(0),
		RunE: s.withController(c.run),
	}
	flags := command.Flags()
	flags.StringVar(&c.since, "since", "30d", "from a time on, or from so long ago")
	flags.StringVar(&c.by, "by", string(usage.ByPool), "pool, or user for the token that added each machine")
	completeFlag(command, "by", completeFrom([]string{string(usage.ByPool), string(usage.ByUser)}))
	s.addFormatFlag(command)
	return command
}

func (c *usageCommand) run(ctx context.Context, _ []string) error {
	by, err := usage.ParseGrouping(c.by)
	if err != nil {
		return usageErrorf("%v", err)
	}
	since, err := parseTimeFlag("--since", c.since, time.Now(), intoThePast)
	if err != nil {
		return err
	}
	response, err := c.client.GetUsage(ctx, &croftv1.GetUsageRequest{Model: c.modelName(), Since: timestamppb.New(since), By: string(by)})
	if err != nil {
		return err
	}
	return c.print(response, func() { view.Usage(c.stdout, response.GetUsage(), by) })
}
