package state_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/usage"
	"github.com/croftworks/croft/state"
)

const runnerFleet = `
pools:
  web:
    scale: {max: 5}
    forge: {type: gitea, url: "https://git.test/acme", credential: lab}
    price: 2
    volumes: {/cache: {scope: pool}}`

// A runnerFixture has a pool with a forge, whose one machine has a registered runner.
type runnerFixture struct {
	*state.Model
	st       *state.State
	location state.Location
	source   ci.SourceID
	runner   ci.Runner
	volume   instance.VolumeID
}

func newRunnerFixture(t *testing.T) runnerFixture {
	cfg := newConfig(t)
	st, m := openState(t, cfg)
	setLabCredential(t, st, model.Secrets{"FORGE_TOKEN": "the-forges-token"})
	applyFleet(t, st, runnerFleet)
	source := reconcilePool(t, m, inventory.PoolStep{Add: 1}).Pool.Forge.SourceID()
	params := startInstance(t, m, "0", "i-0")
	joinAgent(t, m, "0", params)
	f := runnerFixture{Model: m, st: st, location: cfg.Location, source: source, volume: params.Volumes[0].ID}

	awaited := f.onlyRunner(t)
	require.Equal(t, ci.Register, awaited.NextStep())
	registration := ci.Registration{ID: 7, Script: "runner", Secrets: map[string]string{"TOKEN": "the-runners-token"}}
	require.NoError(t, m.RecordRegistration(t.Context(), awaited, registration))
	f.runner = f.onlyRunner(t)
	return f
}

func (f runnerFixture) onlyRunner(t *testing.T) ci.Runner {
	runners, err := f.Runners(t.Context(), f.source)
	require.NoError(t, err)
	require.Len(t, runners, 1)
	return runners[0]
}

func (f runnerFixture) destroyMachine(t *testing.T) {
	forceRemoveMachines(t, f.Model, "0")
	commitChange(t, f.Model, provision.Release{Machine: "0"})
	commitChange(t, f.Model, provision.Destroyed{Machine: "0", Instance: "i-0"})
}

func TestAMachineGetsNoRunnerWhileItsStartMayBeRepeated(t *testing.T) {
	st, m := openState(t, newConfig(t))
	setLabCredential(t, st, model.Secrets{"FORGE_TOKEN": "the-forges-token"})
	applyFleet(t, st, runnerFleet)
	source := reconcilePool(t, m, inventory.PoolStep{Add: 1}).Pool.Forge.SourceID()
	params := beginAttempt(t, m, "0")
	joinAgent(t, m, "0", params)

	runners, err := m.Runners(t.Context(), source)
	require.NoError(t, err)
	assert.Empty(t, runners)

	commitChange(t, m, provision.Record{Machine: "0", Token: params.Token, Instance: instance.Instance{ID: "i-0"}})
	runners, err = m.Runners(t.Context(), source)
	require.NoError(t, err)
	assert.Len(t, runners, 1)
}

func TestARunnersCredentialIsStoredSealed(t *testing.T) {
	f := newRunnerFixture(t)
	assert.NotContains(t, fmt.Sprint(dumpDatabase(t, f.location)), "the-runners-token")
}

func TestAQueueCountsEachJobOnce(t *testing.T) {
	f := newRunnerFixture(t)
	waiting := ci.Job{Labels: []string{"web"}}
	running := ci.Job{JobRef: ci.JobRef{ID: "1"}, Runner: f.runner.Name, Waited: time.Second}
	queue := ci.Queue{Seen: time.Now(), Waiting: []ci.Job{waiting, waiting}, Running: []ci.Job{running}}

	for _, want := range [][]ci.Wait{{{Pool: "web", Length: time.Second}}, nil} {
		waits, err := f.RecordQueue(t.Context(), f.source, queue)
		require.NoError(t, err)
		assert.Equal(t, want, waits)
	}

	require.NoError(t, f.SamplePool(t.Context(), "web"))
	samples, err := f.PoolSamples(t.Context(), "web")
	require.NoError(t, err)
	latest := samples[len(samples)-1]
	assert.Equal(t, 2, latest.Waiting)
	assert.Equal(t, 1, latest.Busy)
}

func TestARunnerStaysOnRecordAfterItsMachineUntilItsForgeHasRemovedIt(t *testing.T) {
	f := newRunnerFixture(t)
	f.destroyMachine(t)
	assert.Equal(t, ci.Remove, f.onlyRunner(t).NextStep())

	job := ci.Job{JobRef: ci.JobRef{ID: "1", Name: "build"}, Runner: f.runner.Name}
	_, err := f.RecordFinishedJob(t.Context(), job)
	require.NoError(t, err)
	removed, err := f.RemovedMachines(t.Context())
	require.NoError(t, err)
	assert.Equal(t, job.JobRef, removed[0].Job)

	require.NoError(t, f.ForgetRunner(t.Context(), f.runner.Name))
	listed := []ci.ListedRunner{{ID: 7, Name: f.runner.Name}, {ID: 8, Name: "another-programs"}}
	strays, err := f.RecordRunnerList(t.Context(), f.source, listed, time.Now())
	require.NoError(t, err)
	assert.Equal(t, listed[:1], strays.Runners)
}

func TestUsageCountsAMachineOnceWhileItRunsAndAfterwards(t *testing.T) {
	f := newRunnerFixture(t)
	assertCounted := func() {
		lines, err := f.Usage(t.Context(), time.Now().Add(-24*time.Hour), usage.ByPool)
		require.NoError(t, err)
		require.Len(t, lines, 1)
		assert.Equal(t, 1, lines[0].Machines)
		assert.True(t, lines[0].IsPriced)
	}
	assertCounted()
	f.destroyMachine(t)
	assertCounted()
}

func TestARemovedPoolsVolumeIsDestroyedOnlyAfterItsLastMachine(t *testing.T) {
	f := newRunnerFixture(t)
	unwanted := func() []instance.VolumeID {
		settings, err := f.Provisioner(machine.CloudOwner).Settings(t.Context())
		require.NoError(t, err)
		return settings.UnwantedVolumes
	}
	_, err := f.RemovePool(t.Context(), "web", nil)
	require.NoError(t, err)
	assert.Empty(t, unwanted())

	f.destroyMachine(t)
	assert.Equal(t, []instance.VolumeID{f.volume}, unwanted())

	commitChange(t, f.Model, provision.VolumeDestroyed{Volume: f.volume})
	assert.Empty(t, unwanted())
}
