package follow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/status"
	"github.com/croftworks/croft/core/text"
)

// Progress is how near a status is to a goal.
type Progress struct {
	// Done of Total machines are Verb, as in "ready".
	Done, Total int
	Verb        string

	// Spared counts those that are not done, and that their pools can do without.
	Spared int

	// Waiting has the machines that are not done, and Others says what else is not.
	Waiting []*croftv1.Machine
	Others  []string
}

// Reached reports whether nothing is left to wait for.
func (p Progress) Reached() bool {
	return len(p.Waiting) == 0 && len(p.Others) == 0
}

// Reasons returns a line for each of the first few things that are waited for.
func (p Progress) Reasons(most int) []string {
	var lines []string
	slices.SortFunc(p.Waiting, byID)
	for _, m := range p.Waiting[:min(len(p.Waiting), most)] {
		otherwise := "it is being removed"
		if machine.Life(m.GetLife()) == machine.Alive {
			otherwise = "starting run"
		}
		lines = append(lines, fmt.Sprintf("machine %s: %s", m.GetId(), cmp.Or(Message(m), otherwise)))
	}
	lines = append(lines, p.Others[:min(len(p.Others), most-len(lines))]...)
	if more := len(p.Waiting) + len(p.Others) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return lines
}

// Message returns the one message that says most about a machine.
func Message(m *croftv1.Machine) string {
	if instance.Status(m.GetInstance().GetStatus()) == instance.Running {
		return cmp.Or(m.GetAgent().GetMessage(), m.GetInstance().GetMessage())
	}
	return cmp.Or(m.GetInstance().GetMessage(), m.GetAgent().GetMessage())
}

// A Goal judges a status. It fails if waiting cannot help.
type Goal func(*Status) (Progress, error)

// Ready is the goal that pools and machines work, with their containers. With no
// names it is that all do.
func Ready(names ...string) Goal {
	named := setOf(names)
	first := true
	return func(s *Status) (Progress, error) {
		p := Progress{Verb: "ready"}
		if err := checkNames(s, names, first); err != nil {
			return p, err
		}
		first = false
		var failed Progress
		pools := map[string]*croftv1.Pool{}
		for _, pool := range s.Pools {
			if len(named) > 0 && !named[pool.GetName()] {
				continue
			}
			pools[pool.GetName()] = pool
			switch line := fmt.Sprintf("pool %s: %s", pool.GetName(), pool.GetMessage()); status.PoolStatus(pool.GetStatus()) {
			case status.PoolReady, status.PoolExpired:
			case status.PoolFailed:
				failed.Others = append(failed.Others, line)
			default:
				p.Others = append(p.Others, line)
			}
		}
		for _, m := range s.Machines {
			pool := cmp.Or(m.GetPool(), s.Machines[m.GetHost()].GetPool())
			if len(named) > 0 && !named[m.GetId()] && !named[m.GetHost()] && !named[pool] {
				continue
			}
			// A pool speaks for what it has made: it may be about to replace it, or not need it yet.
			spokenFor := m.Index != nil && pools[pool] != nil && !named[m.GetId()]
			switch p.Total++; {
			case working(m):
				p.Done++
			case spokenFor && status.PoolStatus(pools[pool].GetStatus()) == status.PoolReady:
				p.Total, p.Spared = p.Total-1, p.Spared+1
			// A new host starts its containers afresh.
			case hasFailed(m) && !spokenFor && instance.Status(s.Machines[m.GetHost()].GetInstance().GetStatus()) != instance.Destroying:
				failed.Waiting = append(failed.Waiting, m)
			default:
				p.Waiting = append(p.Waiting, m)
			}
		}
		for _, name := range names {
			if host := s.Machines[s.Machines[name].GetHost()]; host != nil && hasFailed(host) && !named[host.GetId()] {
				failed.Waiting = append(failed.Waiting, host)
			}
		}
		if !failed.Reached() {
			return p, errors.New(strings.Join(failed.Reasons(5), "\n"))
		}
		return p, nil
	}
}

// Counted is the goal that a pool still has the count that it was given.
func Counted(name string, count int32) Goal {
	return func(s *Status) (Progress, error) {
		for _, pool := range s.Pools {
			expired := status.PoolStatus(pool.GetStatus()) == status.PoolExpired
			if pool.GetName() == name && pool.GetCount() != count && !expired {
				return Progress{}, errors.Errorf("another change has set the count of pool %s to %d", name, pool.GetCount())
			}
		}
		return Progress{}, nil
	}
}

