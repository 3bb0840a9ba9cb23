package commands

import (
	"context"

	"connectrpc.com/connect"
	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/filter"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/core/machine"
)

func newWaitCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:   "wait [POOL|MACHINE]...",
		Short: "Wait until pools and machines are ready",
		Long: `Wait until those pools and machines, or else all, are ready, with their
containers, and no pool among them is still rolling. A pool with on-exit: replace
needs only one machine that is ready.

It exits 0 when they are, 1 on an error that nothing will retry within a minute,
and 4 when the time-out passes while the work goes on.`,
		Example: `  croft wait
  croft wait web 7 --timeout 2m`,
		ValidArgsFunction: s.completeWith(s.poolAndMachineNames),
		RunE:              s.withController(s.waitUntilReady),
	}
	s.addTimeoutFlag(command)
	return command
}

func (s *session) waitUntilReady(ctx context.Context, names []string) error {
	for i, name := range names {
		var err error
		names[i], _, err = s.resolveTarget(ctx, name)
		if err != nil {
			return err
		}
	}
	_, err := s.waitFor(ctx, s.modelName(), follow.Ready(names...))
	return err
}

// resolveTarget returns the name of the pool, or else the id of the machine, that a user has typed. A pool goes
// before a machine of the same name, unless that is the user's own.
func (s *session) resolveTarget(ctx context.Context, typed string) (_ string, isPool bool, _ error) {
	if _, err := machine.ParseID(typed); err == nil {
		return typed, false, nil
	}
	status, err := s.getStatus(ctx, s.modelName())
	if err != nil {
		return "", false, err
	}
	noSuchPool := filter.Filter{Pools: []string{typed}}.CheckPools(status)
	if !machine.IsName(typed) {
		return typed, true, noSuchPool
	}

	response, err := s.client.GetMachine(ctx, &croftv1.GetMachineRequest{Model: s.modelName(), Machine: typed})
	isOwnMachine := err == nil && s.isOwnMachine(ctx, response.GetMachine())
	namesPool := noSuchPool == nil
	switch {
	case namesPool && !isOwnMachine:
		return typed, true, nil
	case connect.CodeOf(err) == connect.CodeNotFound:
		return "", false, errors.Errorf("%v; no machine has that name either", noSuchPool)
	default:
		return response.GetMachine().GetId(), false, err
	}
}

func (s *session) isOwnMachine(ctx context.Context, m *croftv1.Machine) bool {
	response, err := s.client.GetController(ctx, &croftv1.GetControllerRequest{})
	return err == nil && m.GetClaim().GetBy() == response.GetCaller().GetName()
}

// waitFor shows progress until a model has reached a goal, for at most --timeout. It returns the
// last status that it saw, also together with an error, or nil if it saw none.
func (s *session) waitFor(ctx context.Context, model string, goal follow.Goal) (*follow.Status, error) {
	return follow.Wait(ctx, s.client, model, goal, s.timeout, s.stderr)
}

// waitIfAsked waits for a goal in the command's model, if the command was given --wait.
func (s *session) waitIfAsked(ctx context.Context, goal follow.Goal) error {
	if !s.waitFlag {
		return nil
	}
	_, err := s.waitFor(ctx, s.modelName(), goal)
	return err
}
