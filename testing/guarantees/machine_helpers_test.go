package guarantees_test

import (
	"strings"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/testing/cluster"
)

// aliveIDs returns the ids of the alive machines and containers, in order, separated by spaces.
func aliveIDs(h *cluster.Harness) string {
	var alive []string
	for _, m := range h.Machines() {
		if m.Life == machine.Alive {
			alive = append(alive, string(m.ID))
		}
	}
	return strings.Join(alive, " ")
}

// hostOf returns the simulated processes of a machine's instance.
func hostOf(h *cluster.Harness, id machine.ID) *cluster.Host {
	return h.Host(h.Machine(id).Instance.ID)
}

// makeAllBusy has every machine begin a job, lets the agents report that, and returns the
// machines' instances.
func makeAllBusy(h *cluster.Harness) []instance.ID {
	var instances []instance.ID
	for _, m := range h.Machines() {
		h.Host(m.Instance.ID).SetBusy(true)
		instances = append(instances, m.Instance.ID)
	}
	h.Pass(time.Second)
	return instances
}

// cutOff keeps the agents of the instances from reaching the controller, until reconnect is
// called. The instances and their jobs go on running.
func cutOff(h *cluster.Harness, instances ...instance.ID) (reconnect func()) {
	for _, id := range instances {
		h.StopAgent(id)
	}
	return func() {
		for _, id := range instances {
			h.StartAgent(id)
		}
	}
}

// countExisting returns how many of the instances the cloud still has.
func countExisting(h *cluster.Harness, instances ...instance.ID) int {
	count := 0
	for _, id := range instances {
		if h.Exists(id) {
			count++
		}
	}
	return count
}

// awaitModelGone waits for the end of the model's removal.
func awaitModelGone(h *cluster.Harness, limit time.Duration) {
	h.Await(limit, "the end of the model's removal", func() bool {
		return h.Summary().Model.Life == machine.Dead
	})
}
