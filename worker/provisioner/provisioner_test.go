package provisioner_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/juju/errors"
	"github.com/juju/names/v5"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simcloud"
	"github.com/croftworks/croft/worker/provisioner"
)

func TestProvisionerRefusesTheWrongAgent(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		config := provisioner.Config{Backend: h.Model().Provisioner(machine.CloudOwner), Providers: environs.Providers{simcloud.Provider{Cloud: h.Cloud}}}
		for _, config.Agent = range []names.Tag{names.NewMachineTag("0"), names.NewUserTag("admin"), nil} {
			if _, err := provisioner.NewEnvironProvisioner(config); !errors.Is(err, errors.NotValid) {
				t.Errorf("an environ provisioner in %v: %v", config.Agent, err)
			}
		}
		for _, config.Agent = range []names.Tag{names.NewControllerAgentTag("0"), names.NewUserTag("admin"), nil} {
			if _, err := provisioner.NewContainerProvisioner(config, simcloud.Type); !errors.Is(err, errors.NotValid) {
				t.Errorf("a container provisioner in %v: %v", config.Agent, err)
			}
		}
	})
}

func TestWorkerCountsChangeLiveAndDropNoWork(t *testing.T) {
	for key, placement := range map[string]string{"num-provision-workers": "", "num-container-provision-workers": "sim:0"} {
		t.Run(key, func(t *testing.T) {
			cluster.Run(t, simcloud.Config{Latency: time.Minute}, func(t *testing.T, h *cluster.Harness) {
				h.Add(1, "")
				h.AwaitReady(2*time.Minute, 1)
				h.Set(key + "=2")
				h.Add(12, placement)
				for i, step := range []struct {
					set  string
					pass time.Duration
					want int
				}{{set: "2", pass: time.Second, want: 2}, {set: "6", pass: time.Second, want: 6}, {set: "1", pass: time.Second, want: 6}, {set: "1", pass: 70 * time.Second, want: 1}, {set: "3", pass: time.Second, want: 3}} {
					h.Set(key + "=" + step.set)
					h.Pass(step.pass)
					if got := h.Cloud.Starting(); got != step.want {
						t.Fatalf("step %d: %d starts are in flight, not %d", i, got, step.want)
					}
				}
				h.AwaitReady(5*time.Minute, 13)
				if got := h.Cloud.Calls(simcloud.Start); got != 13 {
					t.Errorf("13 machines took %d starts", got)
				}
			})
		})
	}
}

func TestRetryStrategyChangesLiveForMachinesThatWait(t *testing.T) {
	refuse := simcloud.Refuse(simcloud.Start, func(simcloud.Call) error { return simcloud.Refusal(environs.Unclassified, errors.New("no")) })
	cluster.Run(t, simcloud.Config{Fault: refuse}, func(_ *testing.T, h *cluster.Harness) {
		h.Set("provision-retry-delay=1h", "provision-retry-count=1")
		h.Add(1, "")
		h.AwaitSaying(0, "0", "try 2 of 2 is at 2000-01-01T01:00:00Z")
		h.Set("provision-retry-delay=1s", "provision-retry-count=9")
		h.Pass(3 * time.Second)
		h.Set("provision-retry-delay=1h")
		h.Pass(time.Minute)
		h.AwaitSaying(0, "0", "try 5 of 10 is at 2000-01-01T01:00:03Z")
		h.Set("provision-retry-count=2")
		h.AwaitSaying(0, "0", "instance error", "after 4 tries")
	})
}

func TestStartParametersReachTheBroker(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.Set("image-stream=daily", "resource-tags=team=ci", "default-base=debian@13")
		h.Apply("pools: {web: {count: 1, constraints: cores=2 mem=4G, containers: [{count: 1}]}}")
		h.AwaitReady(time.Minute, 2)
		host, container := h.Cloud.Instances()[0].Params, h.Cloud.Instances()[1].Params

		tags := h.OwnerTags(machine.CloudOwner)
		tags["team"], tags[instance.TagMachine], tags[instance.TagToken] = "ci", "0", string(h.Machine("0").Attempt.Token)
		got := []any{host.Tags, host.ImageStream, host.Base, host.Pool, host.Constraints, container.Base, container.Tags[instance.TagOwner]}
		want := []any{tags, "daily", "debian@13", "web", constraints.Value{Cores: 2, Mem: 4 * constraints.GiB}, "", "0/sim"}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
		if data := host.Agent.UserData(); !strings.Contains(data, host.Agent.JoinSecret) || !strings.Contains(data, cluster.Address) {
			t.Errorf("the user data cannot join:\n%s", data)
		}
	})
}

// A removal by force has no word from the agents, so one list checks that the ids are still theirs.
func TestListsAndDestroysAreSharedByAllMachines(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		ids := h.Add(60, "")
		h.AwaitReady(10*time.Second, 60)
		h.Remove(state.RemoveOptions{Force: true}, ids...)
		h.AwaitReady(time.Second, 0)
		if lists, destroys := h.Cloud.Calls(simcloud.List), h.Cloud.Calls(simcloud.Destroy); lists != 2 || destroys != 1 {
			t.Errorf("60 machines came and went with %d lists and %d destroys", lists, destroys)
		}
	})
}

func TestDestroysDoNotQueueBehindStarts(t *testing.T) {
	cluster.Run(t, simcloud.Config{Latency: time.Minute}, func(_ *testing.T, h *cluster.Harness) {
		h.Set("num-provision-workers=1")
		h.Add(10, "")
		h.AwaitSaying(2*time.Minute, "0", "agent started")
		doomed := h.Machine("0").Instance.ID
		h.Remove(state.RemoveOptions{}, "0")
		h.Await(0, "the destroy", func() bool { return !h.Exists(doomed) })
	})
}

func TestPoolKeepsItsCountAndItsContainers(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.Apply("pools: {web: {count: 2, containers: [{count: 2}]}}")
		h.AwaitReady(time.Minute, 6)
		h.Add(1, "sim:1")
		h.Remove(state.RemoveOptions{}, "0", "1/sim/0")
		h.AwaitReady(time.Minute, 7)
		h.Apply("pools: {web: {containers: [{count: 1, constraints: mem=1G}]}}")
		h.AwaitReady(time.Minute, 5)
		var ids []machine.ID
		for _, m := range h.Machines() {
			ids = append(ids, m.ID)
		}
		if diff := cmp.Diff([]machine.ID{"1", "1/sim/2", "1/sim/4", "2", "2/sim/2"}, ids); diff != "" {
			t.Error(diff)
		}
	})
}
