package state_test

import (
	"bytes"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/state"
)

// lockAs takes the lock for a user, whose token's secret is the user's name.
func (f *stackFixture) lockAs(name string) error {
	return f.stack.Lock(f.as(name, access.Operator), name)
}

func (f *stackFixture) writeAs(name string, request state.RequestID, file []byte) error {
	f.t.Helper()
	written, err := stack.ParseState(file)
	require.NoError(f.t, err)
	_, err = f.stack.WriteFromEngine(f.as(name, access.Operator), request, state.EngineWrite{TokenSecret: name}, written)
	return err
}

func (f *stackFixture) pull(version int) []byte {
	f.t.Helper()
	file, err := f.stack.Pull(f.t.Context(), version)
	require.NoError(f.t, err)
	return file
}

func (f *stackFixture) breakLock() {
	f.t.Helper()
	_, err := f.stack.Unlock(f.t.Context(), func(job.Job) bool { return false })
	require.NoError(f.t, err)
}

func TestALockAndAJobExcludeEachOther(t *testing.T) {
	f := newStackFixture(t, template.Module{})
	require.NoError(t, f.lockAs("ada"))
	assert.ErrorIs(t, f.lockAs("ada"), state.ErrLocked)
	assert.ErrorIs(t, f.stack.ReleaseLock(t.Context(), "alan"), state.ErrLocked)
	assert.Contains(t, f.stackDetail().Message, "locked by ada")
	_, err := f.stack.Push(t.Context(), "", stateWithResource(1), true)
	assert.ErrorContains(t, err, "locked by ada")
	assert.ErrorContains(t, f.stack.Remove(t.Context(), true), "locked by ada")

	waiting := f.queue(job.Apply)
	f.tend()
	assert.Nil(t, f.claim())
	assert.Contains(t, f.job(waiting).WhyWaiting(), "the lock that ada holds")

	require.NoError(t, f.writeAs("ada", "", stateWithResource(1)))
	require.NoError(t, f.stack.ReleaseLock(t.Context(), "ada"))
	f.tend()
	assert.Equal(t, stateWithResource(1), f.claim().State)
	assert.ErrorIs(t, f.lockAs("ada"), state.ErrLocked)
}

func TestCroftDoesNotApplyItsOwnCodeToAStackWhoseRunsAreLocal(t *testing.T) {
	f := newStackFixture(t, template.Module{})
	plan := f.planAs("ada", job.Changes{Add: 1})
	require.NoError(t, f.stack.SetExecution(t.Context(), stack.Local))

	_, err := f.stack.Queue(t.Context(), "", state.NewJob{Kind: job.Apply})
	assert.ErrorContains(t, err, "may be out of date")
	assert.Error(t, f.applyPlan(plan))
}

func TestNoEngineGetsALockUnderWhichItCouldNotWrite(t *testing.T) {
	f := newStackFixture(t, template.Module{})
	f.setPolicy("protect", "true")
	assert.ErrorIs(t, f.lockAs("ada"), errors.Forbidden)
	assert.ErrorIs(t, f.writeAs("ada", "", stateWithResource(1)), errors.Forbidden)
	assert.ErrorIs(t, f.stack.SetExecution(f.as("ada", access.Operator), stack.Local), errors.Forbidden)
}

func TestAStateThatComesAfterItsLockWasBrokenIsKeptAside(t *testing.T) {
	f := newStackFixture(t, template.Module{})
	require.NoError(t, f.lockAs("ada"))
	f.breakLock()
	require.NoError(t, f.lockAs("alan"))

	assert.ErrorContains(t, f.writeAs("ada", "", stateWithResource(1)), "side version 1")
	require.NoError(t, f.writeAs("alan", "", stateWithNoResource(1)))
	require.NoError(t, f.stack.ReleaseLock(t.Context(), "alan"))
	assert.ErrorContains(t, f.writeAs("ada", "", stateWithResource(9)), "side version 3")
	assert.Len(t, f.stackDetail().Unrecorded, 1)

	assert.Equal(t, stateWithNoResource(1), f.pull(0))
	assert.Equal(t, stateWithResource(1), f.pull(1))
}

func TestTheHolderOfALockFinishesUnseenAndWhateverThePolicyBecomes(t *testing.T) {
	f := newStackFixture(t, sizeModule)
	f.pushState(stateWithID(1, "before", false))
	reader := f.on("reader")
	require.NoError(t, reader.stack.Add(t.Context(), "", stack.Edit{Set: stack.Settings{Template: templateRef}}))
	order := reader.queueAndClaim(job.Plan)
	require.NoError(t, f.lockAs("ada"))
	f.setPolicy("protect", "true")

	require.NoError(t, f.writeAs("ada", "", stateWithID(2, "after", false)))
	assert.JSONEq(t, `"before"`, string(f.readOutputs(order)["id"].Value))
	require.NoError(t, f.stack.ReleaseLock(t.Context(), "ada"))
	assert.JSONEq(t, `"after"`, string(f.readOutputs(order)["id"].Value))
}

func TestAWriteThatIsRepeatedDoesNotUndoALaterOne(t *testing.T) {
	f := newStackFixture(t, template.Module{})
	require.NoError(t, f.writeAs("ada", "first", stateWithResource(1)))
	require.NoError(t, f.writeAs("ada", "second", stateWithResource(2)))
	require.NoError(t, f.writeAs("ada", "first", stateWithResource(1)))
	require.NoError(t, f.writeAs("ada", "", stateWithResource(2)))
	assert.Equal(t, 2, f.stackDetail().State.Number)
}

func TestAnEnginesForcedStateForgetsNoResourceAndLeavesNoLock(t *testing.T) {
	f := newStackFixture(t, template.Module{})
	f.pushState(stateWithResource(5))
	force := func(file []byte) error {
		written, err := stack.ParseState(file)
		require.NoError(t, err)
		require.NoError(t, f.lockAs("ada"))
		_, err = f.stack.WriteFromEngine(f.as("ada", access.Operator), "", state.EngineWrite{TokenSecret: "ada", Force: true}, written)
		return err
	}

	assert.ErrorContains(t, force(stateWithNoResource(9)), "lacks 1 resource")
	assert.Empty(t, f.stackDetail().Unrecorded)
	assert.NoError(t, force(stateWithResource(1)))
}

func TestALargeStateComesBackByteForByte(t *testing.T) {
	f := newStackFixture(t, template.Module{})
	for serial, size := range []int{1 << 20, 1<<20 + 1, 3 << 20} {
		file := stateWithResource(serial + 1)
		file = append(file, bytes.Repeat([]byte(" "), size-len(file))...)
		f.pushState(file)
		assert.True(t, bytes.Equal(file, f.pull(0)), "a state of %d bytes", size)

		stored, err := f.stack.OpenState(t.Context(), serial+1)
		require.NoError(t, err)
		var copied bytes.Buffer
		require.NoError(t, stored.Copy(t.Context(), &copied))
		assert.True(t, bytes.Equal(file, copied.Bytes()), "a state of %d bytes, part by part", size)
	}
}
