package commands

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/machine"
)

func newMachineList(s *session) *cobra.Command {
	var f filter
	return s.prints(s.filters(&cobra.Command{
		Use: "list", Short: "List machines and containers", Example: "  croft machine list\n  croft machine list --pool ci --status busy", Args: takes(0, 0),
		RunE: s.remote(func(ctx context.Context, _ []string) error {
			status, err := s.filtered(ctx, f)
			if err != nil {
				return err
			}
			return s.print(output.List("machines", status.GetMachines()), func() { s.machineTable(status.GetMachines()) })
		}),
	}, &f))
}

// aboutMachine returns a command that prints something about one machine.
func (s *session) aboutMachine(name, short string, run func(ctx context.Context, id string) error) *cobra.Command {
	return s.prints(&cobra.Command{
		Use: name + " ID", Short: short, Example: "  croft machine " + name + " 0",
		Args: takesIDs(1, 1), ValidArgsFunction: s.completer(s.machineIDs),
		RunE: s.remote(func(ctx context.Context, args []string) error { return run(ctx, args[0]) }),
	})
}

func newMachineShow(s *session) *cobra.Command {
	return s.aboutMachine("show", "Show one machine", func(ctx context.Context, id string) error {
		response, err := s.client.GetMachine(ctx, &croftv1.GetMachineRequest{Model: s.model(), Machine: id})
		if err != nil {
			return err
		}
		m := response.GetMachine()
		in, agent := m.GetInstance(), m.GetAgent()
		data := output.Fields(m)
		if len(response.GetConsole()) > 0 {
			data.With("console", response.GetConsole())
		}
		return s.print(data, func() {
			s.printFacts(
				"Machine", m.GetId(), "Name", m.GetName(), "Host", m.GetHost(), "Pool", m.GetPool(), "Stack", m.GetStack(), "Life", m.GetLife(),
				"Created", formatTime(m.GetCreated()), "Constraints", m.GetConstraints(), "Base", m.GetBase(), "Settings", machine.Overrides(m.GetSettings()).String(),
				"Instance", in.GetStatus(), "  since", formatTime(in.GetSince()), "  id", in.GetId(), "  zone", in.GetZone(),
				"  addresses", strings.Join(in.GetAddresses(), ", "), "  message", in.GetMessage(),
				"Agent", agent.GetStatus(), "  since", formatTime(agent.GetSince()), "  version", agent.GetVersion(), "  message", agent.GetMessage(),
				"Run", strings.TrimPrefix(describeRun(m), "-"))
			if lines := response.GetConsole(); len(lines) > 0 {
				output.Lines(s.out, "\nThe end of its console:\n  "+strings.Join(lines, "\n  "))
			}
		})
	})
}

// printFacts prints pairs of a label and a value, but for those without a value.
func (s *session) printFacts(pairs ...string) {
	table := output.NewTable()
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			table.Row(pairs[i], pairs[i+1])
		}
	}
	table.Print(s.out)
}

func formatTime(t *timestamppb.Timestamp) string {
	if t == nil {
		return ""
	}
	return t.AsTime().Format(time.RFC3339)
}

func newMachineHistory(s *session) *cobra.Command {
	return s.aboutMachine("history", "Show what has happened to a machine, also a removed one", func(ctx context.Context, id string) error {
		response, err := s.client.GetMachineHistory(ctx, &croftv1.GetMachineHistoryRequest{Model: s.model(), Machine: id})
		if err != nil {
			return err
		}
		return s.print(response, func() {
			table := output.NewTable("TIME", "OF", "STATUS", "MESSAGE")
			for _, e := range response.GetHistory() {
				table.Row(formatTime(e.GetTime()), e.GetSubject(), e.GetStatus(), e.GetMessage())
			}
			table.Print(s.out)
		})
	})
}

func newMachineReport(s *session) *cobra.Command {
	return s.aboutMachine("report", "Print the live tree of a machine agent's workers", func(ctx context.Context, id string) error {
		response, err := s.client.GetMachineReport(ctx, &croftv1.GetMachineReportRequest{Model: s.model(), Machine: id})
		if err != nil {
			return err
		}
		return s.printReport(response.GetWorker())
	})
}
