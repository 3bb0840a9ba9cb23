package agentmonitor

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/internal/presence"
	"github.com/croftworks/croft/internal/uptime"
)

func TestNoAgentIsDownWhileACrowdIsStillReturning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		agents := presence.NewTracker(&uptime.Clock{}).Model("m")
		late := &inventory.Machine{ID: "0", Life: machine.Alive, Agent: inventory.Agent{Status: machine.AgentStarted, Joined: true}}
		left := func() time.Duration {
			return time.Until(nextDeadline(late, agents.Status(late.ID), presence.Status{}, config.Default()).at)
		}
		arrive := func(after time.Duration, count int) {
			time.Sleep(after)
			for n := range count {
				agents.Connect(machine.NewID(int64(1 + n)))
			}
		}
		for _, step := range []struct {
			after time.Duration
			count int
			want  time.Duration
		}{
			{after: 20 * time.Second, count: 5, want: 10 * time.Second},
			{after: 5 * time.Second, count: 100, want: awakeGrace},
			{after: 20 * time.Second, count: 100, want: awakeGrace},
			{after: time.Hour, count: 100, want: awakeGrace - time.Hour}, // these are new machines
		} {
			if arrive(step.after, step.count); left() != step.want {
				t.Errorf("%+v: it has %v left", step, left())
			}
		}
	})
}
