package commands

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/fleetcodec"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/text"
)

func newApply(s *session) *cobra.Command {
	var exitCode bool
	request := &croftv1.ApplyRequest{}
	command := &cobra.Command{
		Use: "apply FILE", Short: "Make a model what a fleet file declares",
		Long: `Print what differs between a fleet file and its model, and commit it in one
transaction. Applying the same file again changes nothing. It asks before it
removes or replaces machines. FILE may be -.`,
		Example: `  croft apply fleet.yaml --wait
  croft apply fleet.yaml --dry-run --exit-code
  croft apply fleet.yaml --prune --yes`,
		Args: takes(1, 1),
		RunE: s.remote(func(ctx context.Context, args []string) error {
			declared, err := s.readFleet(args[0])
			if err != nil {
				return err
			}
			applied, err := s.apply(ctx, declared, request)
			if err != nil {
				return err
			}
			if err := s.print(output.List("changes", applied.GetChanges()), func() { printChanges(s.out, applied.GetChanges()) }); err != nil {
				return err
			}
			if s.waiting && applied.GetCommitted() {
				if _, err := s.wait(ctx, declared.Model, fleetGoal(declared)); err != nil {
					return err
				}
				if err := s.checkStillApplied(ctx, request, applied.GetChanges()); err != nil {
					return err
				}
			}
			if exitCode && len(applied.GetChanges()) > 0 {
				return errDifference
			}
			return nil
		}),
	}
	command.Flags().BoolVar(&request.DryRun, "dry-run", false, "only print what differs")
	command.Flags().BoolVar(&request.Prune, "prune", false, "remove the pools that the file lacks")
	unisolatedFlag(command, request)
	command.Flags().BoolVar(&exitCode, "exit-code", false, "exit 3 if anything differs")
	return s.prints(s.waits(command))
}

// readFleet reads a fleet file, and settles which model it is about.
func (s *session) readFleet(path string) (fleet.Fleet, error) {
	data, err := s.readInput(path, fleet.MaxSize)
	if err != nil {
		return fleet.Fleet{}, err
	}
	f, err := fleet.Parse(inputName(path), data, filesBeside(filepath.Dir(path)))
	switch {
	case err != nil:
		return f, err
	case f.Model == "":
		f.Model = s.model()
	case s.modelFlag != "" && s.modelFlag != f.Model:
		return f, errors.Errorf("%s is for model %q, and -m names %q; drop one of them", inputName(path), f.Model, s.modelFlag)
	}
	s.resolveFleet(&f, filepath.Dir(path))
	return f, nil
}

func unisolatedFlag(command *cobra.Command, request *croftv1.ApplyRequest) {
	command.Flags().BoolVar(&request.AllowUnisolated, "allow-unisolated", false, "run scripts as you, on this host, where runc cannot isolate them")
}

// apply applies a fleet, and first asks if that would remove machines, or run scripts unisolated.
func (s *session) apply(ctx context.Context, f fleet.Fleet, request *croftv1.ApplyRequest) (*croftv1.ApplyResponse, error) {
	request.Fleet = fleetcodec.Encode(f)
	request.AllowDestroy = s.yes
	for asked := false; ; asked = true {
		response, err := s.client.Apply(ctx, request)
		if !asked {
			s.warn(response.GetWarning())
		}
		if err != nil || response.GetCommitted() || request.GetDryRun() {
			return response, err
		}
		if asked {
			s.notef("The model has changed since the question was asked, so nothing was applied. It would now be:")
		}
		printChanges(s.err, response.GetChanges())
		if err := s.askToApply(ctx, request, response); err != nil {
			return nil, err
		}
	}
}

// askToApply asks about what kept a fleet from being committed, and notes the answers in the request.
func (s *session) askToApply(ctx context.Context, request *croftv1.ApplyRequest, refused *croftv1.ApplyResponse) error {
	if refused.GetUnisolated() && !request.GetAllowUnisolated() {
		const what = "run the file's scripts on the controller's host, with all the rights of its user, since runc does not work there"
		if !s.canAsk() {
			return errors.Errorf("this would %s; allow it with --allow-unisolated", what)
		}
		if err := s.ask(ctx, what); err != nil {
			return err
		}
		request.AllowUnisolated = true
	}
	losses := describeLosses(refused.GetChanges())
	if losses == "" || s.yes {
		return nil
	}
	if err := s.confirm(ctx, losses); err != nil {
		return err
	}
	request.AllowDestroy = true
	request.ShownLosses = refused.GetLosses()
	return nil
}

// checkStillApplied fails if another change has undone what an apply did to the pools. A wait
// cannot tell, since it only sees that they are ready.
func (s *session) checkStillApplied(ctx context.Context, request *croftv1.ApplyRequest, made []*croftv1.FleetChange) error {
	request.DryRun = true
	again, err := s.client.Apply(ctx, request)
	if err != nil {
		return errors.Annotate(err, "cannot check that the model is still as the file declares")
	}
	var undone []string
	for _, change := range again.GetChanges() {
		madeBefore := slices.ContainsFunc(made, func(c *croftv1.FleetChange) bool {
			return c.GetKind() == change.GetKind() && c.GetName() == change.GetName()
		})
		// A pool that somebody has added since is no business of this file's.
		if fleet.Kind(change.GetKind()) == fleet.KindPool && (madeBefore || fleet.Action(change.GetAction()) != fleet.Remove) {
			undone = append(undone, fmt.Sprintf("pool %s: %s", change.GetName(), strings.Join(change.GetDetails(), "; ")))
		}
	}
	if len(undone) == 0 {
		return nil
	}
	return errors.Errorf("another change has undone the apply while it was waited for; see who made it with: croft audit\n"+
		"the file would now change %s", strings.Join(undone, "\nand "))
}

func describeLosses(changes []*croftv1.FleetChange) string {
	pools := map[string][]string{}
	for _, c := range changes {
		verb := "remove"
		if c.GetReplaces() {
			verb = "replace"
		}
		if c.GetDestroys() {
			pools[verb] = append(pools[verb], c.GetName())
		}
	}
	var losses []string
	for _, verb := range []string{"remove", "replace"} {
		if names := pools[verb]; len(names) > 0 {
			losses = append(losses, verb+" machines or containers of pool "+text.Join(names))
		}
	}
	return strings.Join(losses, ", and ")
}

// fleetGoal is that the file's pools are ready, and that nothing is left of any
// pool that is gone.
func fleetGoal(f fleet.Fleet) follow.Goal {
	goals := []follow.Goal{follow.Pruned()}
	if len(f.Pools) > 0 {
		goals = append(goals, follow.Ready(each(f.Pools, func(p fleet.Pool) string { return p.Name })...))
	}
	return follow.All(goals...)
}

func printChanges(w io.Writer, changes []*croftv1.FleetChange) {
	signs := map[fleet.Action]string{fleet.Add: "+", fleet.Update: "~", fleet.Remove: "-"}
	table := output.NewTable()
	for _, c := range changes {
		subject := signs[fleet.Action(c.GetAction())] + " " + c.GetKind() + " " + c.GetName()
		for _, line := range c.GetDetails() {
			table.Row(subject, line)
			subject = ""
		}
	}
	if len(changes) == 0 {
		table.Row("Nothing differs.")
	}
	table.Print(w)
}
