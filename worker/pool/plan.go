package pool

import (
	"cmp"
	"slices"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
)

// maxStep bounds the records that one transaction adds. Its own changes wake the
// keeper for the next.
const maxStep = 5000

// plan returns what brings a pool to its count, given its live machines and containers.
func plan(pool model.Pool, members []machine.Machine) model.Resize {
	var hosts []machine.Machine
	containers := map[machine.ID][]machine.Machine{}
	for _, m := range members {
		if host := m.ID.Host(); host != "" {
			containers[host] = append(containers[host], m)
		} else {
			hosts = append(hosts, m)
		}
	}
	perHost := 1
	for _, c := range pool.Containers {
		perHost += c.Count
	}
	resize := model.Resize{
		Add:           min(max(0, pool.Count-len(hosts)), maxStep/perHost),
		AddContainers: map[machine.ID][]model.Containers{},
	}

	sortByWorth(hosts, pool.Spec)
	for i, host := range hosts {
		if i >= pool.Count {
			resize.Remove = append(resize.Remove, host.ID)
			continue
		}
		slices.SortStableFunc(containers[host.ID], func(a, b machine.Machine) int { return cmp.Compare(trouble(&a), trouble(&b)) })
		lacking, surplus := pool.Match(containers[host.ID])
		if len(lacking) > 0 {
			resize.AddContainers[host.ID] = lacking
		}
		for _, container := range surplus {
			resize.Remove = append(resize.Remove, container.ID)
		}
	}
	return resize
}

// sortByWorth puts first the machines to keep longest: those that work, then those
// that are current, then those that leave the zones even, then the oldest.
func sortByWorth(hosts []machine.Machine, current machine.Spec) {
	rank := make(map[machine.ID]int, len(hosts))
	byRank := func(a, b machine.Machine) int {
		return cmp.Or(cmp.Compare(rank[a.ID], rank[b.ID]), machine.Compare(a.ID, b.ID))
	}
	for _, m := range hosts {
		rank[m.ID] = 2 * trouble(&m)
		if !m.Equal(current) {
			rank[m.ID]++
		}
	}
	slices.SortFunc(hosts, byRank)
	population := map[string]int{}
	for _, m := range hosts {
		rank[m.ID] = rank[m.ID]*len(hosts) + population[m.Instance.Zone]
		population[m.Instance.Zone]++
	}
	slices.SortFunc(hosts, byRank)
}

// trouble is 0 for a machine that works, and highest for one that never will.
func trouble(m *machine.Machine) int {
	switch {
	case m.Ready():
		return 0
	case m.Failed():
		return 4
	case m.Agent.Status == machine.AgentDown:
		return 3
	case m.Instance.ID == "":
		return 2
	}
	return 1
}
