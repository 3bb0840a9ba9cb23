package commands

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/text"
)

func newMachineRemove(s *session) *cobra.Command {
	request := &croftv1.RemoveMachinesRequest{}
	var dryRun bool
	var f filter
	command := &cobra.Command{
		Use: "remove ID... | --pool NAME | --status STATUS", Short: "Remove machines, with their containers",
		Long: `Remove machines. A host takes its containers with it, and a pool replaces a
machine that it loses. The harvest mode says whether the instances are destroyed.
A machine that is busy goes once it no longer is, unless you force it.`,
		Example: `  croft machine remove 3 4/oci/0 --wait
  croft machine remove --pool ci --status down,error
  croft machine remove 3 --keep-instance
  croft machine remove 3 --force --yes`,
		Args: takesIDs(0, -1), ValidArgsFunction: s.completer(s.machineIDs),
		RunE: s.remote(func(ctx context.Context, named []string) error {
			ids, err := s.choose(ctx, named, f)
			if err != nil {
				return err
			}
			if len(ids) == 0 {
				s.notef("No machine matches.")
				return s.followRemovals(ctx, nil, true)
			}
			request.Model = s.model()
			request.Machines = ids
			request.IfPresent = !f.empty()
			var response *croftv1.RemoveMachinesResponse
			err = s.askAgainIfChanged(func() (err error) {
				response, err = s.remove(ctx, request, dryRun)
				return err
			})
			if err != nil {
				return err
			}
			return s.followRemovals(ctx, response.GetRemovals(), dryRun)
		}),
	}
	command.Flags().BoolVar(&request.Force, "force", false, "wait for no agent, and list an instance that cannot be destroyed as kept")
	command.Flags().BoolVar(&request.KeepInstance, "keep-instance", false, "leave the instances running, and list them as kept")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "only print what would go")
	return s.prints(s.waits(s.filters(command, &f)))
}

// remove removes machines, and first asks.
func (s *session) remove(ctx context.Context, request *croftv1.RemoveMachinesRequest, dryRun bool) (*croftv1.RemoveMachinesResponse, error) {
	request.DryRun = dryRun || !s.yes
	response, err := s.client.RemoveMachines(ctx, request)
	if err != nil || dryRun || s.yes {
		return response, err
	}
	removals := response.GetRemovals()
	machines := text.Join(each(removals, (*croftv1.Removal).GetMachine))
	if err := s.confirm(ctx, "remove machine "+machines+", and "+describeDestroys(countDestroyed(removals), removals)); err != nil {
		return nil, err
	}
	request.DryRun = false
	request.Shown = &croftv1.Shown{Removals: removals}
	return s.client.RemoveMachines(ctx, request)
}

// choose returns the machines that were named, or those that a filter picks and that can be removed.
func (s *session) choose(ctx context.Context, named []string, f filter) ([]string, error) {
	if f.empty() == (len(named) == 0) {
		return nil, usagef("name the machines to remove, or else give --pool or --status")
	}
	if f.empty() {
		return named, nil
	}
	status, err := s.filtered(ctx, f)
	picked := slices.DeleteFunc(status.GetMachines(), func(m *croftv1.Machine) bool { return m.GetStack() != "" })
	return each(picked, (*croftv1.Machine).GetId), err
}

func countDestroyed(removals []*croftv1.Removal) int {
	destroyed := 0
	for _, r := range removals {
		if r.GetInstance() != "" && !r.GetKept() {
			destroyed++
		}
	}
	return destroyed
}

// describeDestroys says how many instances are destroyed, and names the kept containers that end with them.
func describeDestroys(destroyed int, removals []*croftv1.Removal) string {
	var ends, busy []string
	for _, r := range removals {
		ends = append(ends, r.GetEnds()...)
		if r.GetEndsWork() {
			busy = append(busy, r.GetMachine())
		}
	}
	what := "destroy " + text.Count(destroyed, "instance")
	if len(ends) > 0 {
		what += " with the kept containers " + text.Join(ends)
	}
	if len(busy) > 0 {
		what += ", which ends the job of busy machine " + text.Join(busy)
	}
	return what
}

func (s *session) followRemovals(ctx context.Context, removals []*croftv1.Removal, dryRun bool) error {
	err := s.print(output.List("removals", removals), func() {
		verb := map[bool]string{false: "Removing", true: "Would remove"}[dryRun]
		for _, r := range removals {
			switch {
			case r.GetInstance() == "":
				s.linef("%s machine %s", verb, r.GetMachine())
			case r.GetBusy() && !r.GetKept():
				s.linef("%s machine %s, with its instance %s, once it is no longer busy", verb, r.GetMachine(), r.GetInstance())
			case r.GetKept():
				s.linef("%s machine %s; its instance %s is kept", verb, r.GetMachine(), r.GetInstance())
			case len(r.GetEnds()) > 0:
				s.linef("%s machine %s, with its instance %s and the kept containers in it: %s", verb, r.GetMachine(), r.GetInstance(), text.Join(r.GetEnds()))
			default:
				s.linef("%s machine %s, with its instance %s", verb, r.GetMachine(), r.GetInstance())
			}
		}
	})
	if err != nil || dryRun {
		return err
	}
	return s.waitIfAsked(ctx, follow.Gone(each(removals, (*croftv1.Removal).GetMachine)...))
}
