package guarantees_test

import (
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simcloud"
)

func TestARetryGoesToAnotherZone(t *testing.T) {
	cases := map[string]struct {
		honoursTokens   bool
		nothingCreated  bool
		startsInBadZone int64
	}{
		"the outcome is unknown":                       {startsInBadZone: 1},
		"the cloud vouches that it made nothing":       {nothingCreated: true, startsInBadZone: 1},
		"the cloud honours tokens, so one is repeated": {honoursTokens: true, startsInBadZone: 2},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			cloud := threeZones
			cloud.HonoursTokens = c.honoursTokens
			cluster.Run(t, cloud, func(t *testing.T, h *cluster.Harness) {
				var inBadZone atomic.Int64
				h.Cloud.SetFault(simcloud.Refuse(simcloud.Start, func(call simcloud.Call) error {
					if call.Params.Zone != "b" {
						return nil
					}
					inBadZone.Add(1)
					return &environs.Error{NothingCreated: c.nothingCreated, Err: errCloud}
				}))

				h.Apply(webPool("count: 3"))
				h.AwaitReady(30*time.Second, 3)
				assert.EqualValues(t, c.startsInBadZone, inBadZone.Load(), "starts in the bad zone")

				// After the zone's second failure, other machines avoid it too.
				for count := 4; count < 10; count++ {
					scalePool(h, count)
					h.AwaitReady(30*time.Second, count)
				}
				assert.EqualValues(t, 2, inBadZone.Load(), "starts in the bad zone at last")
			})
		})
	}
}

func TestASweepNoticesZonesComeAndGo(t *testing.T) {
	withReadyPool(t, "count: 3", func(t *testing.T, h *cluster.Harness) {
		h.Cloud.Configure(func(c *simcloud.Config) { c.Zones = []string{"b", "c", "d"} })
		h.Pass(time.Minute)
		scalePool(h, 7)
		h.AwaitReady(time.Minute, 7)
		assert.Equal(t, map[string]int{"a": 1, "b": 2, "c": 2, "d": 2}, machinesByZone(h, "web"), "the zones")

		// A machine that names a new zone does not wait for the sweep.
		h.Cloud.Configure(func(c *simcloud.Config) { c.Zones = []string{"e"} })
		h.Add(1, "zone=e")
		h.AwaitReady(5*time.Second, 8)
	})
}

// machinesByZone counts a pool's machines in each zone. The pool "" stands for those without one.
func machinesByZone(h *cluster.Harness, pool string) map[string]int {
	zones := map[string]int{}
	for _, m := range h.Machines() {
		if m.Pool == pool {
			zones[m.Instance.Zone]++
		}
	}
	return zones
}

// fullIn refuses every start in the zones, for want of capacity.
func fullIn(zones ...string) simcloud.Fault {
	return simcloud.Refuse(simcloud.Start, func(call simcloud.Call) error {
		if slices.Contains(zones, call.Params.Zone) {
			return simcloud.Refusal(environs.Capacity, errCloud)
		}
		return nil
	})
}

func TestZonesAreSpreadByPool(t *testing.T) {
	cluster.Run(t, threeZones, func(t *testing.T, h *cluster.Harness) {
		h.Add(4, "zone=a")
		h.Apply("pools: {web: {count: 9}, db: {count: 4, constraints: 'zones=b,c'}}")
		h.AwaitReady(time.Minute, 17)
		assert.Equal(t, map[string]int{"a": 3, "b": 3, "c": 3}, machinesByZone(h, "web"), "the pool web")
		assert.Equal(t, map[string]int{"b": 2, "c": 2}, machinesByZone(h, "db"), "the pool db")

		h.Apply("pools: {web: {count: 3}}")
		h.AwaitReady(time.Minute, 11)
		assert.Equal(t, map[string]int{"a": 1, "b": 1, "c": 1}, machinesByZone(h, "web"), "web, scaled down")
	})
}

