package jobreaper_test

import (
	"context"
	"crypto/rand"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/worker/v3"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/internal/presence"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/worker/jobreaper"
)

func openState(t *testing.T) *state.State {
	t.Helper()
	st, err := state.Open(t.Context(), state.Config{
		Location: state.Location{Path: filepath.Join(t.TempDir(), "db")},
		Key:      make([]byte, state.KeySize),
		Self:     peer.Controller{Name: "a"},
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, st.Close()) })
	return st
}

// claimNewJob queues an import, and returns it with the executor that has claimed it.
func claimNewJob(t *testing.T, st *state.State) (job.ID, job.Executor) {
	t.Helper()
	source := template.Source{Archive: []byte{0}, Workdir: "."}
	id, err := st.PushTemplate(t.Context(), "", state.Push{Name: "t", Source: source})
	require.NoError(t, err)

	executor := job.Executor{Offer: job.Offer{Kinds: job.Kinds(), Jobs: []job.ID{id}}}
	_, err = st.ClaimJob(t.Context(), executor, rand.Text())
	require.NoError(t, err)
	return id, executor
}

func TestEveryWaitEndsForAJobWhoseExecutorIsSilentForFiveMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := t.Context()
		st := openState(t)
		id, executor := claimNewJob(t, st)
		requireStatusAfter := func(wait time.Duration, want job.Status) {
			t.Helper()
			time.Sleep(wait)
			synctest.Wait()
			current, _, err := st.Job(ctx, id)
			require.NoError(t, err)
			require.Equal(t, want, current.Status)
		}

		// An hour in which the controller is away does not count.
		time.Sleep(time.Hour)
		var executors presence.Executors
		term, err := st.BeginTerm(ctx)
		require.NoError(t, err)
		reaper, err := jobreaper.New(jobreaper.Config{Backend: term, Executors: &executors, Clock: st.Clock()})
		require.NoError(t, err)
		defer func() { require.NoError(t, worker.Stop(reaper)) }()
		requireStatusAfter(5*time.Minute-time.Second, job.Running)

		// Nor does an hour in which the executor is connected, and has the job.
		stream := executors.Attend()
		stream.NoteHeartbeat(executor)
		requireStatusAfter(time.Hour, job.Running)
		stream.NoteHeartbeat(executor)
		stream.Leave()

		// Nor does an hour in which the controller is frozen: its clock ticks once, and then no
		// more.
		cancelled, cancel := context.WithCancel(ctx)
		cancel()
		st.Clock().Run(cancelled)
		requireStatusAfter(time.Hour, job.Running)

		go st.Clock().Run(ctx)
		requireStatusAfter(5*time.Minute-time.Second, job.Running)
		requireStatusAfter(time.Second, job.Lost)
	})
}
