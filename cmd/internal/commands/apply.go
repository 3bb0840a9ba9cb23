package commands

import (
	"context"
	"io"
	"path/filepath"
	"slices"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/croftv1"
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
transaction. Applying the same file again changes nothing. FILE may be -.`,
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
			}
			if exitCode && len(applied.GetChanges()) > 0 {
				return errDifference
			}
			return nil
		}),
	}
	command.Flags().BoolVar(&request.DryRun, "dry-run", false, "only print what differs")
	command.Flags().BoolVar(&request.Prune, "prune", false, "remove the pools that the file lacks")
	command.Flags().BoolVar(&exitCode, "exit-code", false, "exit 3 if anything differs")
	return s.prints(s.waits(command))
}

// readFleet reads a fleet file, and settles which model it is about.
func (s *session) readFleet(path string) (fleet.Fleet, error) {
	data, err := s.readInput(path, fleet.MaxSize)
	if err != nil {
		return fleet.Fleet{}, err
	}
	f, err := fleet.Parse(inputName(path), data)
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

// apply applies a fleet, and first asks if that would remove machines.
func (s *session) apply(ctx context.Context, f fleet.Fleet, request *croftv1.ApplyRequest) (*croftv1.ApplyResponse, error) {
	request.Fleet, request.AllowDestroy = api.EncodeFleet(f), s.yes
	response, err := s.client.Apply(ctx, request)
	s.warn(response.GetWarning())
	if err != nil || response.GetCommitted() || request.GetDryRun() {
		return response, err
	}
	printChanges(s.err, response.GetChanges())
	losing := slices.DeleteFunc(response.GetChanges(), func(c *croftv1.FleetChange) bool { return !c.GetDestroys() })
	if err := s.confirm(ctx, "remove machines or containers of pool "+text.Join(each(losing, (*croftv1.FleetChange).GetName))); err != nil {
		return nil, err
	}
	request.AllowDestroy = true
	return s.client.Apply(ctx, request)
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
		table.Row(signs[fleet.Action(c.GetAction())]+" "+c.GetKind()+" "+c.GetName(), c.GetDetail())
	}
	if len(changes) == 0 {
		table.Row("Nothing differs.")
	}
	table.Print(w)
}
