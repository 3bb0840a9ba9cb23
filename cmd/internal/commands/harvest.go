package commands

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
)

func newHarvest(s *session) *cobra.Command {
	g := group("harvest", "List the instances that no machine holds", newHarvestDestroy(s), newHarvestForget(s))
	g.Long = `Sweep the cloud and every host now, and list the instances that no machine holds,
with what will happen to each, and those of machines that the lists lack. It destroys no stray.

A stray has this model's tags, and Croft does not know it. A kept instance was
left running when its machine was removed.`
	g.Example = "  croft harvest\n" + g.Example
	g.RunE = s.remote(func(ctx context.Context, _ []string) error {
		ledger, err := s.client.Harvest(ctx, &croftv1.HarvestRequest{Model: s.model()})
		if err != nil {
			return err
		}
		if err := s.printHarvest(ctx, ledger); err != nil {
			return err
		}
		return s.reportUnswept(ledger)
	})
	return s.prints(g)
}

// reportUnswept warns of each host that did not sweep, and fails if the cloud did not.
func (s *session) reportUnswept(ledger *croftv1.HarvestResponse) (err error) {
	for _, owner := range slices.Sorted(maps.Keys(ledger.GetUnswept())) {
		if cause := ledger.GetUnswept()[owner]; machine.Owner(owner) == machine.CloudOwner {
			err = errors.Errorf("cannot list the cloud, so this is what the last sweep saw: %s", cause)
		} else {
			s.notef("The containers of %s are as the last sweep saw them: %s", owner, output.Plain(cause))
		}
	}
	return err
}

func printLedger(w io.Writer, ledger *croftv1.HarvestResponse) {
	table := output.NewTable("INSTANCE", "IS", "OWNER", "MACHINE", "SINCE", "FATE")
	add := func(kind string, all []*croftv1.LooseInstance) {
		for _, loose := range all {
			table.Row(loose.GetId(), kind, loose.GetOwner(), cmp.Or(loose.GetMachine(), "-"), formatTime(loose.GetSince()),
				strings.TrimSuffix(loose.GetFate()+"; "+loose.GetMessage(), "; "))
		}
	}
	add("stray", ledger.GetStrays())
	add("kept", ledger.GetKept())
	if len(ledger.GetStrays())+len(ledger.GetKept()) == 0 {
		table = output.NewTable()
		table.Row("No strays and no kept instances are known.")
	}
	table.Print(w)
}

func newHarvestDestroy(s *session) *cobra.Command {
	return &cobra.Command{
		Use: "destroy INSTANCE...", Short: "Destroy strays or kept instances, in any harvest mode",
		Example: "  croft harvest destroy i-0a1b2c", Args: takes(1, -1), ValidArgsFunction: s.completer(s.looseIDs),
		RunE: s.remote(func(ctx context.Context, ids []string) error {
			if err := s.confirmHarvest(ctx, ids); err != nil {
				return err
			}
			if _, err := s.client.DestroyInstances(ctx, &croftv1.DestroyInstancesRequest{Model: s.model(), Instances: ids}); err != nil {
				return err
			}
			s.notef("Destroyed %s.", text.Count(len(ids), "instance"))
			return nil
		}),
	}
}

// confirmHarvest asks before instances are destroyed, and names the kept containers that end with them.
func (s *session) confirmHarvest(ctx context.Context, ids []string) error {
	if s.yes {
		return nil
	}
	ledger, err := s.client.Harvest(ctx, &croftv1.HarvestRequest{Model: s.model(), SkipSweep: true})
	if err != nil {
		return err
	}
	hosts := map[machine.ID]bool{}
	for _, kept := range ledger.GetKept() {
		if slices.Contains(ids, kept.GetId()) && kept.GetMachine() != "" {
			hosts[machine.ID(kept.GetMachine())] = true
		}
	}
	var inside []string
	for _, kept := range ledger.GetKept() {
		if hosts[machine.Owner(kept.GetOwner()).Host()] && !slices.Contains(ids, kept.GetId()) {
			inside = append(inside, kept.GetId())
		}
	}
	what := "destroy instance " + text.Join(ids)
	if len(inside) > 0 {
		what += " with the kept containers " + text.Join(inside)
	}
	return s.confirm(ctx, what)
}

func newHarvestForget(s *session) *cobra.Command {
	return &cobra.Command{
		Use: "forget INSTANCE...", Short: "Drop kept instances from the list",
		Long: `Drop kept instances from the list, and leave them running.

One that still has the model's tags is then a stray, which the harvest modes
all and unknown destroy. Take its croft- tags off to have Croft ignore it.`,
		Example: "  croft harvest forget i-0a1b2c", Args: takes(1, -1), ValidArgsFunction: s.completer(s.looseIDs),
		RunE: s.remote(func(ctx context.Context, ids []string) error {
			if _, err := s.client.ForgetInstances(ctx, &croftv1.ForgetInstancesRequest{Model: s.model(), Instances: ids}); err != nil {
				return err
			}
			s.notef("Forgot %s. One that still has this model's tags is now a stray.", text.Count(len(ids), "instance"))
			return nil
		}),
	}
}

// printHarvest prints the instances that no machine holds, and those that the last sweep lacked.
func (s *session) printHarvest(ctx context.Context, ledger *croftv1.HarvestResponse) error {
	status, err := s.status(ctx, s.model())
	if err != nil {
		return err
	}
	absent := slices.DeleteFunc(status.GetMachines(), func(m *croftv1.Machine) bool { return !m.GetInstance().GetAbsent() })
	return s.print(output.Fields(ledger).With("absent", output.Messages(absent)), func() {
		printLedger(s.out, ledger)
		for _, m := range absent {
			s.linef("Instance %s of machine %s is absent from the list.", m.GetInstance().GetId(), m.GetId())
		}
	})
}
