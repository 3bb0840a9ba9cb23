package cluster

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/work"
)

// Host stands in for the processes of one instance, and implements machiner.Host. It runs no shell,
// and knows these scripts:
//
//	ok [DURATION]     ends well, at once or after that long
//	fail [DURATION]   fails, at once or after that long
//	job [DURATION]    is busy for that long, and ends well
//	deaf              ends only on SIGKILL
//
// A script that has the credential of a forge's runner acts as that. Any other runs until it is told to stop.
type Host struct {
	cluster *Cluster
	id      instance.ID
	changes chan struct{}

	// mu guards the fields below.
	mu sync.Mutex

	// busy and draining stand for the busy file and the drain file.
	busy, draining bool

	progress       map[work.Source]work.Progress
	launches       []work.Launch
	ignoresSIGTERM map[work.Source]bool

	// stoppedAt is when the run script first got SIGTERM, and stoppedWhileBusy whether it was busy then.
	stoppedAt        time.Time
	stoppedWhileBusy bool
}

// Host returns the processes of an instance.
func (c *Cluster) Host(id instance.ID) *Host {
	c.agents.mu.Lock()
	defer c.agents.mu.Unlock()
	if c.agents.hosts[id] == nil {
		c.agents.hosts[id] = &Host{
			cluster:        c,
			id:             id,
			changes:        make(chan struct{}, 1),
			progress:       map[work.Source]work.Progress{},
			ignoresSIGTERM: map[work.Source]bool{},
		}
	}
	return c.agents.hosts[id]
}

// change makes a change under the lock, and wakes the machiner.
func (h *Host) change(fn func()) {
	h.mu.Lock()
	fn()
	h.mu.Unlock()

	select {
	case h.changes <- struct{}{}:
	default:
	}
}

// SetBusy makes or removes the busy file.
func (h *Host) SetBusy(busy bool) {
	h.change(func() { h.busy = busy })
}

// End ends a script that runs. An empty failure ends it well.
func (h *Host) End(source work.Source, failure string) {
	h.change(func() {
		progress := h.progress[source]
		if !progress.Running() {
			return
		}
		progress.Ended = time.Now()
		progress.Failure = failure
		progress.WasBusy = h.busy
		h.progress[source] = progress

		// The busy file goes with the run script.
		if source == work.Run {
			h.busy = false
		}
	})
}

// powerOff ends all scripts, as a power cut does.
func (h *Host) powerOff() {
	h.change(func() {
		h.busy = false
		for source, progress := range h.progress {
			if progress.Running() {
				h.progress[source] = work.Progress{Begun: progress.Begun, Ended: time.Now(), Failure: "was cut short", Lost: true}
			}
		}
	})
}

// Launches returns each start of a script so far.
func (h *Host) Launches(source work.Source) []work.Launch {
	h.mu.Lock()
	defer h.mu.Unlock()
	var launches []work.Launch
	for _, started := range h.launches {
		if started.Source == source {
			launches = append(launches, started)
		}
	}
	return launches
}

// Stopped returns when the run script first got SIGTERM, and whether the machine was busy then.
func (h *Host) Stopped() (at time.Time, busy bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.stoppedAt, h.stoppedWhileBusy
}

// WriteFiles implements machiner.Host. No file is written.
func (*Host) WriteFiles(work.Kit) error {
	return nil
}

// GrantAccess implements machiner.Host. Every user is accepted.
func (*Host) GrantAccess(string, []work.File) error {
	return nil
}

// SetOwners implements machiner.Host. A simulated machine has no users.
func (*Host) SetOwners(work.Kit) error {
	return nil
}

// Changes implements machiner.Host.
func (h *Host) Changes() <-chan struct{} {
	return h.changes
}

// Busy implements machiner.Host.
func (h *Host) Busy() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.busy
}

// AnnounceDrain implements machiner.Host.
func (h *Host) AnnounceDrain() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.draining = true
	return nil
}

func (h *Host) isDraining() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.draining
}

// Progress implements machiner.Host.
func (h *Host) Progress(source work.Source) work.Progress {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.progress[source]
}

// Start implements machiner.Host.
func (h *Host) Start(_ context.Context, started work.Launch) error {
	verb, argument, _ := strings.Cut(string(started.Script), " ")
	h.change(func() {
		h.launches = append(h.launches, started)
		h.progress[started.Source] = work.Progress{Begun: time.Now()}
		h.ignoresSIGTERM[started.Source] = verb == "deaf"
		if verb == "job" {
			h.busy = true
		}
	})

	if id := runnerIn(started); id != 0 {
		go simulatedRunner{host: h, forge: h.cluster.forge.Load(), id: id}.run()
	}

	endLater := func(failure string) {
		duration, _ := time.ParseDuration(argument) // Without a duration, the script ends at once.
		time.AfterFunc(max(duration, time.Millisecond), func() { h.End(started.Source, failure) })
	}
	switch verb {
	case "ok", "job":
		endLater("")
	case "fail":
		endLater("exited with 1")
	}
	return nil
}

// Stop implements machiner.Host. It stands for SIGTERM.
func (h *Host) Stop(source work.Source) {
	h.mu.Lock()
	ignored := h.ignoresSIGTERM[source]
	if source == work.Run && h.progress[source].Running() && h.stoppedAt.IsZero() {
		h.stoppedAt = time.Now()
		h.stoppedWhileBusy = h.busy
	}
	h.mu.Unlock()

	if !ignored {
		h.End(source, "was ended by SIGTERM")
	}
}

// Kill implements machiner.Host. It stands for SIGKILL.
func (h *Host) Kill(source work.Source) {
	h.End(source, "was ended by SIGKILL")
}
