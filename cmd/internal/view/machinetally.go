package view

import (
	"slices"

	"github.com/croftworks/croft/api/croftv1"
)

// A statusPair has the two statuses of a machine.
type statusPair struct{ agent, instance string }

// A machineTally is all that the table of Status needs of a model's machines. Its size does not
// grow with their number.
type machineTally struct {
	total    int
	troubled int
	counts   map[statusPair]int

	// first has the first maxListedMachines machines.
	first []*croftv1.Machine

	// firstTroubled has the first maxTroubledMachines machines of each severity.
	firstTroubled map[severity][]*croftv1.Machine
}

func tallyMachines(machines MachineStream) (*machineTally, error) {
	tally := &machineTally{counts: map[statusPair]int{}, firstTroubled: map[severity][]*croftv1.Machine{}}
	for m, err := range machines {
		if err != nil {
			return nil, err
		}
		tally.add(m)
	}
	return tally, nil
}

func (t *machineTally) add(m *croftv1.Machine) {
	t.total++
	t.counts[statusPair{agent: m.GetAgent().GetStatus(), instance: m.GetInstance().GetStatus()}]++
	if len(t.first) < maxListedMachines {
		t.first = append(t.first, m)
	}

	trouble := severityOf(m)
	if trouble == noTrouble {
		return
	}
	t.troubled++
	if len(t.firstTroubled[trouble]) < maxTroubledMachines {
		t.firstTroubled[trouble] = append(t.firstTroubled[trouble], m)
	}
}

// worst returns at most maxTroubledMachines of the machines that are in trouble, the worst first.
func (t *machineTally) worst() []*croftv1.Machine {
	worst := slices.Concat(t.firstTroubled[failedOrMissing], t.firstTroubled[notWorking], t.firstTroubled[destroyIsFailing])
	return worst[:min(len(worst), maxTroubledMachines)]
}
