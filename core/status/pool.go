package status

import (
	"fmt"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/text"
)

// PoolStatus says how near a pool is to what it declares.
type PoolStatus string

// The statuses of a pool.
const (
	PoolReady   PoolStatus = "ready"
	PoolScaling PoolStatus = "scaling"
	PoolFailed  PoolStatus = "error"
)

// Pool is how a pool stands.
type Pool struct {
	Status  PoolStatus
	Message string

	// Ready counts its working machines, and Outdated those that were made from
	// other constraints or another base than it has now.
	Ready, Outdated int
}

// Assess judges a pool by the machines and containers that it made.
func (s Summary) Assess(pool model.Pool, members []*Member) Pool {
	var p Pool
	var failed, hosts []machine.ID
	var leaving, starting int
	containers := map[machine.ID][]machine.Machine{}
	for _, m := range members {
		host := m.ID.Host()
		switch {
		case m.Life != machine.Alive:
			leaving++
			continue
		case m.Failed():
			failed = append(failed, m.ID)
		case m.Working() && host == "":
			p.Ready++
		case !m.Working() && host != "":
			starting++
		}
		if host != "" {
			containers[host] = append(containers[host], m.Machine)
		} else if hosts = append(hosts, m.ID); !m.Equal(pool.Spec) {
			p.Outdated++
		}
	}
	surplus := max(0, len(hosts)-pool.Count)
	for _, host := range hosts {
		lacking, extra := pool.Match(containers[host])
		for _, c := range lacking {
			starting += c.Count
		}
		surplus += len(extra)
	}

	p.Status = PoolScaling
	switch {
	case surplus > 0 && s.Model.Paused:
		p.Message = fmt.Sprintf("%d too many stay while the model is paused", surplus)
	case surplus+leaving > 0 && (surplus > 0 || len(failed) == 0):
		p.Message = fmt.Sprintf("removing %d", surplus+leaving)
	case len(failed) > 0:
		p.Status, p.Message = PoolFailed, fmt.Sprintf("%s failed; try again with: croft machine retry --all%s", text.Count(len(failed), "machine"), s.flag())
	case p.Ready < pool.Count:
		p.Message = "waiting for " + text.Count(pool.Count-p.Ready, "machine")
	case starting > 0:
		p.Message = "waiting for " + text.Count(starting, "container")
	case p.Outdated > 0:
		p.Status, p.Message = PoolReady, fmt.Sprintf("%d have older constraints or base; remove them to get new ones", p.Outdated)
	default:
		p.Status = PoolReady
	}
	return p
}
