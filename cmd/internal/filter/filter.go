// Package filter picks machines by pool and by status, for the flags --pool and --status.
// Begin with Filter.Apply.
package filter

import (
	"cmp"
	"iter"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
)

// Busy and Idle are not statuses in the API, but a filter takes them as if they were.
const (
	Busy = "busy"
	Idle = "idle"
)

// Statuses lists the words that a filter takes as statuses.
func Statuses() []string {
	return []string{
		string(instance.Pending),
		string(instance.Allocating),
		string(instance.Running),
		string(instance.Failed),
		string(instance.PoweredOff),
		string(instance.Missing),
		string(instance.Destroying),
		string(machine.AgentStarted),
		string(machine.AgentDown),
		string(machine.AgentStopped),
		string(machine.RunFailed),
		string(machine.Dying),
		string(machine.Dead),
		Busy,
		Idle,
	}
}

// A Filter picks the machines that are in any of its pools, and have any of its statuses. An empty
// list sets no condition. A container counts as being in its host's pool.
type Filter struct {
	Pools    []string
	Statuses []string
}

// IsEmpty reports whether the filter has no condition, and so picks every machine.
func (f Filter) IsEmpty() bool {
	return len(f.Pools) == 0 && len(f.Statuses) == 0
}

// CheckStatuses refuses a status that no machine could ever have.
func (f Filter) CheckStatuses() error {
	known := Statuses()
	for _, name := range f.Statuses {
		if !slices.Contains(known, name) {
			return errors.Errorf("%q is not a status; %s", name, text.Suggest(name, known))
		}
	}
	return nil
}

// CheckPools refuses a pool that a model does not have. A pool that has been removed still counts
// while any of its machines is left.
func (f Filter) CheckPools(status *croftv1.Status) error {
	return f.CheckPoolsAmong(status.GetPools(), func(yield func(*croftv1.Machine, error) bool) {
		for _, m := range status.GetMachines() {
			if !yield(m, nil) {
				return
			}
		}
	})
}

// CheckPoolsAmong is CheckPools for machines that are not in memory. It reads them only for a name
// that is not among the pools, and then from their beginning.
func (f Filter) CheckPoolsAmong(pools []*croftv1.Pool, machines iter.Seq2[*croftv1.Machine, error]) error {
	var existing []string
	for _, pool := range pools {
		existing = append(existing, pool.GetName())
	}

	for _, name := range f.Pools {
		if slices.Contains(existing, name) {
			continue
		}
		hasMachines, err := hasMachineOfPool(machines, name)
		if err != nil {
			return err
		}
		if !hasMachines {
			return errors.Errorf("there is no pool %q; %s", name, text.Suggest(name, existing))
		}
	}
	return nil
}

func hasMachineOfPool(machines iter.Seq2[*croftv1.Machine, error], pool string) (bool, error) {
	// Machines that are in no pool have an empty name for it.
	if pool == "" {
		return false, nil
	}
	for m, err := range machines {
		if err != nil {
			return false, err
		}
		if m.GetPool() == pool {
			return true, nil
		}
	}
	return false, nil
}

// Apply returns a status with only the pools and the machines that the filter picks. The status
// that it is given is not changed, and must list each host just before its containers.
func (f Filter) Apply(status *croftv1.Status) *croftv1.Status {
	if f.IsEmpty() {
		return status
	}

	picked := &croftv1.Status{Model: status.GetModel(), DriftedStacks: status.GetDriftedStacks()}
	for _, pool := range status.GetPools() {
		if f.picksPool(pool.GetName()) {
			picked.Pools = append(picked.Pools, pool)
		}
	}

	picks := f.Picker()
	for _, m := range status.GetMachines() {
		if picks(m) {
			picked.Machines = append(picked.Machines, m)
		}
	}
	return picked
}

// Picker returns a function that reports whether the filter picks a machine. It must be given all
// of a model's machines in turn, each host just before its containers.
func (f Filter) Picker() func(*croftv1.Machine) bool {
	var poolOfLatestHost string
	return func(m *croftv1.Machine) bool {
		if m.GetHost() == "" {
			poolOfLatestHost = m.GetPool()
		}
		pool := cmp.Or(m.GetPool(), poolOfLatestHost)
		return f.picksPool(pool) && f.picksStatusOf(m)
	}
}

func (f Filter) picksPool(name string) bool {
	return len(f.Pools) == 0 || slices.Contains(f.Pools, name)
}

func (f Filter) picksStatusOf(m *croftv1.Machine) bool {
	return len(f.Statuses) == 0 || HasAnyStatus(m, f.Statuses...)
}

// HasAnyStatus reports whether a machine has any of the given words of Statuses.
func HasAnyStatus(m *croftv1.Machine, statuses ...string) bool {
	return slices.ContainsFunc(statuses, func(status string) bool { return hasStatus(m, status) })
}

func hasStatus(m *croftv1.Machine, status string) bool {
	switch status {
	case Busy:
		return m.GetBusy()
	case Idle:
		return !m.GetBusy()
	case string(machine.RunFailed):
		// A run's message says how it last failed, and stays until it has stayed up or ended well.
		return m.GetRun().GetMessage() != ""
	default:
		return status == m.GetInstance().GetStatus() || status == m.GetAgent().GetStatus() || status == m.GetLife()
	}
}
