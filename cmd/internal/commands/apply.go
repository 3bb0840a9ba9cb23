package commands

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/fleetcodec"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/cmd/internal/question"
	"github.com/croftworks/croft/cmd/internal/view"
	"github.com/croftworks/croft/core/fleet"
)

// applyCommand is croft apply.
type applyCommand struct {
	*session
	request  croftv1.ApplyRequest
	exitCode bool
}

func newApplyCommand(s *session) *cobra.Command {
	c := &applyCommand{session: s}
	command := &cobra.Command{
		Use:   "apply FILE",
		Short: "Make a model what a fleet file declares",
		Long: `Print what differs between a fleet file and its model, and commit it in one
transaction. Applying the same file again changes nothing. It asks before it
removes or replaces machines. It records stacks, and applies none. FILE may be -.`,
		Example: `  croft apply fleet.yaml --wait
  croft apply fleet.yaml --dry-run --exit-code
  croft apply fleet.yaml --prune --yes`,
		Args: exactArgs(1),
		RunE: s.withController(c.run),
	}
	flags := command.Flags()
	flags.BoolVar(&c.request.DryRun, "dry-run", false, "only print what differs")
	flags.BoolVar(&c.request.Prune, "prune", false, "remove the pools that the file lacks, and the empty stacks that it has dropped")
	flags.BoolVar(&c.exitCode, "exit-code", false, "exit 3 if anything differs")
	addAllowUnisolatedFlag(command, &c.request)
	s.addWaitFlags(command)
	s.addFormatFlag(command)
	return command
}

func addAllowUnisolatedFlag(command *cobra.Command, request *croftv1.ApplyRequest) {
	command.Flags().BoolVar(&request.AllowUnisolated, "allow-unisolated", false,
		"run scripts as you, on this host, where runc cannot isolate them")
}

func (c *applyCommand) run(ctx context.Context, args []string) error {
	declared, err := c.readFleet(args[0])
	if err != nil {
		return err
	}
	response, err := c.applyFleet(ctx, declared, &c.request)
	if err != nil {
		return err
	}
	changes := response.GetChanges()
	if err := c.print(output.List("changes", changes), func() { view.FleetChanges(c.stdout, changes) }); err != nil {
		return err
	}

	if c.waitFlag && response.GetCommitted() {
		if _, err := c.waitFor(ctx, declared.Model, fleetGoal(declared.Fleet)); err != nil {
			return err
		}
		if err := c.checkStillApplied(ctx, &c.request, changes); err != nil {
			return err
		}
	}

	if c.exitCode && len(changes) > 0 {
		return errDifference
	}
	return nil
}

// applyFleet fills in a request with a fleet, and sends it. The controller does not commit a fleet
// that would destroy machines, or run scripts unisolated, unless the request allows that. So the
// user is then asked, and the request is sent again.
func (s *session) applyFleet(
	ctx context.Context,
	declared fleetFile,
	request *croftv1.ApplyRequest,
) (*croftv1.ApplyResponse, error) {
	request.Fleet = fleetcodec.Encode(declared.Fleet)
	request.AllowDestroy = s.assumeYes

	askedBefore := false
	for {
		response, err := s.client.Apply(ctx, request)
		if err != nil {
			return nil, err
		}
		if missing := response.GetMissingArchives(); len(missing) > 0 {
			if err := s.attachArchives(ctx, request.GetFleet(), declared.sources, missing); err != nil {
				return nil, err
			}
			continue
		}
		if !askedBefore {
			s.warn(response.GetWarning())
		}
		if response.GetCommitted() || request.GetDryRun() {
			return response, nil
		}

		if askedBefore {
			s.notef("The model has changed since the question was asked, so nothing was applied. It would now be:")
		}
		view.FleetChanges(s.stderr, response.GetChanges())
		if err := s.askToApply(ctx, request, response); err != nil {
			return nil, err
		}
		askedBefore = true
	}
}

// askToApply asks about whatever has kept a fleet from being committed. If the user agrees, it
// records that in the request.
func (s *session) askToApply(ctx context.Context, request *croftv1.ApplyRequest, refusal *croftv1.ApplyResponse) error {
	if refusal.GetUnisolated() && !request.GetAllowUnisolated() {
		// This question is not about destroying, so --yes does not answer it.
		const phrase = "run the file's scripts on the controller's host, with all the rights of its user, " +
			"since runc does not work there"
		if !s.stdinIsTerminal() {
			return errors.Errorf("this would %s; allow it with --allow-unisolated", phrase)
		}
		if err := s.ask(ctx, phrase); err != nil {
			return err
		}
		request.AllowUnisolated = true
	}

	losses := question.ApplyFleet(refusal.GetChanges())
	if losses == "" || s.assumeYes {
		return nil
	}
	if err := s.confirm(ctx, losses); err != nil {
		return err
	}
	// The answer covers only what was shown. The controller refuses again if more would be lost.
	request.AllowDestroy = true
	request.ShownLosses = refusal.GetLosses()
	return nil
}

// fleetGoal is the goal that a fleet's pools are ready, and that nothing is left of removed pools.
func fleetGoal(declared fleet.Fleet) follow.Goal {
	if len(declared.Pools) == 0 {
		// With no names, Ready would wait for everything in the model.
		return follow.AndCleanedUp(follow.Pruned())
	}
	names := mapSlice(declared.Pools, func(pool fleet.Pool) string { return pool.Name })
	return follow.All(follow.Pruned(), follow.Ready(names...))
}

// checkStillApplied fails if somebody has undone what a request did to the pools. A wait cannot
// tell, since it sees only that the pools are ready. So the request is sent again, as a dry run.
func (s *session) checkStillApplied(
	ctx context.Context,
	request *croftv1.ApplyRequest,
	applied []*croftv1.FleetChange,
) error {
	request.DryRun = true
	response, err := s.client.Apply(ctx, request)
	if err != nil {
		return errors.Annotate(err, "cannot check that the model is still as the file declares")
	}

	undone := undonePoolChanges(applied, response.GetChanges())
	if len(undone) == 0 {
		return nil
	}
	return errors.Errorf("another change has undone the apply while it was waited for; "+
		"see who made it with: croft audit\nthe file would now change %s", strings.Join(undone, "\nand "))
}

// undonePoolChanges compares the changes that a fleet file made with those that it would make now.
// It returns a line for each pool that is no longer as the file declares.
func undonePoolChanges(applied, pending []*croftv1.FleetChange) []string {
	var lines []string
	for _, change := range pending {
		if fleet.Kind(change.GetKind()) != fleet.KindPool {
			continue
		}

		changedByFile := slices.ContainsFunc(applied, func(earlier *croftv1.FleetChange) bool {
			return earlier.GetKind() == change.GetKind() && earlier.GetName() == change.GetName()
		})
		// With --prune, the file would remove a pool that somebody has added since. That pool
		// undoes nothing, unless it is one that the file had removed.
		addedByOthers := fleet.Action(change.GetAction()) == fleet.Remove && !changedByFile
		if !addedByOthers {
			lines = append(lines, fmt.Sprintf("pool %s: %s", change.GetName(), strings.Join(change.GetDetails(), "; ")))
		}
	}
	return lines
}
