package work_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/work"
)

func TestTheRunPolicyHasItsDocumentedDefaults(t *testing.T) {
	policy, err := work.RunPolicyOptions.Parse(nil)
	require.NoError(t, err)

	assert.Equal(t, work.OnExit("restart"), policy.OnExit)
	assert.Empty(t, policy.Teardown)
	assert.Equal(t, 30*time.Minute, policy.SetupTimeout)
	assert.Equal(t, 6*time.Hour, policy.BusyTimeout)
	assert.Equal(t, 30*time.Second, policy.DrainTimeout)
}

// If a new key makes this test fail, leave the key's AlwaysEncoded unset. Do not add it here.
func TestTheDefaultRunPolicyIsEncodedAsEveryReleaseReadsIt(t *testing.T) {
	want := map[string]string{
		"setup-timeout": "30m",
		"teardown":      "",
		"on-exit":       "restart",
		"busy-timeout":  "6h",
		"drain-timeout": "30s",
	}
	assert.Equal(t, want, work.RunPolicyOptions.Encode(work.RunPolicyOptions.Defaults()))
}

func TestEachKeyOfTheRunPolicySetsItsOwnField(t *testing.T) {
	policy, err := work.RunPolicyOptions.Parse(map[string]string{
		"setup-timeout": "1ms",
		"teardown":      " bye\r\n",
		"on-exit":       "Replace",
		"busy-timeout":  "0s",
		"drain-timeout": "2s",
	})
	require.NoError(t, err)

	want := work.RunPolicyOptions.Defaults()
	want.SetupTimeout = time.Millisecond
	want.Teardown = "bye"
	want.OnExit = work.Replace
	want.BusyTimeout = 0
	want.DrainTimeout = 2 * time.Second
	assert.Equal(t, want, policy)
}

func TestABadRunPolicyIsRefused(t *testing.T) {
	_, err := work.RunPolicyOptions.Parse(map[string]string{"on-exit": "Stop"})
	assert.EqualError(t, err, `bad value for on-exit: "Stop" is not one of restart, replace`)

	_, err = work.RunPolicyOptions.Parse(map[string]string{"setup-timeout": "0s"})
	assert.ErrorContains(t, err, "is not between 1ms and")
}
