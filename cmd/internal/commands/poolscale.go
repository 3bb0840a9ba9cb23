package commands

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/cmd/internal/question"
	"github.com/croftworks/croft/cmd/internal/view"
	"github.com/croftworks/croft/core/inventory"
)

// poolScaleCommand is croft pool scale.
type poolScaleCommand struct {
	*session
	dryRun bool
}

func newPoolScaleCommand(s *session) *cobra.Command {
	c := &poolScaleCommand{session: s}
	command := &cobra.Command{
		Use:   "scale NAME COUNT",
		Short: "Set how many machines a pool has",
		Long: `Set how many machines a pool has. A smaller pool loses first the machines that
do not work, and then the idle ones, and keeps its zones even.

The question and --dry-run name the machines that would go now. If one of them
gets a job before you answer, the pool removes an idle one in its place.`,
		Example: `  croft pool scale web 5 --wait
  croft pool scale web 2 --dry-run
  croft pool scale web 0 --yes`,
		Args:              exactArgs(2),
		ValidArgsFunction: s.completeWith(s.poolNames),
		RunE:              s.withController(c.run),
	}
	command.Flags().BoolVar(&c.dryRun, "dry-run", false, "only print what would go")
	s.addWaitFlags(command)
	s.addFormatFlag(command)
	return command
}

func (c *poolScaleCommand) run(ctx context.Context, args []string) error {
	name := args[0]
	count, err := parsePoolCount(args[1])
	if err != nil {
		return err
	}

	var preview *croftv1.PreviewScalePoolResponse
	err = c.askAgainIfChanged(func() error {
		var err error
		preview, err = c.client.PreviewScalePool(ctx, &croftv1.PreviewScalePoolRequest{Model: c.modelName(), Pool: name, Count: count})
		if err != nil || c.dryRun {
			return err
		}
		return c.askAndScale(ctx, name, count, preview)
	})
	if err != nil {
		return err
	}

	if err := c.printResult(name, count, preview); err != nil {
		return err
	}
	if c.dryRun {
		return nil
	}
	return c.waitIfAsked(ctx, follow.All(follow.PoolKeepsCount(name, count), follow.Ready(name)))
}

func parsePoolCount(arg string) (int32, error) {
	count, err := strconv.ParseInt(arg, 10, 32)
	if err != nil || count < 0 || count > inventory.MaxPoolCount {
		return 0, usageErrorf("count %q is not a whole number from 0 to %d", arg, inventory.MaxPoolCount)
	}
	return int32(count), nil
}

// askAndScale sets a pool's count. It first asks if the pool would shrink.
func (c *poolScaleCommand) askAndScale(ctx context.Context, name string, count int32, preview *croftv1.PreviewScalePoolResponse) error {
	oldCount := preview.GetCount()
	if count < oldCount {
		pool, err := c.findPool(ctx, name)
		if err != nil {
			return err
		}
		if err := c.confirm(ctx, question.ShrinkPool(pool, int(oldCount-count), preview.GetRemovals())); err != nil {
			return err
		}
	}

	request := &croftv1.ScalePoolRequest{Model: c.modelName(), Pool: name, Count: count, ShownCount: c.shownCount(oldCount)}
	_, err := c.client.ScalePool(ctx, request)
	return err
}

func (c *poolScaleCommand) printResult(name string, count int32, preview *croftv1.PreviewScalePoolResponse) error {
	verb := "goes"
	if c.dryRun {
		verb = "would go"
	}
	c.notef("Pool %s %s from %d to %s.", name, verb, preview.GetCount(), countMachines(count))
	if preview.GetPaused() {
		c.notef("Its model is paused, so nothing happens before: croft model resume -m %s", c.modelName())
	}

	removals := preview.GetRemovals()
	data := output.Object{"pool": name, "from": preview.GetCount(), "to": count, "removals": output.Messages(removals)}
	return c.print(data, func() { view.Removals(c.stdout, removals, c.dryRun || preview.GetPaused()) })
}
