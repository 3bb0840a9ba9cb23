package local

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/testing/testfiles"
)

const (
	testToken = "0123456789abcdefghijklmnop"
	testID    = instance.ID("croft-" + testToken)
)

var testParams = launch.Params{Name: "web-0", Token: testToken, Tags: instance.Tags{"team": "web"}}

// A descriptorRuntime runs one instance, by holding its console open as a process would.
type descriptorRuntime struct {
	console *os.File

	// calls names the methods that were called, in order. A method in failures fails.
	calls    []string
	failures map[string]error

	// ignoredHalts is how many calls of Halt leave the instance running.
	ignoredHalts int
}

func (r *descriptorRuntime) record(method string) error {
	r.calls = append(r.calls, method)
	return r.failures[method]
}

func (r *descriptorRuntime) Check(machine.Spec) error { return r.failures["check"] }

func (r *descriptorRuntime) Prepare(context.Context, Instance, launch.Agent) error {
	return r.record("prepare")
}

func (r *descriptorRuntime) Boot(_ context.Context, inst *Instance, console *os.File) error {
	if err := r.record("boot"); err != nil {
		return err
	}
	descriptor, err := unix.Dup(int(console.Fd()))
	if err != nil {
		return err
	}
	r.console = os.NewFile(uintptr(descriptor), console.Name())
	inst.Note = "a note"
	inst.Addresses = []string{"192.0.2.7"}
	return nil
}

func (r *descriptorRuntime) Halt(context.Context, Instance) error {
	if r.ignoredHalts > 0 {
		r.ignoredHalts--
	} else {
		r.stop()
	}
	return r.record("halt")
}

func (r *descriptorRuntime) Release(context.Context, Instance) error {
	return r.record("release")
}

// stop ends the instance, as a reboot of the host would.
func (r *descriptorRuntime) stop() {
	if r.console != nil {
		_ = r.console.Close()
		r.console = nil
	}
}

func newTestBroker(t *testing.T) (*Broker, *descriptorRuntime) {
	rt := &descriptorRuntime{failures: map[string]error{}}
	t.Cleanup(rt.stop)
	return NewBroker(filepath.Join(t.TempDir(), "instances"), rt), rt
}

// newStartedBroker returns a broker whose one instance runs.
func newStartedBroker(t *testing.T) (*Broker, *descriptorRuntime) {
	broker, rt := newTestBroker(t)
	_, err := broker.StartInstance(t.Context(), testParams)
	require.NoError(t, err)
	rt.calls = nil
	return broker, rt
}

func listedPower(t *testing.T, broker *Broker) instance.Power {
	listed, err := broker.Instances(t.Context())
	require.NoError(t, err)
	require.Len(t, listed, 1)
	return listed[0].Power
}

func TestOnlyWhatTheHostCanGivePassesTheCheck(t *testing.T) {
	broker, rt := newTestBroker(t)
	for wanted, wantErr := range map[string]string{
		"":                       "",
		"arch=" + runtime.GOARCH: "",
		"arch=s390x":             "arch=s390x cannot be met",
		"mem=32M":                "",
		"mem=31M":                "too little for an agent",
		"instance-type=big":      "no instance types here",
	} {
		parsed, err := constraints.Parse(wanted)
		require.NoError(t, err)
		err = broker.Check(machine.Spec{Constraints: parsed})
		if wantErr == "" {
			assert.NoError(t, err, wanted)
		} else {
			assert.ErrorContains(t, err, wantErr, wanted)
		}
	}

	rt.failures["check"] = errors.New("no such base")
	_, err := broker.StartInstance(t.Context(), testParams)
	assert.Equal(t, &environs.Error{Kind: environs.Permanent, NothingCreated: true, Err: rt.failures["check"]}, err)
}