func TestZoneIsChosenOnlyOnceAllMachinesAreLoaded(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		const withAgents = false // A thousand agents would only slow the test.
		h := cluster.NewHarness(t, simcloud.New(simcloud.Config{Zones: threeZones.Zones}), withAgents)
		h.Add(600, "zone=a")
		h.Add(400, "zone=b")
		h.Pass(time.Second)
		h.Restart(0)
		h.Add(6, "")
		h.Pass(time.Second)
		assert.Equal(t, map[string]int{"a": 600, "b": 400, "c": 6}, machinesByZone(h, ""), "zones")
	})
}

func TestFullZoneIsSkippedAndRemembered(t *testing.T) {
	cluster.Run(t, threeZones, func(t *testing.T, h *cluster.Harness) {
		h.Set("provision-retry-count=0", "num-provision-workers=1")
		h.Cloud.SetFault(fullIn("a"))
		h.Add(6, "")
		h.AwaitReady(10*time.Second, 6)
		assert.Equal(t, map[string]int{"b": 3, "c": 3}, machinesByZone(h, ""), "zones")
		assert.Equal(t, 7, h.Cloud.Calls(simcloud.Start), "starts")

		h.Cloud.SetFault(fullIn("a", "b", "c"))
		h.Add(1, "")
		h.AwaitSaying(5*time.Second, "6", "instance error", "after 1 try: no capacity in zones a, b, c")
	})
}

func TestPlacedMachineNeverLandsElsewhere(t *testing.T) {
	cluster.Run(t, threeZones, func(t *testing.T, h *cluster.Harness) {
		h.Cloud.SetFault(fullIn("a"))
		h.Add(1, "zone=a")
		h.AwaitSaying(5*time.Minute, "0", "instance error", "no capacity in zone a")
		assert.Empty(t, h.Cloud.Instances(), "instances")
	})
}

func TestInstanceTypesAreTriedInOrder(t *testing.T) {
	cluster.Run(t, threeZones, func(t *testing.T, h *cluster.Harness) {
		h.Set("provision-retry-count=0")
		h.Cloud.SetFault(simcloud.Refuse(simcloud.Start, func(call simcloud.Call) error {
			if call.Params.InstanceType == "rare" {
				return simcloud.Refusal(environs.Capacity, errCloud)
			}
			return nil
		}))
		h.Add(1, "", "instance-type=rare,usual,dear")
		h.AwaitReady(10*time.Second, 1)
		assert.Equal(t, "usual", h.Cloud.Instances()[0].Params.InstanceType, "the type")
	})
}

func TestZoneThatDiffersIsRecordedAndReported(t *testing.T) {
	cloud := threeZones
	cloud.Amend = func(in *instance.Instance) { in.Zone = "c" }
	cluster.Run(t, cloud, func(t *testing.T, h *cluster.Harness) {
		h.Add(1, "zone=a")
		h.AwaitSaying(2*time.Second, "0", "it is in zone c, though zone a was asked for")
		assert.Equal(t, "c", h.Machine("0").Instance.Zone, "the zone")
	})
}

func TestZoneThatIsNotListedIsNotJudged(t *testing.T) {
	cluster.Run(t, threeZones, func(t *testing.T, h *cluster.Harness) {
		inA := h.Add(1, "zone=a")[0]
		inB := h.Add(1, "zone=b")[0]
		h.AwaitReady(time.Minute, 2)

		h.Cloud.SetFault(zoneBUnlisted)
		h.Cloud.Vanish(h.Machine(inA).Instance.ID)
		h.Cloud.Vanish(h.Machine(inB).Instance.ID)
		h.Pass(time.Hour)
		require.Equal(t, instance.Missing, h.Machine(inA).Instance.Status)
		require.Equal(t, instance.Running, h.Machine(inB).Instance.Status)

		h.Cloud.SetFault(nil)
		h.Pass(10 * time.Minute)
		require.Equal(t, instance.Missing, h.Machine(inA).Instance.Status)
		require.Equal(t, instance.Missing, h.Machine(inB).Instance.Status)
	})
}
