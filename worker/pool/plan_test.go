package pool

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
)

func TestPlanReachesTheCountAndLosesWorkingMachinesLast(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var members []machine.Machine
		for n := range rapid.Int64Range(0, 12).Draw(t, "machines") {
			members = append(members, machine.Machine{
				ID: machine.NewID(n), Life: machine.Alive,
				Instance: machine.Instance{ID: "i", Status: instance.Running, Zone: rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "zone")},
				Agent:    machine.Agent{Status: rapid.SampledFrom([]machine.AgentStatus{machine.AgentStarted, machine.AgentDown, machine.AgentFailed}).Draw(t, "agent")},
			})
		}
		pool := model.Pool{Count: rapid.IntRange(0, 12).Draw(t, "count")}
		resize := plan(pool, members)
		if got := len(members) + resize.Add - len(resize.Remove); got != pool.Count || (resize.Add > 0 && len(resize.Remove) > 0) {
			t.Fatalf("%+v leaves %d", resize, got)
		}
		var lostWorking, keptBroken bool
		for _, m := range members {
			removed := slices.Contains(resize.Remove, m.ID)
			lostWorking, keptBroken = lostWorking || (removed && m.Ready()), keptBroken || (!removed && !m.Ready())
		}
		if lostWorking && keptBroken {
			t.Fatalf("%+v removes a machine that works, and keeps one that does not", resize)
		}
	})
}
