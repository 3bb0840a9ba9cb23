package provisioner_test

import (
	"context"
	"testing"
	"time"

	"github.com/juju/errors"
	"github.com/juju/names/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simcloud"
	"github.com/croftworks/croft/worker/provisioner"
)

// These tests run whole provisioners on the real state and a simulated cloud, in virtual time.
// testing/guarantees has many more. The other files here test the rules one by one.

// refuse returns a fault that refuses every call of one kind.
func refuse(verb simcloud.Verb, kind environs.ErrorKind) simcloud.Fault {
	return simcloud.Refuse(verb, func(simcloud.Call) error { return simcloud.Refusal(kind, errors.New("no")) })
}

func TestProvisionerRefusesTheWrongAgent(t *testing.T) {
	config := provisioner.Config{
		Backend:   struct{ provisioner.Backend }{},
		Providers: environs.Providers{simcloud.Provider{}},
	}

	for _, agent := range []names.Tag{names.NewMachineTag("0"), names.NewUserTag("admin"), nil} {
		config.Agent = agent
		_, err := provisioner.NewEnvironProvisioner(config)
		assert.ErrorIs(t, err, errors.NotValid, agent)
	}
	for _, agent := range []names.Tag{names.NewControllerAgentTag("0"), names.NewUserTag("admin"), nil} {
		config.Agent = agent
		_, err := provisioner.NewContainerProvisioner(config, simcloud.Type)
		assert.ErrorIs(t, err, errors.NotValid, agent)
	}
}

func TestAConfigNeedsABackendAndProviders(t *testing.T) {
	config := provisioner.Config{Agent: names.NewControllerAgentTag("0")}
	assert.EqualError(t, config.Validate(), "nil Backend not valid")

	config.Backend = struct{ provisioner.Backend }{}
	assert.EqualError(t, config.Validate(), "empty Providers not valid")
}

func TestWorkerCountsChangeLiveAndDropNoWork(t *testing.T) {
	steps := []struct {
		workers  string
		pass     time.Duration
		inFlight int
	}{
		{workers: "2", pass: time.Second, inFlight: 2},
		{workers: "6", pass: time.Second, inFlight: 6},
		{workers: "1", pass: time.Second, inFlight: 6},
		{workers: "1", pass: 70 * time.Second, inFlight: 1},
		{workers: "3", pass: time.Second, inFlight: 3},
	}

	for key, placement := range map[string]string{
		"num-provision-workers":           "",
		"num-container-provision-workers": "sim:0",
	} {
		t.Run(key, func(t *testing.T) {
			cluster.Run(t, simcloud.Config{Latency: time.Minute}, func(t *testing.T, h *cluster.Harness) {
				h.Add(1, "")
				h.AwaitReady(2*time.Minute, 1)
				h.Set(key + "=2")
				h.Add(12, placement)

				for i, step := range steps {
					h.Set(key + "=" + step.workers)
					h.Pass(step.pass)
					require.Equal(t, step.inFlight, h.Cloud.Starting(), "step %d", i)
				}

				h.AwaitReady(5*time.Minute, 13)
				assert.Equal(t, 13, h.Cloud.Calls(simcloud.Start))
			})
		})
	}
}

func TestRetryStrategyChangesLiveForMachinesThatWait(t *testing.T) {
	cloud := simcloud.Config{Fault: refuse(simcloud.Start, environs.Unclassified)}
	cluster.Run(t, cloud, func(_ *testing.T, h *cluster.Harness) {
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

		tags := h.OwnerTags(machine.CloudOwner)
		tags["team"] = "ci"
		tags[instance.TagMachine] = "0"
		tags[instance.TagToken] = string(h.Machine("0").Attempt.Token)

		host := h.Cloud.Instances()[0].Params
		assert.Equal(t, tags, host.Tags)
		assert.Equal(t, "daily", host.ImageStream)
		assert.Equal(t, "debian@13", host.Base)
		assert.Equal(t, "web", host.Pool)
		assert.Equal(t, constraints.Value{Cores: 2, Mem: 4 * constraints.GiB}, host.Constraints)
		assert.Contains(t, host.Agent.UserData(), host.Agent.JoinSecret)
		assert.Contains(t, host.Agent.UserData(), cluster.Address)

		container := h.Cloud.Instances()[1].Params
		assert.Empty(t, container.Base)
		assert.Equal(t, "0/sim", container.Tags[instance.TagOwner])
	})
}

