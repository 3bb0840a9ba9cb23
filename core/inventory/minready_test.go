package inventory_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
)

var running = runIs(inventory.Run{Status: machine.RunRunning})

func wasBusy(m *inventory.Machine) { m.WasBusy = true }

func TestOnlyAMachineWithARunWaitsForMinReadyToBeTrusted(t *testing.T) {
	policy := inventory.ReplacementPolicy{MinReady: 10 * time.Minute}

	from, up := policy.TrustedFrom(newMachine())
	assert.True(t, up)
	assert.Equal(t, at(2), from)

	from, up = policy.TrustedFrom(newMachine(running))
	assert.True(t, up)
	assert.Equal(t, at(13), from)

	_, up = policy.TrustedFrom(newMachine(running, agentIs(machine.AgentDown)))
	assert.False(t, up)
}

func TestARunSettlesAfterASecondOrMinReadyOrAJob(t *testing.T) {
	for name, test := range map[string]struct {
		machine       *inventory.Machine
		minReady, age time.Duration
		settling      bool
	}{
		"within a second":  {machine: newMachine(running), minReady: time.Hour, age: time.Second - 1, settling: true},
		"after a second":   {machine: newMachine(running), minReady: time.Hour, age: time.Second},
		"after min-ready":  {machine: newMachine(running), minReady: time.Millisecond, age: time.Millisecond},
		"after a job":      {machine: newMachine(running, wasBusy), minReady: time.Hour},
		"that has stopped": {machine: newMachine(runIs(inventory.Run{Status: machine.RunExited})), minReady: time.Hour},
	} {
		policy := inventory.ReplacementPolicy{MinReady: test.minReady}
		assert.Equal(t, test.settling, policy.Settling(test.machine, at(3).Add(test.age)), name)
	}
}

func TestARunEndsEarlyIfItExitsWithinMinReadyWithoutAJob(t *testing.T) {
	policy := inventory.ReplacementPolicy{MinReady: 10 * time.Second}
	exitedAfter := func(lasted time.Duration) change {
		return func(m *inventory.Machine) {
			m.Run = inventory.Run{Status: machine.RunExited, Final: true}
			m.RunLasted = lasted
		}
	}

	for name, test := range map[string]struct {
		machine          *inventory.Machine
		early, didItsJob bool
	}{
		"within min-ready": {machine: newMachine(exitedAfter(10*time.Second - 1)), early: true},
		"at min-ready":     {machine: newMachine(exitedAfter(10 * time.Second)), didItsJob: true},
		"after a job":      {machine: newMachine(exitedAfter(0), wasBusy), didItsJob: true},
		"still running":    {machine: newMachine(running)},
	} {
		assert.Equal(t, test.early, policy.EndedEarly(test.machine), name)
		assert.Equal(t, test.didItsJob, policy.DidItsJob(test.machine), name)
	}
}
