package status_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/core/scale"
)

// following gives a pool a scale with a max of 2, and some jobs that wait.
func following(idleTimeout time.Duration, waiting int) func(*scene) {
	return func(s *scene) {
		s.pool.Scale = &scale.Policy{Limits: scale.Limits{Max: 2}, IdleTimeout: idleTimeout}
		s.pool.Demand = scale.Demand{Jobs: waiting, Until: now.Add(time.Minute)}
	}
}

func TestAPoolThatFollowsDemandSaysWhyItHasMoreOrFewer(t *testing.T) {
	checkPools(t, []messageCase{
		{given: newScene(0).and(following(time.Minute, 1)), want: "scaling: waiting for 1 machine"},
		{
			given: newScene(2).and(following(time.Minute, 1)).with("0", busy).with("1", busy),
			want:  "ready: it is at its max of 2, with 1 job waiting",
		},
		{
			given: newScene(1).and(following(time.Minute, 0)).with("0"),
			want:  "ready: it keeps 1 more, each until it has been idle for 1m",
		},
		{
			given: newScene(1).and(following(option.Never, 0)).with("0"),
			want:  "ready: it keeps 1 more, since its idle-timeout is never",
		},
		{
			given: newScene(0).and(following(time.Minute, 0)).with("0", dying, busy),
			want:  "ready: removing 1, of which 1 busy, for at most busy-timeout",
		},
	})
}

func TestAJobOnADrainingMachineIsCountedButWantsNoMachine(t *testing.T) {
	got := newScene(0).and(following(time.Minute, 0)).with("0", dying, busy).assess()

	assert.Equal(t, 1, got.Load.AtWork())
	assert.Equal(t, "it wants 0 machines: 0 busy + 0 waiting + 0 spare; it is draining 1 more, each until its job has ended", got.Reason)
}