// A removal by force has no word from the agents, so one list checks that the ids are still theirs.
func TestListsAndDestroysAreSharedByAllMachines(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		ids := h.Add(60, "")
		h.AwaitReady(10*time.Second, 60)
		h.Remove(state.RemoveOptions{Force: true}, ids...)
		h.AwaitReady(time.Second, 0)

		assert.Equal(t, 2, h.Cloud.Calls(simcloud.List))
		assert.Equal(t, 1, h.Cloud.Calls(simcloud.Destroy))
	})
}

func TestDestroysDoNotQueueBehindStarts(t *testing.T) {
	cluster.Run(t, simcloud.Config{Latency: time.Minute}, func(_ *testing.T, h *cluster.Harness) {
		h.Set("num-provision-workers=1")
		h.Add(10, "")
		h.AwaitSaying(2*time.Minute, "0", "agent started")

		id := h.Machine("0").Instance.ID
		h.Remove(state.RemoveOptions{}, "0")
		h.Await(0, "the destroy", func() bool { return !h.Exists(id) })
	})
}

func TestAnInstanceWhoseAnswerWasLostIsAdoptedAndNotStartedAgain(t *testing.T) {
	loseAnswer := simcloud.On(simcloud.Start, func(_ context.Context, _ simcloud.Call, proceed func()) error {
		proceed()
		return errors.New("connection reset")
	})
	cluster.Run(t, simcloud.Config{Fault: loseAnswer}, func(t *testing.T, h *cluster.Harness) {
		h.Add(1, "")
		h.AwaitReady(20*time.Second, 1)
		assert.Equal(t, 1, h.Cloud.Calls(simcloud.Start))
	})
}

func TestAStartThatOutlastsProvisionTimeoutFails(t *testing.T) {
	cluster.Run(t, simcloud.Config{Latency: time.Hour}, func(_ *testing.T, h *cluster.Harness) {
		h.Set("provision-timeout=1m", "provision-retry-count=0")
		h.Add(1, "")
		h.AwaitSaying(2*time.Minute, "0", "instance error", "the cloud did not answer within provision-timeout (1m)")
	})
}

func TestTheLatestProgressOfAStartIsShown(t *testing.T) {
	report := simcloud.On(simcloud.Start, func(ctx context.Context, _ simcloud.Call, _ func()) error {
		environs.ReportProgress(ctx, "pulling the image")
		environs.ReportProgress(ctx, "unpacking the image")
		<-ctx.Done()
		return ctx.Err()
	})
	cluster.Run(t, simcloud.Config{Fault: report}, func(_ *testing.T, h *cluster.Harness) {
		h.Add(1, "")
		h.AwaitSaying(time.Second, "0", "unpacking the image; try 1 of")
	})
}

func TestAZoneThatTheCloudHasJustGainedCanBeUsed(t *testing.T) {
	cluster.Run(t, simcloud.Config{Zones: []string{"north"}}, func(t *testing.T, h *cluster.Harness) {
		h.Add(1, "", "zones=south")
		h.AwaitSaying(time.Second, "0", "instance error", "the cloud has no zone south")

		h.Cloud.Configure(func(c *simcloud.Config) { c.Zones = []string{"north", "south"} })
		h.Pass(time.Second)
		h.Retry("0")
		h.AwaitReady(time.Second, 1)
		assert.Equal(t, "south", h.Machine("0").Instance.Zone)
	})
}

func TestMaxInstancesHoldsStartsUntilThereIsRoom(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.Set("max-instances=1")
		h.Add(2, "")
		h.Pass(10 * time.Second)
		assert.Equal(t, 1, h.Cloud.Calls(simcloud.Start))

		h.Remove(state.RemoveOptions{}, "0")
		h.AwaitSaying(time.Second, "1", "agent started")
	})
}

