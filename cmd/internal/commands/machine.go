package commands

import (
	"context"
	"crypto/rand"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/enlist"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
)

func newMachine(s *session) *cobra.Command {
	return group("machine", "Add, inspect and remove machines and containers",
		newMachineAdd(s), newMachineRemove(s), newMachineRetry(s), newMachineUpgrade(s),
		newMachineList(s), newMachineShow(s), newMachineHistory(s), newMachineLogs(s), newMachineReport(s))
}

// takesIDs accepts from least to most machine ids.
func takesIDs(least, most int) cobra.PositionalArgs {
	return cobra.MatchAll(takes(least, most), func(_ *cobra.Command, ids []string) error {
		for _, id := range ids {
			if _, err := machine.ParseID(id); err != nil {
				return err
			}
		}
		return nil
	})
}

func newMachineAdd(s *session) *cobra.Command {
	var count int64
	var constraintWords, settings []string
	request := &croftv1.AddMachinesRequest{}
	command := &cobra.Command{
		Use: "add [PLACEMENT]", Short: "Add machines or containers",
		Long: `Add machines or containers, and return once they are recorded.

PLACEMENT is zone=NAME, a container type and a host such as oci:3, or a type
alone for a container on a new machine. With ssh:USER@HOST[:PORT] it installs an
agent on a host that exists, through your own ssh.

The constraints are arch, cores, mem, root-disk, instance-type and zones.`,
		Example: `  croft machine add -n 3 --constraints "cores=2 mem=4G" --wait
  croft machine add oci:0
  croft machine add --base debian:12 --setting network=bridge
  croft machine add ssh:ubuntu@192.0.2.7
  croft machine add zone=a`,
		Args: takes(0, 1),
		RunE: s.remote(func(ctx context.Context, args []string) (err error) {
			request.Model, request.RequestId, request.Count = s.model(), rand.Text(), int32(count)
			request.Placement, request.Constraints = strings.Join(args, ""), strings.Join(constraintWords, " ")
			if count < 1 || count > math.MaxInt32 {
				return usagef("cannot add %d machines", count)
			}
			if request.Settings, err = parsePairs(settings); err != nil {
				return err
			}
			added, err := s.addMachines(ctx, request)
			if err != nil {
				return err
			}
			if err := s.print(added, func() { s.printEach("Added", added.GetMachines()) }); err != nil {
				return err
			}
			return s.waitIfAsked(ctx, follow.Ready(added.GetMachines()...))
		}),
	}
	command.Flags().Int64VarP(&count, "count", "n", 1, "how many to add")
	command.Flags().StringArrayVar(&constraintWords, "constraints", nil, `the hardware, as in "cores=2 mem=4G"`)
	command.Flags().StringVar(&request.Base, "base", "", "the image to start")
	command.Flags().StringArrayVar(&settings, "setting", nil, "KEY=VALUE in the place of the cloud's own; croft cloud types says which")
	return s.prints(s.waits(command))
}

func (s *session) addMachines(ctx context.Context, request *croftv1.AddMachinesRequest) (*croftv1.AddMachinesResponse, error) {
	if target, ok := strings.CutPrefix(request.GetPlacement(), "ssh:"); ok {
		host, err := enlist.ParseHost(target)
		if err != nil {
			return nil, usage(err)
		}
		if request.GetCount() != 1 || request.GetConstraints() != "" || request.GetBase() != "" || len(request.GetSettings()) > 0 {
			return nil, usagef("a host is enlisted once, and as it is; leave out -n, --constraints, --base and --setting")
		}
		id, err := s.enlist(ctx, host)
		return &croftv1.AddMachinesResponse{Machines: []string{id}}, err
	}
	if _, err := machine.ParsePlacement(request.GetPlacement()); err != nil {
		return nil, usage(err)
	}
	if _, err := constraints.Parse(request.GetConstraints()); err != nil {
		return nil, usage(err)
	}
	request.Base = resolveBase(request.GetBase(), ".")
	return s.client.AddMachines(ctx, request)
}

func (s *session) printEach(verb string, ids []string) {
	if len(ids) == 1 {
		s.linef("%s machine %s", verb, ids[0])
	} else {
		s.linef("%s %d machines: %s", verb, len(ids), text.Join(ids))
	}
}
