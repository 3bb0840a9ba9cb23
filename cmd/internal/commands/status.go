package commands

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
)

func newStatus(s *session) *cobra.Command {
	var watch, allModels bool
	var f filter
	command := &cobra.Command{
		Use: "status", Short: "Show a model's pools, machines and containers",
		Long: `Show a model's pools, machines and containers. With more than 500, the table
counts them and lists only the troubled ones; croft machine list has them all.`,
		Example: `  croft status
  croft status --watch
  croft status --pool web --status down,error
  croft status --all-models --format json`,
		Args: takes(0, 0),
		RunE: s.remote(func(ctx context.Context, _ []string) error {
			switch {
			case watch && allModels:
				return usagef("--watch follows one model; drop --all-models")
			case allModels && !f.empty():
				return usagef("--pool and --status are for one model; drop --all-models")
			case watch:
				return s.watchStatus(ctx, f)
			case allModels:
				return s.printAllModels(ctx)
			}
			status, err := s.filtered(ctx, f)
			if err != nil {
				return err
			}
			return s.printStatus(status)
		}),
	}
	command.Flags().BoolVar(&watch, "watch", false, "print it again at each change, until Ctrl-C")
	command.Flags().BoolVar(&allModels, "all-models", false, "show every model")
	return s.prints(s.filters(command, &f))
}

func (s *session) status(ctx context.Context, model string) (*croftv1.Status, error) {
	response, err := s.client.GetStatus(ctx, &croftv1.GetStatusRequest{Model: model})
	return response.GetStatus(), err
}

func (s *session) watchStatus(ctx context.Context, f filter) error {
	s.format = s.format.Streamed()
	out, live := s.out, s.format == output.AsTable && output.IsTerminal(s.out)
	separator, shown := map[output.Format]string{output.AsTable: "\n", output.AsYAML: "---\n"}[s.format], ""
	err := follow.Watch(ctx, s.client, s.model(), func(watched *follow.Status) (bool, error) {
		status := watched.Sorted()
		if err := f.check(status); err != nil && shown == "" {
			return false, err
		}
		frame := &output.Frame{Terminal: live}
		s.out = frame
		err := s.printStatus(f.narrow(status))
		switch s.out = out; {
		case frame.String() == shown:
		case live:
			frame.Draw(out)
		default:
			_, _ = fmt.Fprint(out, separator, frame)
		}
		shown = frame.String()
		return machine.Life(watched.Model.GetLife()) == machine.Dead, err
	})
	if ctx.Err() != nil {
		return nil //nolint:nilerr // an interrupt is how a watch ends
	}
	return err
}

func (s *session) printAllModels(ctx context.Context) error {
	response, err := s.client.ListModels(ctx, &croftv1.ListModelsRequest{})
	if err != nil {
		return err
	}
	all := make([]*croftv1.Status, len(response.GetModels()))
	for i, m := range response.GetModels() {
		if all[i], err = s.status(ctx, m.GetUuid()); err != nil {
			return err
		}
	}
	return s.print(output.List("models", all), func() {
		for i, status := range all {
			if i > 0 {
				s.linef("")
			}
			s.statusTables(status)
		}
	})
}

func (s *session) printStatus(status *croftv1.Status) error {
	data := struct {
		Model    output.Message   `json:"model"`
		Pools    []output.Message `json:"pools"`
		Machines []output.Message `json:"machines"`
	}{Model: output.Message{Message: status.GetModel()}, Pools: output.Messages(status.GetPools()), Machines: output.Messages(status.GetMachines())}
	return s.print(data, func() { s.statusTables(status) })
}

func (s *session) statusTables(status *croftv1.Status) {
	m := status.GetModel()
	s.modelTable("", m)
	if len(status.GetPools()) > 0 {
		s.linef("")
		s.poolTable(status.GetPools())
	}
	s.linef("")
	switch machines := status.GetMachines(); {
	case len(machines) > summaryFrom:
		s.summarise(machines)
	case len(machines) > 0:
		s.machineTable(machines)
	default:
		s.linef("There are no machines to show.")
	}
	if m.GetStrays()+m.GetKept() > 0 {
		s.linef("")
		s.linef("%s and %s; list them with: croft harvest -m %s",
			text.Count(int(m.GetStrays()), "stray"), text.Count(int(m.GetKept()), "kept instance"), m.GetName())
	}
}

// modelTable lists models, and marks the current one.
func (s *session) modelTable(current string, models ...*croftv1.Model) {
	table := output.NewTable("MODEL", "CLOUD", "STATUS", "MESSAGE")
	for _, m := range models {
		name := m.GetName()
		if name == current {
			name += " *"
		}
		table.Row(name, m.GetCloud(), m.GetStatus(), m.GetMessage())
	}
	table.Print(s.out)
}

func (s *session) poolTable(pools []*croftv1.Pool) {
	table := output.NewTable("POOL", "READY", "STATUS", "MESSAGE")
	for _, p := range pools {
		table.Row(p.GetName(), fmt.Sprintf("%d/%d", p.GetReady(), p.GetCount()), p.GetStatus(), p.GetMessage())
	}
	table.Print(s.out)
}
