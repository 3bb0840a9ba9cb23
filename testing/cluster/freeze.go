package cluster

import (
	"context"
	"testing/synctest"
	"time"
)

// Freeze stands in for SIGSTOP. For that long the controller's clock gets no beat, its workers can
// write nothing, and no agent reaches it. Meanwhile is called half way through.
func (h *Harness) Freeze(duration time.Duration, meanwhile func()) {
	synctest.Wait()
	run := h.Controller()
	thawed := make(chan struct{})
	h.setThawed(thawed)

	// A clock that beats makes virtual time slow to pass, so it only does from its first freeze on.
	// It needs one beat before the freeze, to notice the gap.
	if run.stopClock == nil {
		run.startClock()
	}
	run.stopClock()
	for _, in := range h.Cloud.Instances() {
		h.agents.disconnect(in.ID)
	}

	firstHalf := duration / 2
	time.Sleep(firstHalf)
	meanwhile()
	time.Sleep(duration - firstHalf)

	run.startClock()
	h.setThawed(nil)
	close(thawed)
	synctest.Wait()
}

func (c *Cluster) setThawed(thawed chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.thawed = thawed
}

// startClock returns once the clock that notices freezes has had its first beat.
func (run *Controller) startClock() {
	ctx, cancel := context.WithCancel(run.ctx)
	run.stopClock = cancel
	run.stateUsers.Go(func() { run.State.Clock().Run(ctx) })
	synctest.Wait()
}
