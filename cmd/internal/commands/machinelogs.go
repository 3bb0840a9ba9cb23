package commands

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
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
	sources []string
}

func newMachineLogsCommand(s *session) *cobra.Command {
	c := &machineLogsCommand{session: s}
	command := &cobra.Command{
		Use:   "logs ID",
		Short: "Print the output of a machine's agent and scripts, also a removed one's",
		Example: `  croft machine logs 3
  croft machine logs 3 --follow --source run`,
		Args:              machineIDArgs(1, 1),
		ValidArgsFunction: s.completeWith(s.machineIDs),
		RunE:              s.withController(c.run),
	}
	command.Flags().BoolVarP(&c.follow, "follow", "f", false, "go on until the machine is gone")
	command.Flags().StringSliceVar(&c.sources, "source", text.Strings(work.Sources()), "whose lines to print")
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

// printBatch prints those lines of one batch that come from the chosen sources.
func (c *machineLogsCommand) printBatch(batch []*croftv1.MachineLogLine) error {
	var lines []*croftv1.MachineLogLine
	for _, line := range batch {
		if slices.Contains(c.sources, line.GetSource()) {
			lines = append(lines, line)
		}
	}

	if c.follow && len(lines) == 0 {
		return nil
	}
	if c.follow && c.format == output.AsYAML {
		// Each batch must be a document of its own, or all would be one map with a repeated key.
		c.linef("---")
	}
	return c.print(output.List("lines", lines), func() { view.MachineLog(c.stdout, lines) })
}
