package scale_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/scale"
)

func TestAPoolWantsWhatIsBusyWaitingAndSpare(t *testing.T) {
	policy := scale.Policy{Limits: scale.Limits{Min: 2, Max: 10, Spare: 1}}

	for want, load := range map[string]scale.Load{
		"2 machines: 0 busy + 0 waiting + 1 spare, but min is 2":            {Idle: 7},
		"6 machines: 2 busy + 3 waiting + 1 spare":                          {Busy: 2, Waiting: 3},
		"10 machines: 8 busy + 3 waiting + 1 spare, but max is 10":          {Busy: 8, Waiting: 3},
		"5 machines: 0 busy + 3 waiting + 1 spare + 1 that can take no job": {Waiting: 3, Broken: 1},
		"4 machines: 0 busy + 1 waiting + 1 spare + 2 that can take no job": {Waiting: 1, Broken: 9},
		"7 machines: 0 busy + 1 waiting + 1 spare + 5 that can take no job": {Waiting: 1, Spent: 5},
	} {
		assert.Equal(t, want, policy.Size(load, time.Time{}).Reason())
	}
}

func TestMaxHoldsJobsOnlyIfTheyHaveNoMachine(t *testing.T) {
	policy := scale.Policy{Limits: scale.Limits{Max: 3, Spare: 2}}

	for load, want := range map[scale.Load]bool{
		{Busy: 3}:                        false,
		{Busy: 2, Waiting: 1}:            false,
		{Busy: 3, Waiting: 1}:            true,
		{Busy: 2, Waiting: 1, Broken: 1}: true,
	} {
		assert.Equal(t, want, policy.Size(load, time.Time{}).IsHeldByMax(), "%+v", load)
	}
}
