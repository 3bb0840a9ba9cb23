package cluster

import (
	"context"
	"path/filepath"
	"testing/synctest"
	"time"

	"github.com/croftworks/croft/state"
)

// Freeze stands in for SIGSTOP. For that long the controller's clock gets no beat, its workers
// can write nothing, and no agent reaches it. Meanwhile is called half way.
func (h *Harness) Freeze(d time.Duration, meanwhile func()) {
	synctest.Wait()
	run := h.Controller()
	thawed := make(chan struct{})
	h.mu.Lock()
	h.thawed = thawed
	h.mu.Unlock()

	// A clock that beats costs virtual time dearly, so it only does from its first freeze on.
	if run.stopClock == nil {
		run.runClock()
	}
	run.stopClock()
	for _, in := range h.Cloud.Instances() {
		h.agents.drop(in.ID)
	}
	time.Sleep(d / 2)
	meanwhile()
	time.Sleep(d - d/2)

	run.runClock()
	h.mu.Lock()
	h.thawed = nil
	h.mu.Unlock()
	close(thawed)
	synctest.Wait()
}

func (run *Controller) runClock() {
	ctx, cancel := context.WithCancel(run.ctx)
	run.stopClock = cancel
	run.users.Go(func() { run.State.Clock().Run(ctx) })
	synctest.Wait()
}

// CopyCaller is who the cloud's calls come from, if a restored copy makes them.
const CopyCaller = "the restored copy"

// RestoreCopy makes a backup, and starts it as another controller on the same cloud. The
// agents stay with the original.
func (h *Harness) RestoreCopy() *Harness {
	h.t.Helper()
	restored := &Harness{Cloud: h.Cloud, UUID: h.UUID, Log: h.Log, t: h.t}
	config := Config{Dir: quickDir(h.t), Cloud: h.Cloud, caller: CopyCaller}
	h.Must(h.State().Snapshot(h.t.Context(), filepath.Join(config.Dir, databaseFile)))

	st, err := state.Open(h.t.Context(), config.state())
	h.Must(err)
	h.Must(st.Revive(h.t.Context()))
	h.Must(st.Close())

	restored.Cluster, err = New(config)
	h.Must(err)
	h.t.Cleanup(func() { restored.Must(restored.Close()) })
	return restored
}