func TestARefusedCredentialSuspendsTheModelAndCostsNoRetry(t *testing.T) {
	cloud := simcloud.Config{Fault: refuse(simcloud.Start, environs.Credential)}
	cluster.Run(t, cloud, func(t *testing.T, h *cluster.Harness) {
		h.Set("provision-retry-count=0")
		h.Add(1, "")
		h.Pass(150 * time.Second)
		assert.Equal(t, "no", h.Summary().Model.Suspension)
		assert.LessOrEqual(t, h.Cloud.Calls(simcloud.Start), 4, "there is one probe for each sweep")

		h.Cloud.SetFault(nil)
		h.AwaitReady(time.Minute, 1)
		assert.Empty(t, h.Summary().Model.Suspension)
	})
}

func TestADestroyThatFailsIsTriedAgain(t *testing.T) {
	cloud := simcloud.Config{Fault: refuse(simcloud.Destroy, environs.Unclassified)}
	cluster.Run(t, cloud, func(t *testing.T, h *cluster.Harness) {
		h.Add(1, "")
		h.AwaitReady(time.Second, 1)
		h.Remove(state.RemoveOptions{}, "0")
		h.AwaitSaying(time.Second, "0", "cannot destroy the instance: no")
		assert.Equal(t, 1, h.Cloud.Calls(simcloud.Destroy))

		h.Cloud.SetFault(nil)
		h.AwaitReady(11*time.Second, 0)
		assert.Empty(t, h.Cloud.Instances())
	})
}

func TestASweepDestroysOnlyItsOwnersStrays(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		stray := h.Cloud.Plant(h.OwnerTags(machine.CloudOwner))
		foreign := h.Cloud.Plant(instance.Tags{"team": "other"})
		h.Pass(3 * time.Minute)
		assert.Equal(t, []instance.ID{stray}, h.Loose(harvest.Stray))

		h.Set("provisioner-harvest-mode=all")
		h.Await(10*time.Minute, "the destroy", func() bool { return !h.Exists(stray) })
		assert.True(t, h.Exists(foreign))
	})
}

func TestStatusSaysWhyListsFailUntilOneSucceeds(t *testing.T) {
	cluster.Run(t, simcloud.Config{}, func(t *testing.T, h *cluster.Harness) {
		h.Pass(time.Second)
		h.Cloud.SetFault(refuse(simcloud.List, environs.Unclassified))
		h.Pass(time.Minute)
		assert.Equal(t, "no", h.Summary().SweepError)

		h.Cloud.SetFault(nil)
		h.Pass(time.Minute)
		assert.Empty(t, h.Summary().SweepError)
	})
}

func TestOnlyTheFirstSweepBootsInstancesThatAreOff(t *testing.T) {
	cluster.Run(t, simcloud.Config{Boots: true}, func(t *testing.T, h *cluster.Harness) {
		h.Add(1, "")
		h.AwaitReady(time.Second, 1)
		h.PowerOff(h.Machine("0").Instance.ID)
		h.Pass(2 * time.Minute)
		assert.Equal(t, instance.PoweredOff, h.Machine("0").Instance.Status)
		assert.Zero(t, h.Cloud.Calls(simcloud.Boot))

		h.Restart(time.Second)
		h.Pass(time.Second)
		assert.Equal(t, instance.Running, h.Machine("0").Instance.Status)
		assert.Equal(t, 1, h.Cloud.Calls(simcloud.Boot))
	})
}

func TestAMachineSaysWhyTheCloudHasEndedItsInstance(t *testing.T) {
	cluster.Run(t, simcloud.Config{EndReason: "too many\nvolumes"}, func(t *testing.T, h *cluster.Harness) {
		const want = "the instance has ended: too many volumes"
		h.Set("sweep-interval=1m", "agent-start-timeout=30m")
		h.MuteNewAgents(true)
		h.Add(2, "")
		h.AwaitSaying(time.Minute, "0", "instance running")
		h.Cloud.Vanish(h.Machine("0").Instance.ID)

		// No list has ever shown the instance, so it is not missing until its agent is late.
		h.AwaitSaying(2*time.Minute, "0", "instance running", want)
		h.AwaitSaying(time.Hour, "0", "instance missing", want)
		assert.Empty(t, h.Machine("1").Instance.Message)
	})
}
