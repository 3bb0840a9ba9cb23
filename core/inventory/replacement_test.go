package inventory_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/option"
)

func parsePolicy(t *testing.T, values map[string]string) inventory.ReplacementPolicy {
	t.Helper()
	policy, err := inventory.ReplacementOptions.Parse(values)
	require.NoError(t, err)
	return policy
}

// If a new key makes this test fail, leave the key's AlwaysEncoded unset. Do not add it here.
func TestTheDefaultReplacementPolicyIsEncodedAsEveryReleaseReadsIt(t *testing.T) {
	want := map[string]string{
		"max-age":         "never",
		"expires":         "never",
		"heal-after":      "5m",
		"max-unhealthy":   "40%",
		"max-surge":       "1",
		"max-unavailable": "0",
		"min-ready":       "10s",
	}
	assert.Equal(t, want, inventory.ReplacementOptions.Encode(parsePolicy(t, nil)))
}

func TestEachKeyOfTheReplacementPolicySetsItsOwnField(t *testing.T) {
	got := parsePolicy(t, map[string]string{
		"max-age":         "1s",
		"expires":         "2s",
		"heal-after":      "never",
		"max-unhealthy":   "4",
		"max-surge":       "5",
		"max-unavailable": "6",
		"min-ready":       "7s",
	})

	want := inventory.ReplacementOptions.Defaults()
	want.MaxAge = time.Second
	want.Expires = option.Deadline{After: 2 * time.Second}
	want.HealAfter = option.Never
	want.MaxUnhealthy = option.Share{N: 4}
	want.MaxSurge = option.Share{N: 5}
	want.MaxUnavailable = option.Share{N: 6}
	want.MinReady = 7 * time.Second
	assert.Equal(t, want, got)
}

func TestARollsBudgetAlwaysAllowsAStep(t *testing.T) {
	for _, test := range []struct {
		maxSurge, maxUnavailable string
		surge, unavailable       int
	}{
		{maxSurge: "1", maxUnavailable: "0", surge: 1, unavailable: 0},
		{maxSurge: "25%", maxUnavailable: "25%", surge: 3, unavailable: 2},
		{maxSurge: "0", maxUnavailable: "5%", surge: 0, unavailable: 1},
		{maxSurge: "0", maxUnavailable: "3", surge: 0, unavailable: 3},
	} {
		policy := parsePolicy(t, map[string]string{"max-surge": test.maxSurge, "max-unavailable": test.maxUnavailable})
		surge, unavailable := policy.Budget(10)
		assert.Equal(t, test.surge, surge, "%+v", test)
		assert.Equal(t, test.unavailable, unavailable, "%+v", test)
	}
}

func TestTooManyAreDownBeyondMaxUnhealthyAndBeyondOne(t *testing.T) {
	policy := parsePolicy(t, map[string]string{"max-unhealthy": "40%"})
	for wanted, most := range map[int]int{0: 1, 2: 1, 5: 2, 9: 3, 10: 4} {
		assert.False(t, policy.TooManyDown(most, wanted), wanted)
		assert.True(t, policy.TooManyDown(most+1, wanted), wanted)
	}
}

func TestABrokenMachineIsHealedAfterHealAfter(t *testing.T) {
	down := agentIs(machine.AgentDown)
	missing := instanceIs(instance.Missing)
	booted := func(m *inventory.Machine) { m.Instance.Booted = at(20) }

	for name, test := range map[string]struct {
		machine   *inventory.Machine
		healAfter string
		awake     time.Time
		want      time.Time
	}{
		"well":                {machine: newMachine(), healAfter: "5m"},
		"down":                {machine: newMachine(down), healAfter: "5m", want: at(7)},
		"with a failed agent": {machine: newMachine(agentIs(machine.AgentFailed)), healAfter: "5m", want: at(7)},
		"unable to start":     {machine: newMachine(instanceIs(instance.Failed), down), healAfter: "5m", want: at(6)},
		"after a restart":     {machine: newMachine(down), healAfter: "5m", awake: at(10), want: at(15)},
		"after a boot":        {machine: newMachine(down, booted), healAfter: "5m", awake: at(10), want: at(25)},
		"missing":             {machine: newMachine(missing), healAfter: "5m", awake: at(10), want: at(1)},
		"missing, unhealed":   {machine: newMachine(missing), healAfter: "never", want: at(1).Add(option.Never)},
	} {
		policy := parsePolicy(t, map[string]string{"heal-after": test.healAfter})
		got, broken := policy.HealsAt(test.machine, test.awake)
		assert.Equal(t, test.want, got, name)
		assert.Equal(t, !test.want.IsZero(), broken, name)
	}
}
