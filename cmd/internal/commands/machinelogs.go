package commands

import (
	"context"
	"slices"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/filter"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/cmd/internal/view"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/core/work"
)

// machineLogsCommand is croft machine logs.
type machineLogsCommand struct {
	*session
	follow  bool
	tail    int
	sources []string

	// pool, job and last choose machines, in the place of an id.
	pool string
	job  string
	last int
}

func newMachineLogsCommand(s *session) *cobra.Command {
	c := &machineLogsCommand{session: s}
	command := &cobra.Command{
		Use:   "logs [MACHINE]",
		Short: "Print the output of a machine's agent and scripts, also a removed one's",
		Example: `  croft machine logs 3
  croft machine logs 3 --tail 20 --follow --source run
  croft machine logs --pool runners
  croft machine logs --job 4711`,
		Args:              machineArgs(0, 1),
		ValidArgsFunction: s.completeWith(s.machineNames),
		RunE:              s.withController(c.run),
	}
	command.Flags().BoolVarP(&c.follow, "follow", "f", false, "go on until the machine is gone")
	addTailFlag(command, &c.tail)
	command.Flags().StringSliceVar(&c.sources, "source", text.Strings(work.Sources()), "whose lines to print")
	command.Flags().StringVar(&c.pool, "pool", "", "print those of a pool's machines, also removed ones, in the order of time")
	completeFlag(command, "pool", s.completeWith(s.poolNames))
	addJobFlag(command, &c.job)
	command.Flags().IntVar(&c.last, "last", 20, "with --pool or --job, how many of the latest removed machines")
	s.addFormatFlag(command)
	return command
}

func (c *machineLogsCommand) run(ctx context.Context, args []string) error {
	knownSources := text.Strings(work.Sources())
	for _, source := range c.sources {
		if !slices.Contains(knownSources, source) {
			return usageErrorf("%q is not a source; %s", source, text.Suggest(source, knownSources))
		}
	}
	choosesMachines := c.pool != "" || c.job != ""
	switch {
	case choosesMachines == (len(args) == 1):
		return usageErrorf("give either a machine's id, or --pool or --job")
	case c.last < 0:
		return usageErrorf("--last cannot be negative")
	case choosesMachines && c.follow:
		return usageErrorf("--follow is for one machine; find its id with: croft machine list --pool NAME")
	case choosesMachines:
		return c.printLogsOfMany(ctx)
	}
	if c.follow {
		c.format = c.format.Streamed()
	}

	request := &croftv1.GetMachineLogsRequest{Model: c.modelName(), Machine: args[0], Follow: c.follow}
	err := follow.MachineLog(ctx, c.client, request, c.printBatch)
	if c.follow && ctx.Err() != nil {
		return nil //nolint:nilerr // An interrupt is the normal way to stop following.
	}
	return err
}

func (c *machineLogsCommand) printLogsOfMany(ctx context.Context) error {
	ids, err := c.findMachines(ctx)
	if err != nil {
		return err
	}
	var lines []view.LogLine
	for _, id := range ids {
		gather := func(batch []*croftv1.MachineLogLine) error {
			for _, line := range batch {
				if slices.Contains(c.sources, line.GetSource()) {
					lines = append(lines, view.LogLine{Machine: id, MachineLogLine: line})
				}
			}
			return nil
		}
		if err := follow.MachineLog(ctx, c.client, &croftv1.GetMachineLogsRequest{Model: c.modelName(), Machine: id}, gather); err != nil {
			return err
		}
	}
	slices.SortStableFunc(lines, func(a, b view.LogLine) int { return a.GetTime().AsTime().Compare(b.GetTime().AsTime()) })
	lines = lines[linesBeforeTail(len(lines), c.tail):]
	return c.print(view.MergedLogData(lines), func() { view.MergedLog(c.stdout, lines) })
}

// findMachines returns the ids that --pool and --job choose. It reads the removed machines last, so that one
// which goes meanwhile is not missed.
func (c *machineLogsCommand) findMachines(ctx context.Context) ([]string, error) {
	var chosen filter.Filter
	if c.pool != "" {
		chosen.Pools = []string{c.pool}
	}
	status, err := c.getStatus(ctx, c.modelName())
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, m := range chosen.Apply(status).GetMachines() {
		if hasJob(m.GetJob(), c.job) {
			ids = append(ids, m.GetId())
		}
	}

	removed, err := c.findRemovedMachines(ctx, chosen.Pools, c.job)
	if err != nil {
		return nil, err
	}
	if len(ids) == 0 && len(removed) == 0 {
		if c.job != "" {
			return nil, errors.Errorf("no machine is known to have had the job %q; see: croft machine list --removed", c.job)
		}
		return nil, chosen.CheckPools(status)
	}
	if earlier := len(removed) - c.last; earlier > 0 {
		c.notef("This leaves out %s removed earlier; raise --last to have more.", text.Count(earlier, "machine"))
		removed = removed[earlier:]
	}
	for _, m := range removed {
		if !slices.Contains(ids, m.GetId()) {
			ids = append(ids, m.GetId())
		}
	}
	return ids, nil
}

// printBatch prints those lines of one batch that come from the chosen sources.
func (c *machineLogsCommand) printBatch(batch []*croftv1.MachineLogLine) error {
	var lines []*croftv1.MachineLogLine
	for _, line := range batch {
		if slices.Contains(c.sources, line.GetSource()) {
			lines = append(lines, line)
		}
	}

	// The first batch is the whole log so far. All that comes after it is new.
	lines = lines[linesBeforeTail(len(lines), c.tail):]
	c.tail = wholeLog

	if c.follow && len(lines) == 0 {
		return nil
	}
	if c.follow && c.format == output.AsYAML {
		// Each batch must be a document of its own, or all would be one map with a repeated key.
		c.linef("---")
	}
	return c.print(output.List("lines", lines), func() { view.MachineLog(c.stdout, lines) })
}
