package commands

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/cmd/internal/question"
	"github.com/croftworks/croft/cmd/internal/view"
)

// machineRetryCommand is croft machine retry.
type machineRetryCommand struct {
	*session
	all bool
}

func newMachineRetryCommand(s *session) *cobra.Command {
	c := &machineRetryCommand{session: s}
	command := &cobra.Command{
		Use:   "retry MACHINE... | --all",
		Short: "Try failed machines again",
		Long: `Try machines or containers again after an error, at once and with a fresh count
of retries. If one has an instance, it asks, and then destroys that first. An
instance that is only powered off is booted again, with its files.
With --all, pools that are backing off also add machines at once. Claimed machines
are left out.`,
		Example: `  croft machine retry 7 --wait
  croft machine retry --all --yes`,
		Args:              machineArgs(0, unlimited),
		ValidArgsFunction: s.completeWith(s.machineNames),
		RunE:              s.withController(c.run),
	}
	command.Flags().BoolVar(&c.all, "all", false, "retry every machine that has failed")
	s.addWaitFlags(command)
	s.addFormatFlag(command)
	return command
}

func (c *machineRetryCommand) run(ctx context.Context, named []string) error {
	// Exactly one of the two must be given.
	if hasNames := len(named) > 0; hasNames == c.all {
		return usageErrorf("name the machines to retry, or give --all")
	}

	var response *croftv1.RetryMachinesResponse
	err := c.askAgainIfChanged(func() error {
		var err error
		response, err = c.askAndRetry(ctx, named)
		return err
	})
	if err != nil {
		return err
	}

	retried := response.GetMachines()
	if len(retried) == 0 {
		return c.print(response, func() { c.linef("No machine has failed.") })
	}
	if err := c.print(response, func() { view.MachinesActedOn(c.stdout, "Retrying", retried) }); err != nil {
		return err
	}
	return c.waitIfAsked(ctx, follow.Ready(retried...))
}

// askAndRetry retries the named machines, or with no names all that have failed. It first asks if
// a dry run shows that an instance would be destroyed.
func (c *machineRetryCommand) askAndRetry(ctx context.Context, named []string) (*croftv1.RetryMachinesResponse, error) {
	request := &croftv1.RetryMachinesRequest{Model: c.modelName(), Machines: named}
	if c.assumeYes {
		return c.client.RetryMachines(ctx, request)
	}

	request.DryRun = true
	preview, err := c.client.RetryMachines(ctx, request)
	if err != nil {
		return nil, err
	}
	destroys := preview.GetDestroys()
	if len(destroys) > 0 {
		if err := c.confirm(ctx, question.RetryMachines(destroys)); err != nil {
			return nil, err
		}
	}

	request.DryRun = false
	request.Shown = &croftv1.Shown{Removals: destroys}
	return c.client.RetryMachines(ctx, request)
}
