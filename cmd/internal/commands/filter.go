package commands

import (
	"cmp"
	"context"
	"slices"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
)

const (
	busyStatus = "busy"
	idleStatus = "idle"
)

// filterStatuses are those of an instance and of an agent, and a few more.
var filterStatuses = []string{
	string(instance.Pending), string(instance.Allocating), string(instance.Running), string(instance.Failed), string(instance.PoweredOff),
	string(instance.Missing), string(instance.Destroying), string(machine.AgentStarted), string(machine.AgentDown), string(machine.AgentStopped),
	string(machine.RunFailed), string(machine.Dying), string(machine.Dead), busyStatus, idleStatus,
}

// A filter picks the machines that are in any of its pools, and have any of its statuses.
type filter struct{ pools, statuses []string }

func (s *session) filters(command *cobra.Command, f *filter) *cobra.Command {
	command.Flags().StringSliceVar(&f.pools, "pool", nil, "only the machines of these pools, with their containers")
	command.Flags().StringSliceVar(&f.statuses, "status", nil, "only those whose agent or instance has one of these statuses, or that are busy, idle, dying or failed in their run")
	_ = command.RegisterFlagCompletionFunc("pool", s.completer(s.poolNames))
	_ = command.RegisterFlagCompletionFunc("status", cobra.FixedCompletions(filterStatuses, cobra.ShellCompDirectiveNoFileComp))
	// An unset variable in a script must not widen what the other flag picks.
	command.PreRunE = func(*cobra.Command, []string) error {
		if (command.Flags().Changed("pool") && len(f.pools) == 0) || (command.Flags().Changed("status") && len(f.statuses) == 0) {
			return usagef("--pool and --status cannot be empty")
		}
		return nil
	}
	return command
}

func (f filter) empty() bool { return len(f.pools)+len(f.statuses) == 0 }

// check refuses what could only be a typing mistake.
func (f filter) check(status *croftv1.Status) error {
	for _, name := range f.statuses {
		if !slices.Contains(filterStatuses, name) {
			return usagef("%q is not a status; %s", name, text.Suggest(name, filterStatuses))
		}
	}
	pools := each(status.GetPools(), (*croftv1.Pool).GetName)
	for _, name := range f.pools {
		if name == "" || !slices.Contains(pools, name) && !slices.ContainsFunc(status.GetMachines(), func(m *croftv1.Machine) bool { return m.GetPool() == name }) {
			return errors.Errorf("there is no pool %q; %s", name, text.Suggest(name, pools))
		}
	}
	return nil
}

// narrow drops from a status what the filter does not pick.
func (f filter) narrow(status *croftv1.Status) *croftv1.Status {
	if f.empty() {
		return status
	}
	inPool := func(name string) bool { return len(f.pools) == 0 || slices.Contains(f.pools, name) }
	picked, poolOf := &croftv1.Status{Model: status.GetModel()}, map[string]string{}
	picked.Pools = slices.DeleteFunc(slices.Clone(status.GetPools()), func(p *croftv1.Pool) bool { return !inPool(p.GetName()) })
	for _, m := range status.GetMachines() { // a host comes before its containers
		poolOf[m.GetId()] = cmp.Or(m.GetPool(), poolOf[m.GetHost()])
		if inPool(poolOf[m.GetId()]) && (len(f.statuses) == 0 || slices.ContainsFunc(f.statuses, func(name string) bool { return hasStatus(m, name) })) {
			picked.Machines = append(picked.Machines, m)
		}
	}
	return picked
}

func hasStatus(m *croftv1.Machine, name string) bool {
	switch name {
	case busyStatus, idleStatus:
		return m.GetBusy() == (name == busyStatus)
	case string(machine.RunFailed):
		return m.GetRun().GetMessage() != ""
	}
	return name == m.GetInstance().GetStatus() || name == m.GetAgent().GetStatus() || name == m.GetLife()
}

// filtered returns the model's status, as far as a filter picks it.
func (s *session) filtered(ctx context.Context, f filter) (*croftv1.Status, error) {
	status, err := s.status(ctx, s.model())
	if err != nil {
		return nil, err
	}
	return f.narrow(status), f.check(status)
}
