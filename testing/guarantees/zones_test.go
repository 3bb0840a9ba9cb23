package guarantees_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simcloud"
)

func population(h *cluster.Harness, pool string) map[string]int {
	zones := map[string]int{}
	for _, m := range h.Machines() {
		if m.Pool == pool {
			zones[m.Instance.Zone]++
		}
	}
	return zones
}

func fullIn(zones ...string) simcloud.Fault {
	return simcloud.Refuse(simcloud.Start, func(call simcloud.Call) error {
		if slices.Contains(zones, call.Params.Zone) {
			return simcloud.Refusal(environs.Capacity, errCloud)
		}
		return nil
	})
}

var threeZones = simcloud.Config{Zones: []string{"a", "b", "c"}, Latency: time.Second}

func TestZonesAreSpreadByPool(t *testing.T) {
	cluster.Run(t, threeZones, func(t *testing.T, h *cluster.Harness) {
		h.Add(4, "zone=a")
		h.Apply("pools: {web: {count: 9}, db: {count: 4, constraints: 'zones=b,c'}}")
		h.AwaitReady(time.Minute, 17)
		equal(t, "web", population(h, "web"), map[string]int{"a": 3, "b": 3, "c": 3})
		equal(t, "db", population(h, "db"), map[string]int{"b": 2, "c": 2})
		h.Apply("pools: {web: {count: 3}}")
		h.AwaitReady(time.Minute, 11)
		equal(t, "web, scaled down", population(h, "web"), map[string]int{"a": 1, "b": 1, "c": 1})
	})
}

func TestZoneIsChosenOnlyOnceAllMachinesAreLoaded(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		h := cluster.NewHarness(t, simcloud.New(simcloud.Config{Zones: threeZones.Zones}), false)
		h.Add(600, "zone=a")
		h.Add(400, "zone=b")
		h.Pass(time.Second)
		h.Restart(0)
		h.Add(6, "")
		h.Pass(time.Second)
		equal(t, "zones", population(h, ""), map[string]int{"a": 600, "b": 400, "c": 6})
	})
}

func TestFullZoneIsSkippedAndRemembered(t *testing.T) {
	cluster.Run(t, threeZones, func(t *testing.T, h *cluster.Harness) {
		h.Set("provision-retry-count=0", "num-provision-workers=1")
		h.Cloud.SetFault(fullIn("a"))
		h.Add(6, "")
		h.AwaitReady(10*time.Second, 6)
		equal(t, "zones", population(h, ""), map[string]int{"b": 3, "c": 3})
		equal(t, "starts", h.Cloud.Calls(simcloud.Start), 7)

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
		equal(t, "instances", len(h.Cloud.Instances()), 0)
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
		equal(t, "the type", h.Cloud.Instances()[0].Params.InstanceType, "usual")
	})
}

func TestZoneThatDiffersIsRecordedAndReported(t *testing.T) {
	cloud := threeZones
	cloud.Amend = func(in *instance.Instance) { in.Zone = "c" }
	cluster.Run(t, cloud, func(t *testing.T, h *cluster.Harness) {
		h.Add(1, "zone=a")
		h.AwaitSaying(2*time.Second, "0", "it is in zone c, though zone a was asked for")
		equal(t, "the zone", h.Machine("0").Instance.Zone, "c")
	})
}

func TestZoneThatIsNotListedIsNotJudged(t *testing.T) {
	cluster.Run(t, threeZones, func(t *testing.T, h *cluster.Harness) {
		ids := slices.Concat(h.Add(1, "zone=a"), h.Add(1, "zone=b"))
		h.AwaitReady(time.Minute, 2)
		h.Cloud.SetFault(simcloud.On(simcloud.List, func(_ context.Context, _ simcloud.Call, proceed func()) error {
			proceed()
			return &environs.Unlisted{Zones: []string{"b"}, Err: errCloud}
		}))
		for _, id := range ids {
			h.Cloud.Vanish(h.Machine(id).Instance.ID)
		}
		statuses := func() []instance.Status {
			return []instance.Status{h.Machine(ids[0]).Instance.Status, h.Machine(ids[1]).Instance.Status}
		}
		h.Pass(time.Hour)
		equal(t, "while b is not listed", statuses(), []instance.Status{instance.Missing, instance.Running})
		h.Cloud.SetFault(nil)
		h.Pass(10 * time.Minute)
		equal(t, "once it is", statuses(), []instance.Status{instance.Missing, instance.Missing})
	})
}
