package commands

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/core/work"
)

func newMachineLogs(s *session) *cobra.Command {
	request := &croftv1.GetMachineLogsRequest{}
	var sources []string
	known := text.Strings(work.Sources())
	command := &cobra.Command{
		Use: "logs ID", Short: "Print the output of a machine's agent and scripts, also a removed one's",
		Example: `  croft machine logs 3
  croft machine logs 3 --follow --source run`,
		Args: takesIDs(1, 1), ValidArgsFunction: s.completer(s.machineIDs),
		RunE: s.remote(func(ctx context.Context, args []string) error {
			for _, source := range sources {
				if !slices.Contains(known, source) {
					return usagef("%q is not a source; %s", source, text.Suggest(source, known))
				}
			}
			request.Model, request.Machine = s.model(), args[0]
			if request.GetFollow() {
				s.format = s.format.Streamed()
			}
			err := follow.Log(ctx, s.client, request, func(lines []*croftv1.MachineLogLine) error {
				lines = slices.DeleteFunc(lines, func(l *croftv1.MachineLogLine) bool { return !slices.Contains(sources, l.GetSource()) })
				if len(lines) == 0 && request.GetFollow() {
					return nil
				}
				if request.GetFollow() && s.format == output.AsYAML {
					// Each batch is a document of its own, or all would be one map with a key that repeats.
					_, _ = fmt.Fprintln(s.out, "---")
				}
				return s.print(output.List("lines", lines), func() { s.printLog(lines) })
			})
			if request.GetFollow() && ctx.Err() != nil {
				return nil //nolint:nilerr // an interrupt is how following ends
			}
			return err
		}),
	}
	command.Flags().BoolVarP(&request.Follow, "follow", "f", false, "go on until the machine is gone")
	command.Flags().StringSliceVar(&sources, "source", known, "whose lines to print")
	return s.prints(command)
}

func (s *session) printLog(lines []*croftv1.MachineLogLine) {
	for _, line := range lines {
		s.linef("%s %-8s %s", formatTime(line.GetTime()), line.GetSource(), line.GetText())
	}
}
