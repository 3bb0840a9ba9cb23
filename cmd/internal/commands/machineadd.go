package commands

import (
	"context"
	"crypto/rand"
	"math"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/cmd/internal/view"
	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/enlist"
	"github.com/croftworks/croft/core/machine"
)

// machineAddCommand is croft machine add.
type machineAddCommand struct {
	*session
	count       int64
	constraints []string
	base        string
	settings    []string
}

func newMachineAddCommand(s *session) *cobra.Command {
	c := &machineAddCommand{session: s}
	command := &cobra.Command{
		Use:   "add [PLACEMENT]",
		Short: "Add machines or containers",
		Long: `Add machines or containers, and return once they are recorded.

PLACEMENT is zone=NAME, a container type and a host such as oci:3, or a type
alone for a container on a new machine. With ssh:USER@HOST[:PORT] it installs an
agent on a host that exists, through your own ssh.

The constraints are arch, cores, mem, root-disk, pids, instance-type and zones.`,
		Example: `  croft machine add -n 3 --constraints "cores=2 mem=4G" --wait
  croft machine add oci:0
  croft machine add --base debian:12 --setting network=bridge
  croft machine add ssh:ubuntu@192.0.2.7
  croft machine add zone=a`,
		Args: rangeArgs(0, 1),
		RunE: s.withController(c.run),
	}
	flags := command.Flags()
	flags.Int64VarP(&c.count, "count", "n", 1, "how many to add")
	flags.StringArrayVar(&c.constraints, "constraints", nil, `the hardware, as in "cores=2 mem=4G"`)
	flags.StringVar(&c.base, "base", "", "the image to start")
	flags.StringArrayVar(&c.settings, "setting", nil,
		"KEY=VALUE in the place of the cloud's own; croft cloud types says which")
	s.addWaitFlags(command)
	s.addFormatFlag(command)
	return command
}

func (c *machineAddCommand) run(ctx context.Context, args []string) error {
	if c.count < 1 || c.count > math.MaxInt32 {
		return usageErrorf("cannot add %d machines", c.count)
	}
	settings, err := parsePairs(c.settings)
	if err != nil {
		return err
	}

	var added *croftv1.AddMachinesResponse
	placement := optionalArg(args)
	if sshTarget, isExistingHost := strings.CutPrefix(placement, "ssh:"); isExistingHost {
		added, err = c.addExistingHost(ctx, sshTarget)
	} else {
		added, err = c.addNewMachines(ctx, placement, settings)
	}
	if err != nil {
		return err
	}

	ids := added.GetMachines()
	if err := c.print(added, func() { view.MachinesActedOn(c.stdout, "Added", ids) }); err != nil {
		return err
	}
	return c.waitIfAsked(ctx, follow.Ready(ids...))
}

// joinedConstraints returns the values of all the --constraints flags as one.
func (c *machineAddCommand) joinedConstraints() string {
	return strings.Join(c.constraints, " ")
}

func (c *machineAddCommand) addNewMachines(
	ctx context.Context,
	placement string,
	settings map[string]string,
) (*croftv1.AddMachinesResponse, error) {
	// The controller checks both too, but a mistake that is found here counts as wrong usage.
	_, host, _ := strings.Cut(placement, ":")
	if _, err := machine.ParsePlacement(placement); err != nil && !machine.IsName(host) {
		return nil, asUsageError(err)
	}
	if _, err := constraints.Parse(c.joinedConstraints()); err != nil {
		return nil, asUsageError(err)
	}

	return c.client.AddMachines(ctx, &croftv1.AddMachinesRequest{
		RequestId:   rand.Text(),
		Model:       c.modelName(),
		Count:       int32(c.count),
		Placement:   placement,
		Constraints: c.joinedConstraints(),
		Base:        resolveBase(c.base, workingDir),
		Settings:    settings,
	})
}

// addExistingHost enlists the host USER@HOST[:PORT], and answers as the call for new machines does.
func (c *machineAddCommand) addExistingHost(ctx context.Context, target string) (*croftv1.AddMachinesResponse, error) {
	host, err := enlist.ParseHost(target)
	if err != nil {
		return nil, asUsageError(err)
	}
	describesNewMachines := c.count != 1 || c.joinedConstraints() != "" || c.base != "" || len(c.settings) > 0
	if describesNewMachines {
		return nil, usageErrorf("a host is enlisted once, and as it is; leave out -n, --constraints, --base and --setting")
	}

	id, err := c.enlistHost(ctx, host)
	if err != nil {
		return nil, errors.Annotatef(err, "cannot enlist %s", host)
	}
	return &croftv1.AddMachinesResponse{Machines: []string{id}}, nil
}
