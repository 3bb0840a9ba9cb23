package presence_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/internal/presence"
)

func executor(name string, jobs ...job.ID) job.Executor {
	return job.Executor{Name: name, Offer: job.Offer{Jobs: jobs}}
}

func TestEachExecutorIsListedOnceAndItsLocalConnectionCounts(t *testing.T) {
	var executors presence.Executors
	assert.Equal(t, []job.Executor{}, executors.Local())

	executors.Attend()
	executors.Attend().NoteHeartbeat(executor("b", 1))
	executors.SetRemote([]job.Executor{executor("b", 2), executor("a")})

	assert.Equal(t, []job.Executor{executor("b", 1)}, executors.Local())
	assert.Equal(t, []job.Executor{executor("a"), executor("b", 1)}, executors.Connected())
}

func TestAnExecutorHasAJobIfAnyOfItsConnectionsSaysSo(t *testing.T) {
	var executors presence.Executors
	executors.Attend().NoteHeartbeat(executor("a", 1))
	executors.SetRemote([]job.Executor{executor("a", 2), executor("b", 3)})

	tests := []struct {
		name                      string
		job                       job.ID
		wantConnected, wantHasJob bool
	}{
		{name: "a", job: 1, wantConnected: true, wantHasJob: true},
		{name: "a", job: 2, wantConnected: true, wantHasJob: true},
		{name: "a", job: 3, wantConnected: true},
		{name: "c", job: 1},
	}
	for _, test := range tests {
		connected, hasJob := executors.Lookup(executor(test.name).ID(), test.job)
		assert.Equal(t, test.wantConnected, connected, "%+v", test)
		assert.Equal(t, test.wantHasJob, hasJob, "%+v", test)
	}
}

func TestALocalExecutorWasLastHeardAtItsHeartbeatAndARemoteOneWhenItLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var executors presence.Executors
		began := time.Now()
		stream := executors.Attend()
		stream.NoteHeartbeat(executor("local"))
		executors.SetRemote([]job.Executor{executor("remote")})

		time.Sleep(time.Minute)
		stream.Leave()
		executors.SetRemote(nil)

		assert.Empty(t, executors.Connected())
		assert.Equal(t, began, executors.LastHeartbeat(executor("local").ID()))
		assert.Equal(t, time.Now(), executors.LastHeartbeat(executor("remote").ID()))
	})
}

func TestOnlyTheHeartbeatOfAnExecutorThatIsGoneAndNotNeededIsPruned(t *testing.T) {
	var executors presence.Executors
	executors.SetRemote([]job.Executor{executor("needed"), executor("gone")})
	executors.SetRemote([]job.Executor{executor("connected")})

	executors.PruneHeartbeats(map[job.ExecutorID]bool{executor("needed").ID(): true})

	assert.NotZero(t, executors.LastHeartbeat(executor("connected").ID()))
	assert.NotZero(t, executors.LastHeartbeat(executor("needed").ID()))
	assert.Zero(t, executors.LastHeartbeat(executor("gone").ID()))
}
