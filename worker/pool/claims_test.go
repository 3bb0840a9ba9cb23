package pool

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/option"
)

// withClaimed adds machine 0, which a user has had for an hour, and the claim that lasts for some time from then.
func (s *scenario) withClaimed(length time.Duration, changes ...change) *scenario {
	const id machine.ID = "0"
	claim := inventory.Claim{By: "alice", Name: "box-" + string(id), Machine: id, Began: ago(time.Hour), Length: length}
	s.Pool.Claims = new(inventory.ClaimOptions.Defaults())
	s.Claims = append(s.Claims, claim)
	return s.with(id, append(changes, func(m *inventory.Machine) { m.Holder = claim.Holder() })...)
}

func TestNoRollHealingOrScalingRemovesAClaimedMachine(t *testing.T) {
	for name, s := range map[string]*scenario{
		"outdated": newScenario(1).withClaimed(option.Never, outdated),
		"down":     newScenario(1).withClaimed(option.Never, downFor(time.Hour)),
		"missing":  newScenario(1).withClaimed(option.Never, instanceIs(instance.Missing)),
		"surplus":  newScenario(0).withClaimed(option.Never),
	} {
		assert.True(t, s.plan().Idle(s.Pool), name)
	}
}

func TestAClaimEndsOnTimeUnlessItsModelIsPaused(t *testing.T) {
	lasting := newScenario(1).withClaimed(2 * time.Hour).plan()
	assert.Empty(t, lasting.EndClaims)
	assert.Equal(t, now.Add(time.Hour), lasting.Again)

	assert.Len(t, newScenario(1).withClaimed(time.Hour).plan().EndClaims, 1)
	assert.Empty(t, newScenario(1).withClaimed(time.Hour).and(paused).plan().EndClaims)
}

func TestIdleStopCountsFromTheLastUseOfAMachineOrItsContainers(t *testing.T) {
	inUse := func(m *inventory.Machine) { m.InUse = true }
	justUsed := func(m *inventory.Machine) { m.UsedUntil = ago(time.Minute) }
	justWoken := func(s *scenario) { s.awake = ago(time.Minute) }
	for name, c := range map[string]struct {
		scenario *scenario
		stops    bool
	}{
		"unused for an hour":      {scenario: newScenario(1).withClaimed(option.Never), stops: true},
		"a user is connected":     {scenario: newScenario(1).withClaimed(option.Never, inUse)},
		"a user has just left":    {scenario: newScenario(1).withClaimed(option.Never, justUsed)},
		"a container is busy":     {scenario: newScenario(1).withClaimed(option.Never).with("0/oci/0", busy)},
		"the controller was away": {scenario: newScenario(1).withClaimed(option.Never).and(justWoken)},
		"the model is paused":     {scenario: newScenario(1).withClaimed(option.Never).and(paused)},
	} {
		c.scenario.Pool.Claims.IdleStop = 30 * time.Minute
		assert.Equal(t, c.stops, len(c.scenario.plan().Stop) == 1, name)
	}
}
