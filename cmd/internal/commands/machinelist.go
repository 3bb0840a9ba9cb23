package commands

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/filter"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/cmd/internal/view"
	"github.com/croftworks/croft/core/ci"
)

// machineListCommand is croft machine list.
type machineListCommand struct {
	*session
	filter  filter.Filter
	removed bool
	job     string
}

func newMachineListCommand(s *session) *cobra.Command {
	c := &machineListCommand{session: s}
	command := &cobra.Command{
		Use:   "list",
		Short: "List machines and containers",
		Example: `  croft machine list
  croft machine list --pool ci --status busy
  croft machine list --removed --job 4711`,
		Args: exactArgs(0),
		RunE: s.withController(c.run),
	}
	s.addFilterFlags(command, &c.filter)
	command.Flags().BoolVar(&c.removed, "removed", false, "list the latest 1,000 that are gone instead")
	addJobFlag(command, &c.job)
	s.addFormatFlag(command)
	return command
}

func addJobFlag(command *cobra.Command, job *string) {
	command.Flags().StringVar(job, "job", "", "only the machines of a forge's job, by its id, its name or the address of its page")
}

// hasJob reports whether a machine's job is the one that a user has typed. With nothing typed, any will do.
func hasJob(job *croftv1.ForgeJob, typed string) bool {
	return typed == "" || ci.JobRef{ID: job.GetId(), Name: job.GetName(), URL: job.GetUrl()}.Matches(typed)
}

func (c *machineListCommand) run(ctx context.Context, _ []string) error {
	if c.removed {
		return c.listRemoved(ctx)
	}
	return c.streamFilteredStatus(ctx, c.filter, func(_ *croftv1.Status, machines view.MachineStream) error {
		return c.printMachinesOfJob(machines)
	})
}

// printMachinesOfJob prints the machines that have the job of --job, and without that flag all of them.
func (c *machineListCommand) printMachinesOfJob(machines view.MachineStream) error {
	foundAny := false
	ofJob := machines.Where(func(m *croftv1.Machine) bool {
		matches := hasJob(m.GetJob(), c.job)
		foundAny = foundAny || matches
		return matches
	})
	if err := c.printMachines(ofJob); err != nil {
		return err
	}
	if c.job != "" && !foundAny {
		c.notef("No machine has that job now. To look among those that are gone, add --removed.")
	}
	return nil
}

func (c *machineListCommand) printMachines(machines view.MachineStream) error {
	if c.format == output.AsTable {
		return view.Machines(c.stdout, machines)
	}
	return output.Encode(c.stdout, c.format, output.Object{"machines": output.StreamedMessages(machines)})
}

func (c *machineListCommand) listRemoved(ctx context.Context) error {
	if len(c.filter.Statuses) > 0 {
		return usageErrorf("a machine that is gone has no status, so --status does not go with --removed")
	}
	machines, err := c.findRemovedMachines(ctx, c.filter.Pools, c.job)
	if err != nil {
		return err
	}
	return c.print(output.List("machines", machines), func() { view.RemovedMachines(c.stdout, machines) })
}

// findRemovedMachines returns the machines that are gone, of some pools and of a job. Either may be empty, for any.
func (s *session) findRemovedMachines(ctx context.Context, pools []string, job string) ([]*croftv1.RemovedMachine, error) {
	response, err := s.client.ListRemovedMachines(ctx, &croftv1.ListRemovedMachinesRequest{Model: s.modelName()})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(response.GetMachines(), func(m *croftv1.RemovedMachine) bool {
		isInPool := len(pools) == 0 || slices.Contains(pools, m.GetPool())
		return !isInPool || !hasJob(m.GetJob(), job)
	}), nil
}
