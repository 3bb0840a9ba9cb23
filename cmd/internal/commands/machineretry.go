package commands

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/core/text"
)

func newMachineRetry(s *session) *cobra.Command {
	var all bool
	command := &cobra.Command{
		Use: "retry ID... | --all", Short: "Try failed machines again",
		Long: `Try machines or containers again after an error, at once and with a fresh count
of retries. If one has an instance, it asks, and then destroys that first. An oci,
lxd or process instance that is only powered off is booted again, with its files.
With --all, pools that are backing off also add machines at once.`,
		Example: `  croft machine retry 7 --wait
  croft machine retry --all --yes`,
		Args: takesIDs(0, -1), ValidArgsFunction: s.completer(s.machineIDs),
		RunE: s.remote(func(ctx context.Context, ids []string) error {
			if all == (len(ids) > 0) {
				return usagef("name the machines to retry, or give --all")
			}
			var retried *croftv1.RetryMachinesResponse
			err := s.askAgainIfChanged(func() (err error) {
				retried, err = s.retry(ctx, ids)
				return err
			})
			if err != nil {
				return err
			}
			if len(retried.GetMachines()) == 0 {
				return s.print(retried, func() { s.linef("No machine has failed.") })
			}
			if err := s.print(retried, func() { s.printEach("Retrying", retried.GetMachines()) }); err != nil {
				return err
			}
			return s.waitIfAsked(ctx, follow.Ready(retried.GetMachines()...))
		}),
	}
	command.Flags().BoolVar(&all, "all", false, "retry every machine that has failed")
	return s.prints(s.waits(command))
}

// retry retries machines, and first asks if that would destroy an instance.
func (s *session) retry(ctx context.Context, ids []string) (*croftv1.RetryMachinesResponse, error) {
	request := &croftv1.RetryMachinesRequest{Model: s.model(), Machines: ids}
	if s.yes {
		return s.client.RetryMachines(ctx, request)
	}
	request.DryRun = true
	planned, err := s.client.RetryMachines(ctx, request)
	if err != nil {
		return nil, err
	}
	if destroys := planned.GetDestroys(); len(destroys) > 0 {
		machines := text.Join(each(destroys, (*croftv1.Removal).GetMachine))
		if err := s.confirm(ctx, "start machine "+machines+" anew, and "+describeDestroys(len(destroys), destroys)); err != nil {
			return nil, err
		}
	}
	request.DryRun = false
	request.Shown = &croftv1.Shown{Removals: planned.GetDestroys()}
	return s.client.RetryMachines(ctx, request)
}