func checkNames(s *Status, names []string, first bool) error {
	if machine.Life(s.Model.GetLife()) != machine.Alive {
		return errors.New("the model is being removed")
	}
	var pools []string
	for _, pool := range s.Pools {
		pools = append(pools, pool.GetName())
	}
	for _, name := range names {
		_, notID := machine.ParseID(name)
		switch {
		case s.Machines[name] != nil || slices.Contains(pools, name):
		case !first:
			return errors.Errorf("%s was removed", name)
		case notID != nil:
			return errors.Errorf("there is no pool %q; %s", name, text.Suggest(name, pools))
		default:
			return errors.Errorf("there is no machine %s in model %q; list them with: croft machine list -m %[2]s", name, s.Model.GetName())
		}
	}
	return nil
}

func working(m *croftv1.Machine) bool {
	return machine.Life(m.GetLife()) == machine.Alive && instance.Status(m.GetInstance().GetStatus()) == instance.Running &&
		machine.AgentStatus(m.GetAgent().GetStatus()) == machine.AgentStarted && m.GetAgent().GetConnected() &&
		machine.RunStatus(m.GetRun().GetStatus()) != machine.RunPending && m.GetRun().GetMessage() == ""
}

func hasFailed(m *croftv1.Machine) bool {
	record := inventory.Machine{
		Life:     machine.Life(m.GetLife()),
		Instance: inventory.Instance{Status: instance.Status(m.GetInstance().GetStatus())},
		Agent:    inventory.Agent{Status: machine.AgentStatus(m.GetAgent().GetStatus())},
	}
	return record.Failed()
}

// Upgraded is the goal that the machines' agents have been replaced. It fails only once
// every upgrade has ended.
func Upgraded(ids ...string) Goal {
	pending := setOf(ids)
	return func(s *Status) (Progress, error) {
		p, failed := Progress{Verb: "upgraded", Total: len(ids)}, Progress{}
		for _, id := range ids {
			m := s.Machines[id]
			switch upgrade := machine.UpgradeStatus(m.GetAgent().GetUpgrade()); {
			case upgrade == machine.UpgradePending:
				p.Waiting = append(p.Waiting, m)
			case upgrade == machine.UpgradeFailed:
				failed.Waiting = append(failed.Waiting, m)
			case pending[id] && (machine.Life(m.GetLife()) != machine.Alive || (machine.AgentStatus(m.GetAgent().GetStatus()) == machine.AgentPending && !m.GetAgent().GetConnected())):
				failed.Others = append(failed.Others, "machine "+id+" was removed or started anew before its upgrade had ended")
			default:
				p.Done, pending[id] = p.Done+1, false
			}
		}
		if p.Reached() && !failed.Reached() {
			return p, errors.New(strings.Join(failed.Reasons(5), "\n"))
		}
		return p, nil
	}
}

// Gone is the goal that the machines' records are gone.
func Gone(ids ...string) Goal {
	return func(s *Status) (Progress, error) {
		p := Progress{Verb: "removed", Total: len(ids)}
		for _, id := range ids {
			if m := s.Machines[id]; m != nil {
				p.Waiting = append(p.Waiting, m)
			}
		}
		p.Done = p.Total - len(p.Waiting)
		return p, nil
	}
}

// Empty is the goal that the model has no machines.
func Empty() Goal {
	most := 0
	return func(s *Status) (Progress, error) {
		most = max(most, len(s.Machines))
		p := Progress{Verb: "removed", Total: most, Done: most - len(s.Machines)}
		for _, m := range s.Machines {
			p.Waiting = append(p.Waiting, m)
		}
		return p, nil
	}
}

// Pruned is the goal that no machine is left of a pool that is gone.
func Pruned() Goal {
	return func(s *Status) (Progress, error) {
		pools := map[string]bool{"": true}
		for _, pool := range s.Pools {
			pools[pool.GetName()] = true
		}
		p := Progress{Verb: "removed"}
		for _, m := range s.Machines {
			if !pools[m.GetPool()] {
				p.Total, p.Waiting = p.Total+1, append(p.Waiting, m)
			}
		}
		return p, nil
	}
}

// Dead is the goal that the model's removal has ended.
func Dead() Goal {
	empty := Empty()
	return func(s *Status) (Progress, error) {
		p, err := empty(s)
		if machine.Life(s.Model.GetLife()) != machine.Dead {
			p.Others = []string{fmt.Sprintf("model %s: %s", s.Model.GetName(), s.Model.GetMessage())}
		}
		return p, err
	}
}

// All is the goal that each of the goals is reached.
func All(goals ...Goal) Goal {
	return func(s *Status) (p Progress, err error) {
		for _, goal := range goals {
			if p, err = goal(s); err != nil || !p.Reached() {
				break
			}
		}
		return p, err
	}
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
