package commands

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
)

func newStatus(s *session) *cobra.Command {
	var watch, allModels bool
	command := &cobra.Command{
		Use: "status", Short: "Show a model's pools, machines and containers",
		Example: `  croft status
  croft status --watch
  croft status --all-models --format json`,
		Args: takes(0, 0),
		RunE: s.remote(func(ctx context.Context, _ []string) error {
			switch {
			case watch && allModels:
				return usagef("--watch follows one model; drop --all-models")
			case watch:
				return s.watchStatus(ctx)
			case allModels:
				return s.printAllModels(ctx)
			}
			status, err := s.status(ctx, s.model())
			if err != nil {
				return err
			}
			return s.printStatus(status)
		}),
	}
	command.Flags().BoolVar(&watch, "watch", false, "print it again at each change, until Ctrl-C")
	command.Flags().BoolVar(&allModels, "all-models", false, "show every model")
	return s.prints(command)
}

func (s *session) status(ctx context.Context, model string) (*croftv1.Status, error) {
	response, err := s.client.GetStatus(ctx, &croftv1.GetStatusRequest{Model: model})
	return response.GetStatus(), err
}

func (s *session) watchStatus(ctx context.Context) error {
	separator := map[output.Format]string{output.AsTable: "\n", output.AsYAML: "---\n"}[s.format]
	if s.format == output.AsTable && output.IsTerminal(s.out) {
		separator = "\x1b[H\x1b[2J"
	}
	err := follow.Watch(ctx, s.client, s.model(), func(status *follow.Status) (bool, error) {
		_, _ = fmt.Fprint(s.out, separator)
		return machine.Life(status.Model.GetLife()) == machine.Dead, s.printStatus(status.Sorted())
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
	return s.print(status, func() { s.statusTables(status) })
}

func (s *session) statusTables(status *croftv1.Status) {
	m := status.GetModel()
	s.modelTable("", m)
	if len(status.GetPools()) > 0 {
		s.linef("")
		s.poolTable(status.GetPools())
	}
	s.linef("")
	if len(status.GetMachines()) > 0 {
		s.machineTable(status.GetMachines())
	} else {
		s.linef("There are no machines.")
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

func (s *session) machineTable(machines []*croftv1.Machine) {
	table := output.NewTable("MACHINE", "POOL", "AGENT", "INSTANCE", "ID", "ZONE", "ADDRESS", "MESSAGE")
	for _, m := range machines {
		in, message := m.GetInstance(), follow.Message(m)
		if machine.Life(m.GetLife()) != machine.Alive {
			message = strings.TrimSuffix("being removed: "+message, ": ")
		}
		address := cmp.Or(append(in.GetAddresses(), "-")...)
		group := cmp.Or(m.GetPool(), "-")
		if m.GetStack() != "" {
			group = "stack/" + m.GetStack()
		}
		table.Row(m.GetId(), group, m.GetAgent().GetStatus(), in.GetStatus(),
			cmp.Or(in.GetId(), "-"), cmp.Or(in.GetZone(), "-"), address, message)
	}
	table.Print(s.out)
}
