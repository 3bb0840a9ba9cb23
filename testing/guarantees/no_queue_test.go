package guarantees_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simcloud"
)

func TestNoQueueBehindAFailureThatWaitsToRetry(t *testing.T) {
	cluster.Run(t, simcloud.Config{Latency: time.Second}, func(_ *testing.T, h *cluster.Harness) {
		h.Set("num-provision-workers=1", "provision-retry-delay=1h")
		h.Cloud.SetFault(onFirst(simcloud.Start, refuseAll(simcloud.Start, environs.Unclassified)))
		h.Add(4, "")
		h.AwaitSaying(4*time.Second, "3", "instance running")
		h.AwaitSaying(0, "0", "allocating", errCloud.Error(), "try 2 of 11 is at 2000-01-01T01:00:01Z")
	})
}

func TestNoQueueBehindAFailureThatHangsOrPanics(t *testing.T) {
	faults := map[string]simcloud.Fault{
		"hangs": hang,
		"ignores its cancel": func(context.Context, simcloud.Call, func()) error {
			time.Sleep(90 * time.Second)
			return errCloud
		},
		"panics": func(context.Context, simcloud.Call, func()) error { panic("oops") },
	}
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			cluster.Run(t, simcloud.Config{Fault: onFirst(simcloud.Start, fault)}, func(t *testing.T, h *cluster.Harness) {
				h.Set("num-provision-workers=2", "provision-timeout=1m")
				h.Add(1, "")
				h.Pass(0)
				h.Add(5, "")
				h.AwaitSaying(0, "5", "instance running")
				h.AwaitReady(2*time.Minute, 6)
				assert.Equal(t, 1, h.Machine("0").Tries.Failed, "retries spent")

				h.Pass(time.Minute) // A call that ignores its cancel must end before the test does.
			})
		})
	}
}

func TestNoQueueBehindAFailureOfAnotherPool(t *testing.T) {
	cluster.Run(t, simcloud.Config{Latency: time.Second}, func(_ *testing.T, h *cluster.Harness) {
		h.Set("num-provision-workers=1")
		h.Apply("pools: {big: {count: 50}}")
		h.Pass(time.Second)
		h.Apply("pools: {small: {count: 1}}")
		h.AwaitSaying(4*time.Second, "50", "instance running")
	})
}

func TestNoQueueBehindAFailureToDestroy(t *testing.T) {
	for _, kind := range []environs.ErrorKind{environs.Permanent, environs.Unclassified} {
		t.Run("kind="+string(kind), func(t *testing.T) {
			cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
				ids := h.Add(10, "")
				h.AwaitReady(time.Minute, 10)
				stuck := h.Machine("3").Instance.ID
				h.Cloud.SetFault(simcloud.Refuse(simcloud.Destroy, func(call simcloud.Call) error {
					if slices.Contains(call.IDs, stuck) {
						return simcloud.Refusal(kind, errors.New("it is protected"))
					}
					return nil
				}))

				h.Remove(state.RemoveOptions{}, ids...)
				h.AwaitSaying(0, "3", "cannot destroy the instance: it is protected", "croft machine remove --force 3")
				assert.Len(t, h.Machines(), 1, "machines")

				h.Add(1, "")
				h.AwaitSaying(0, "10", "instance running")

				_, err := h.Model().RemoveMachines(t.Context(), []machine.ID{"3"}, state.RemoveOptions{Keep: true})
				require.ErrorIs(t, err, state.ErrConflict, "an instance whose destroy may be in flight cannot be kept")

				h.Remove(state.RemoveOptions{Force: true}, "3")
				h.Pass(0)
				assert.Equal(t, []instance.ID{stuck}, h.Loose(harvest.Kept), "kept instances")
				assert.Len(t, h.Machines(), 1, "machines")
			})
		})
	}
}

func TestNoQueueBehindAFailureOfOneChangeInABatch(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.Crash() // From here on, this test is the only provisioner.
		added := h.Add(2, "")

		// A NUL byte makes a text unfit to be stored.
		badBegin := provision.Begin{
			Machine: added[0],
			Attempt: inventory.Attempt{Token: instance.NewToken(), Zone: "a\x00"},
		}
		badSweep := provision.Sweep{
			ID:        instance.NewToken(),
			Unclaimed: []provision.ListedInstance{{Instance: "bad\x00"}, {Instance: "good", Token: "\x00"}},
		}
		goodBegin := provision.Begin{Machine: added[1], Attempt: inventory.Attempt{Token: instance.NewToken()}}
		batch := []provision.Change{badBegin, badSweep, goodBegin}

		results, err := h.Model().Provisioner(machine.CloudOwner).Commit(t.Context(), batch)
		require.NoError(t, err)
		require.Equal(t, instance.Failed, results[0].Machine.Instance.Status, "the status after the bad attempt")
		require.NotNil(t, results[2].Params, "the parameters of the good attempt")
		assert.Equal(t, 1, h.Summary().Strays, "strays")
	})
}
