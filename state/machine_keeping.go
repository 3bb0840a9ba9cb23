package state

import (
	"slices"

	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
)

// keepsInstanceOf reports whether a machine's instance stays when the machine goes. It does if a
// user said so, or if the harvest mode destroys nothing. An instance that a retry replaces is
// destroyed in any mode.
func (t *modelTx) keepsInstanceOf(m *machineRow) bool {
	if m.Removal.Keep {
		return true
	}
	return !t.Config.HarvestMode.DestroysRemoved() && !m.Removal.Replace
}

// keptContainers are the instances inside a host that are kept, or will be once their machines
// have gone. Destroying the host would end them too.
type keptContainers struct {
	all []instance.ID

	// wanted leaves out those that are only kept because they could not be destroyed, and those
	// whose destroy a user has ordered.
	wanted []instance.ID
}

func (t *modelTx) keptContainersOf(host *machineRow) (keptContainers, error) {
	var kept keptContainers
	if host.isContainer() || t.neverHadContainers[host.ID] {
		return kept, nil
	}

	entries, err := t.ledgerEntriesWhere(ownedOnHost+` AND kind = $3`, host.ID, harvest.Kept)
	if err != nil {
		return keptContainers{}, err
	}
	for _, entry := range entries {
		kept.all = append(kept.all, entry.Instance)
		if !entry.unwanted && !entry.Requested {
			kept.wanted = append(kept.wanted, entry.Instance)
		}
	}

	containers, err := t.containersOf(host.ID)
	if err != nil {
		return keptContainers{}, err
	}
	for _, container := range containers {
		if container.Removal.Keep && container.Instance.ID != "" {
			kept.all = append(kept.all, container.Instance.ID)
			kept.wanted = append(kept.wanted, container.Instance.ID)
		}
	}
	return kept, nil
}

// notGivenUp returns the wanted containers that no user has agreed to lose with their host. The
// host's instance is kept for as long as there are any.
func (k keptContainers) notGivenUp(host *machineRow) []instance.ID {
	return slices.DeleteFunc(slices.Clone(k.wanted), func(id instance.ID) bool {
		return slices.Contains(host.Removal.Ends, id)
	})
}
