package guarantees_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simcloud"
)

func TestPermanentErrorIsNotRetried(t *testing.T) {
	cloud := simcloud.Config{Fault: refuseAll(simcloud.Start, environs.Permanent)}
	cluster.Run(t, cloud, func(t *testing.T, h *cluster.Harness) {
		h.Add(1, "")
		h.AwaitSaying(0, "0", "instance error", "after 1 try")
		h.Pass(time.Hour)
		assert.Equal(t, 1, h.Cloud.Calls(simcloud.Start), "starts")
	})
}

func TestThrottlingCostsNoRetriesAndRecovers(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.Set("provision-retry-count=0")

		// The cloud throttles every second call.
		var calls atomic.Int64
		h.Cloud.SetFault(func(_ context.Context, _ simcloud.Call, proceed func()) error {
			if calls.Add(1)%2 == 0 {
				return simcloud.Refusal(environs.Throttled, errCloud)
			}
			proceed()
			return nil
		})
		h.Add(50, "")
		h.AwaitReady(30*time.Second, 50)

		// The cloud throttles every start, so Croft slows down.
		h.Cloud.SetFault(refuseAll(simcloud.Start, environs.Throttled))
		before := h.Cloud.Calls(simcloud.Start)
		h.Add(50, "")
		h.Pass(time.Minute)
		assert.LessOrEqual(t, h.Cloud.Calls(simcloud.Start)-before, 40, "starts in a minute")

		h.Cloud.SetFault(nil)
		h.AwaitReady(30*time.Second, 100)
	})
}

func TestInvalidCredentialSuspendsTheModelUntilItIsSet(t *testing.T) {
	cures := map[string]func(*testing.T, *cluster.Harness){
		"a user sets a new secret": func(t *testing.T, h *cluster.Harness) {
			setSecret(t, h, "new-secret")
			h.AwaitReady(10*time.Second, 50)
		},
		"a probe finds that the old secret works again": func(_ *testing.T, h *cluster.Harness) {
			h.Cloud.SetFault(nil)
			h.AwaitReady(70*time.Second, 50)
		},
	}
	for name, cure := range cures {
		t.Run(name, func(t *testing.T) {
			cluster.Run(t, simcloud.Config{Latency: time.Second}, func(t *testing.T, h *cluster.Harness) {
				useCredential(t, h, "old-secret")
				h.Set("provision-retry-count=0")

				// The old secret expires after 20 starts.
				var starts atomic.Int64
				h.Cloud.SetFault(simcloud.Refuse(simcloud.Start, func(call simcloud.Call) error {
					if call.Secrets["KEY"] != "old-secret" {
						return nil
					}
					if starts.Add(1) <= 20 {
						return nil
					}
					return simcloud.Refusal(environs.Credential, errors.New("key old-secret has expired"))
				}))
				h.Add(50, "")
				h.Pass(10 * time.Second)
				assert.Equal(t, "key *** has expired", h.Summary().Model.Suspension, "the suspension")

				before := h.Cloud.Calls(simcloud.Start)
				h.Pass(5 * time.Minute)
				assert.Equal(t, 5, h.Cloud.Calls(simcloud.Start)-before, "probes in five sweeps")
				assert.Equal(t, 1, countLogLines(h, "suspending"), "lines about the suspension")

				cure(t, h)
				assert.Equal(t, "", h.Summary().Model.Suspension, "the suspension")
			})
		})
	}
}

// setSecret sets the one secret of the credential "key".
func setSecret(t *testing.T, h *cluster.Harness, secret string) {
	change := state.CredentialChange{Secrets: map[string]string{"KEY": secret}}
	require.NoError(t, h.State().SetCredential(t.Context(), "key", change))
}

// useCredential gives the model's cloud the credential "key", with a secret.
func useCredential(t *testing.T, h *cluster.Harness, secret string) {
	setSecret(t, h, secret)
	cloud, err := h.State().Cloud(t.Context(), "local")
	require.NoError(t, err)
	cloud.Credential = "key"
	require.NoError(t, h.State().UpdateCloud(t.Context(), cloud, nil))
	h.Pass(0)
}

// countLogLines returns how many lines of the workers' log contain part.
func countLogLines(h *cluster.Harness, part string) int {
	lines := 0
	for _, entry := range h.Log.Log() {
		if strings.Contains(entry.Message, part) {
			lines++
		}
	}
	return lines
}

func TestSecretsStayPutWhenTheCloudRepeatsThem(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		useCredential(t, h, "hunter2-hunter2")
		joinSecret := make(chan string, 1)
		h.Cloud.SetFault(simcloud.Refuse(simcloud.Start, func(call simcloud.Call) error {
			joinSecret <- call.Params.Agent.JoinSecret
			return simcloud.Refusal(environs.Permanent, errors.Errorf("\x1b[31mbad request %q\nwith %s and %s",
				call.Params.Agent.UserData(), call.Secrets["KEY"], call.Params.Agent.JoinSecret))
		}))

		h.Add(1, "")
		h.AwaitSaying(0, "0", `bad request "(user data)\n" with *** and ***`)
		require.Zero(t, countLogLines(h, <-joinSecret), "lines with the join secret")
		require.Zero(t, countLogLines(h, "hunter2"), "lines with the credential's secret")
	})
}

func TestDestroysThatKeepFailingShareTheListOfTheSweep(t *testing.T) {
	cloud := simcloud.Config{Fault: refuseAll(simcloud.Destroy, environs.Unclassified)}
	cluster.Run(t, cloud, func(t *testing.T, h *cluster.Harness) {
		added := h.Add(10, "")
		h.AwaitReady(time.Minute, 10)
		for _, id := range added {
			h.Remove(state.RemoveOptions{}, id)
			h.Pass(time.Second)
		}
		h.Pass(10 * time.Minute)

		lists := h.Cloud.Calls(simcloud.List)
		h.Pass(10 * time.Minute)
		assert.Equal(t, 10, h.Cloud.Calls(simcloud.List)-lists, "lists in ten minutes")

		h.Cloud.SetFault(nil)
		h.AwaitReady(61*time.Second, 0)
	})
}