func TestAStartedInstanceIsListedAsItWasReturned(t *testing.T) {
	broker, rt := newTestBroker(t)
	started, err := broker.StartInstance(t.Context(), testParams)
	require.NoError(t, err)

	want := instance.Instance{ID: testID, Tags: testParams.Tags, Note: "a note", Addresses: []string{"192.0.2.7"}}
	assert.Equal(t, want, started)
	assert.Equal(t, []string{"prepare", "boot"}, rt.calls)
	listed, err := broker.Instances(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []instance.Instance{want}, listed)
}

func TestTheRecordKeepsItsFormOnDisk(t *testing.T) {
	broker, _ := newTestBroker(t)
	params := testParams
	params.Settings = machine.Overrides{"network": "bridge"}
	params.Constraints = constraints.Value{Cores: 2}
	_, err := broker.StartInstance(t.Context(), params)
	require.NoError(t, err)

	data, err := os.ReadFile(filepath.Join(broker.dir, string(testID)+".json"))
	require.NoError(t, err)
	assert.JSONEq(t, `{
		"name": "web-0", "tags": {"team": "web"}, "constraints": "cores=2", "base": "host",
		"settings": {"network": "bridge"}, "addresses": ["192.0.2.7"], "stage": "booted", "note": "a note"
	}`, string(data))
}

func TestARepeatedStartGoesOnFromTheRecordedStage(t *testing.T) {
	for recorded, wantCalls := range map[stage][]string{
		reserved: {"halt", "prepare", "halt", "boot"},
		prepared: {"halt", "boot"},
		booted:   {"halt", "boot"},
	} {
		t.Run(string(recorded), func(t *testing.T) {
			broker, rt := newTestBroker(t)
			dir := filepath.Join(broker.dir, string(testID))
			testfiles.Write(t, dir+".json", `{"stage": "`+string(recorded)+`"}`)
			testfiles.Write(t, filepath.Join(dir, "file"), "")

			_, err := broker.StartInstance(t.Context(), testParams)
			require.NoError(t, err)
			assert.Equal(t, wantCalls, rt.calls)
			assert.Equal(t, instance.On, listedPower(t, broker))
			if recorded == reserved {
				assert.NoFileExists(t, filepath.Join(dir, "file"))
			} else {
				assert.FileExists(t, filepath.Join(dir, "file"))
			}
		})
	}
}

func TestARunningInstanceIsLeftAloneByAStartAndARevive(t *testing.T) {
	broker, rt := newStartedBroker(t)
	again, err := broker.StartInstance(t.Context(), testParams)
	require.NoError(t, err)
	assert.Equal(t, testID, again.ID)
	require.NoError(t, broker.Revive(t.Context(), testID))
	assert.Empty(t, rt.calls)
}

func TestAStoppedInstanceIsOffUntilItIsRevived(t *testing.T) {
	broker, rt := newStartedBroker(t)
	rt.stop()
	assert.Equal(t, instance.Off, listedPower(t, broker))

	require.NoError(t, broker.Revive(t.Context(), testID))
	assert.Equal(t, instance.On, listedPower(t, broker))
}

func TestAFailedRepeatKeepsTheInstanceAsUnfinished(t *testing.T) {
	broker, rt := newStartedBroker(t)
	rt.stop()
	rt.failures["boot"] = errors.New("no memory")

	_, err := broker.StartInstance(t.Context(), testParams)
	require.Error(t, err)
	assert.False(t, environs.Classify(err).NothingCreated)
	assert.Equal(t, instance.Unfinished, listedPower(t, broker))
}

func TestAFailedFirstStartLeavesNothingAndSaysSo(t *testing.T) {
	for _, step := range []string{"prepare", "boot"} {
		broker, rt := newTestBroker(t)
		rt.failures[step] = &environs.Error{Kind: environs.Permanent, Err: errors.New("no such image")}

		_, err := broker.StartInstance(t.Context(), testParams)
		assert.Equal(t, environs.Permanent, environs.Classify(err).Kind, step)
		assert.True(t, environs.Classify(err).NothingCreated, step)
		left, err := os.ReadDir(broker.dir)
		require.NoError(t, err)
		assert.Empty(t, left, step)
	}
}

