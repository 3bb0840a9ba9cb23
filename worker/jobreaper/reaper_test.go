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

func TestEveryWaitEndsForAJobWhoseExecutorIsSilentForFiveMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := t.Context()
		st, err := state.Open(ctx, state.Config{
			Location: state.Location{Path: filepath.Join(t.TempDir(), "db")}, Key: make([]byte, state.KeySize), Self: peer.Controller{Name: "a"},
		})
		require.NoError(t, err)
		defer func() { require.NoError(t, st.Close()) }()
		id, err := st.PushTemplate(ctx, "", state.Push{Name: "t", Source: template.Source{Archive: []byte{0}, Workdir: "."}})
		require.NoError(t, err)
		executor := job.Executor{Offer: job.Offer{Kinds: job.Kinds(), Jobs: []job.ID{id}}}
		_, err = st.Claim(ctx, executor, rand.Text())
		require.NoError(t, err)
		after := func(d time.Duration, want job.Status) {
			t.Helper()
			time.Sleep(d)
			synctest.Wait()
			if j, _, err := st.Job(ctx, id); err != nil || j.Status != want {
				t.Fatalf("it is %s, not %s: %v", j.Status, want, err)
			}
		}

		time.Sleep(time.Hour) // the controller is away
		var executors presence.Executors
		term, err := st.BeginTerm(ctx)
		require.NoError(t, err)
		keeper, err := jobreaper.New(jobreaper.Config{Backend: term, Executors: &executors, Clock: st.Clock()})
		require.NoError(t, err)
		defer func() { require.NoError(t, worker.Stop(keeper)) }()
		after(5*time.Minute-time.Second, job.Running)
		stream := executors.Attend()
		stream.Hear(executor)
		after(time.Hour, job.Running)
		stream.Hear(executor)
		stream.Leave()

		// The controller is frozen for an hour.
		beatOnce, stop := context.WithCancel(ctx)
		stop()
		st.Clock().Run(beatOnce)
		after(time.Hour, job.Running)
		go st.Clock().Run(ctx)
		after(5*time.Minute-time.Second, job.Running)
		after(time.Second, job.Lost)
	})
}
