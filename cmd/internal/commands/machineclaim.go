package commands

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/cmd/internal/view"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/core/text"
)

const (
	// quietWait is how long a claim may take before its user is told that it waits.
	quietWait = time.Second

	maxUserListSize = 1 << 20
)

// machineClaimCommand is croft machine claim.
type machineClaimCommand struct {
	*session

	name     string
	lifetime time.Duration
	userList string
}

func newMachineClaimCommand(s *session) *cobra.Command {
	c := &machineClaimCommand{session: s}
	command := &cobra.Command{
		Use:   "claim POOL",
		Short: "Get a machine of your own from a pool",
		Long: `Get a ready machine from a pool that has claims, and wait for one if it has no spare.
The machine is yours until you remove it, which deletes its volumes, or until the
claim runs out. Then they are kept for seven days, for a claim with the same name.
With --users, an admin makes a member and a claim for each name in a file, and
prints their tokens. Users who have both already are left as they are.`,
		Example: `  croft machine claim dev --name box --for 8h
  croft machine claim lab --users students.txt`,
		Args:              exactArgs(1),
		ValidArgsFunction: s.completeWith(s.claimablePoolNames),
		RunE:              s.withController(c.run),
	}
	command.Flags().StringVar(&c.name, "name", "", "what to call it (default USER-POOL)")
	addLifetimeFlag(command, &c.lifetime, "how long to keep it (default: the pool's max-time)")
	command.Flags().StringVar(&c.userList, "users", "", "a file with one user's name on each line, or - for standard input")
	s.addTimeoutFlag(command)
	s.addFormatFlag(command)
	return command
}

// addLifetimeFlag gives a command the flag --for, which leaves 0 unless it is given.
func addLifetimeFlag(command *cobra.Command, lifetime *time.Duration, usage string) {
	command.Flags().Var(durationValue{Duration: option.Duration{Of: lifetime, Least: time.Second}}, "for", usage)
	command.Flags().Lookup("for").DefValue = ""
}

func durationUnlessZero(duration time.Duration) *durationpb.Duration {
	if duration == 0 {
		return nil
	}
	return durationpb.New(duration)
}

func (c *machineClaimCommand) run(ctx context.Context, args []string) error {
	pool := args[0]
	if c.userList != "" {
		return c.claimForUsers(ctx, pool)
	}

	claimCtx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	giveUp := time.AfterFunc(max(c.timeout, quietWait), func() { cancel(follow.ErrTimedOut) })
	defer giveUp.Stop()
	explanation := time.AfterFunc(quietWait, func() { c.explainWait(claimCtx, pool) })
	defer explanation.Stop()

	response, err := c.client.ClaimMachine(claimCtx, &croftv1.ClaimMachineRequest{
		RequestId: rand.Text(),
		Model:     c.modelName(),
		Pool:      pool,
		Name:      c.name,
		Lifetime:  durationUnlessZero(c.lifetime),
	})
	if err != nil && errors.Is(context.Cause(claimCtx), follow.ErrTimedOut) {
		const format = "pool %s had no ready machine within %v; croft machine list shows any that is still starting for you"
		return errors.WithType(errors.Errorf(format, pool, c.timeout), follow.ErrTimedOut)
	}
	if err != nil {
		return err
	}

	claimed := response.GetMachine()
	return c.print(output.Object{"machines": []string{claimed.GetId()}}, func() { view.Claimed(c.stdout, claimed) })
}

func (c *machineClaimCommand) explainWait(ctx context.Context, name string) {
	if pool, err := c.findPool(ctx, name); err == nil {
		c.notef("Waiting for a machine of pool %s.", output.Plain(text.Clauses(name, pool.GetMessage())))
	}
}

func (c *machineClaimCommand) claimForUsers(ctx context.Context, pool string) error {
	list, err := c.readInput(c.userList, maxUserListSize)
	if err != nil {
		return err
	}
	users, err := access.ParseUserList(inputName(c.userList), list)
	if err != nil {
		return err
	}
	response, err := c.client.ClaimForUsers(ctx, &croftv1.ClaimForUsersRequest{
		Model:    c.modelName(),
		Pool:     pool,
		Users:    users,
		Name:     c.name,
		Lifetime: durationUnlessZero(c.lifetime),
	})
	if err != nil {
		return err
	}

	// The tokens are never shown again, so they are printed however the wait ends.
	claims := mapSlice(response.GetUsers(), (*croftv1.ClaimForUsersResponse_User).GetClaim)
	status, waitErr := c.waitFor(ctx, c.modelName(), follow.Claimed(claims))

	seats := mapSlice(response.GetUsers(), func(user *croftv1.ClaimForUsersResponse_User) view.Seat {
		seat := view.Seat{User: user.GetClaim().GetBy(), Name: user.GetClaim().GetName(), Machine: status.MachineOf(user.GetClaim()).GetId()}
		if user.GetSecret() != "" {
			login := api.Login{Addresses: response.GetAddresses(), CAFingerprint: response.GetCaFingerprint(), Secret: user.GetSecret()}
			seat.Token = login.Encode()
		}
		return seat
	})
	if err := c.print(view.SeatsData(seats), func() { view.Seats(c.stdout, seats) }); err != nil {
		return err
	}
	return waitErr
}

// machineExtendCommand is croft machine extend.
type machineExtendCommand struct {
	*session

	more time.Duration
}

func newMachineExtendCommand(s *session) *cobra.Command {
	c := &machineExtendCommand{session: s}
	command := &cobra.Command{
		Use:   "extend MACHINE",
		Short: "Keep a claimed machine for longer",
		Long: `Add time to the end of a claim. No claim lasts for longer than its pool's max-time in
all, or beyond its pool's expires.`,
		Example:           "  croft machine extend box --for 2h",
		Args:              machineArgs(1, 1),
		ValidArgsFunction: s.completeWith(s.machineNames),
		RunE:              s.withController(c.run),
	}
	addLifetimeFlag(command, &c.more, "how much time to add (default: all that the pool allows)")
	s.addFormatFlag(command)
	return command
}

func (c *machineExtendCommand) run(ctx context.Context, args []string) error {
	request := &croftv1.ExtendClaimRequest{Model: c.modelName(), Machine: args[0], More: durationUnlessZero(c.more)}
	response, err := c.client.ExtendClaim(ctx, request)
	if err != nil {
		return err
	}
	return c.print(response.GetMachine(), func() { view.Extended(c.stdout, response.GetMachine()) })
}