func TestAFailedStartThatCannotBeUndonePromisesNothing(t *testing.T) {
	broker, rt := newTestBroker(t)
	rt.failures["boot"] = errors.New("no memory")
	rt.failures["halt"] = errors.New("busy")

	_, err := broker.StartInstance(t.Context(), testParams)
	assert.EqualError(t, err, "no memory")
	assert.False(t, environs.Classify(err).NothingCreated)
	assert.Equal(t, instance.Unfinished, listedPower(t, broker))
}

func TestADestroyRemovesTheRecordOnlyAfterAllElse(t *testing.T) {
	broker, rt := newStartedBroker(t)
	rt.failures["release"] = errors.New("busy")
	require.Error(t, broker.DestroyInstances(t.Context(), []instance.ID{testID}))
	assert.True(t, broker.MayExist(testID))

	clear(rt.failures)
	require.NoError(t, broker.DestroyInstances(t.Context(), []instance.ID{testID}))
	assert.False(t, broker.MayExist(testID))
	assert.NoDirExists(t, filepath.Join(broker.dir, string(testID)))
}

func TestAnIDThatIsNoInstanceTouchesNothing(t *testing.T) {
	broker, rt := newTestBroker(t)
	for _, name := range []string{"images", "croft-short", testToken} {
		path := filepath.Join(broker.dir, name+".json")
		testfiles.Write(t, path, "{}")
		require.NoError(t, broker.DestroyInstances(t.Context(), []instance.ID{instance.ID(name)}))
		assert.FileExists(t, path)
	}
	assert.Empty(t, rt.calls)

	listed, err := broker.Instances(t.Context())
	require.NoError(t, err)
	assert.Empty(t, listed)
}

func TestADamagedRecordFailsTheListAndStillCountsAsAnInstance(t *testing.T) {
	broker, _ := newTestBroker(t)
	testfiles.Write(t, filepath.Join(broker.dir, string(testID)+".json"), "{")

	_, err := broker.Instances(t.Context())
	assert.ErrorContains(t, err, "cannot read")
	assert.True(t, broker.MayExist(testID))
}

func TestAHaltIsRepeatedUntilNothingRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		broker, rt := newStartedBroker(t)
		rt.ignoredHalts = 2
		require.NoError(t, broker.DestroyInstances(t.Context(), []instance.ID{testID}))
		assert.Equal(t, []string{"halt", "halt", "halt", "release"}, rt.calls)
	})
}

func TestAHaltGivesUpAfterHalfAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		broker, rt := newStartedBroker(t)
		rt.ignoredHalts = 1000
		began := time.Now()
		assert.ErrorContains(t, broker.DestroyInstances(t.Context(), []instance.ID{testID}), "does not end")
		assert.Equal(t, 30*time.Second, time.Since(began))
	})
}

func TestAnInstanceHasOneHolderAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var locks instanceLocks
		unlock, err := locks.lock(t.Context(), "a")
		require.NoError(t, err)
		_, err = locks.lock(t.Context(), "b")
		require.NoError(t, err, "another instance is free")

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err = locks.lock(ctx, "a")
		assert.ErrorIs(t, err, context.DeadlineExceeded)

		time.AfterFunc(time.Second, unlock)
		_, err = locks.lock(t.Context(), "a")
		assert.NoError(t, err)
	})
}

func TestTheLastConsoleLineIsTheLastThatHasText(t *testing.T) {
	inst := Instance{Dir: t.TempDir()}
	assert.Empty(t, inst.LastConsoleLine())
	for _, earlier := range []string{"", "first\n", strings.Repeat("noise\n", 1000)} {
		testfiles.Write(t, inst.ConsolePath(), earlier+"the cause\n\n")
		assert.Equal(t, "the cause", inst.LastConsoleLine())
	}
}
