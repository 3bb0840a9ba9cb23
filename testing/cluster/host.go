package cluster

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/work"
)

// Host stands in for the processes of one instance. It knows these scripts:
//
//	ok [DURATION]     ends well, at once or after that long
//	fail [DURATION]   fails likewise
//	job [DURATION]    is busy for that long, and ends well
//	deaf              ends only on SIGKILL
//
// Any other runs until it is told to stop.
type Host struct {
	changes chan struct{}

	mu       sync.Mutex
	busy     bool
	progress map[work.Source]work.Progress
	launches []work.Launch
	deaf     map[work.Source]bool

	stopped     time.Time
	stoppedBusy bool
}

// Host returns that of an instance.
func (c *Cluster) Host(id instance.ID) (h *Host) {
	c.agents.change(func() {
		if c.agents.hosts[id] == nil {
			c.agents.hosts[id] = &Host{changes: make(chan struct{}, 1), progress: map[work.Source]work.Progress{}, deaf: map[work.Source]bool{}}
		}
		h = c.agents.hosts[id]
	})
	return h
}

func (h *Host) read(fn func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	fn()
}

func (h *Host) change(fn func()) {
	h.read(fn)
	select {
	case h.changes <- struct{}{}:
	default:
	}
}

// SetBusy makes or removes the busy file.
func (h *Host) SetBusy(busy bool) { h.change(func() { h.busy = busy }) }

// powerOff ends all scripts, as a power cut does.
func (h *Host) powerOff() {
	h.change(func() {
		h.busy = false
		for source, p := range h.progress {
			if p.Running() {
				h.progress[source] = work.Progress{Begun: p.Begun, Ended: time.Now(), Failure: "was cut short", Lost: true}
			}
		}
	})
}

// End ends a script that runs, with a failure or with "".
func (h *Host) End(source work.Source, failure string) {
	h.change(func() {
		if p := h.progress[source]; p.Running() {
			p.Ended, p.Failure, p.WasBusy = time.Now(), failure, h.busy
			h.progress[source], h.busy = p, h.busy && source != work.Run
		}
	})
}

// Launches returns the starts of a script.
func (h *Host) Launches(source work.Source) (all []work.Launch) {
	h.read(func() {
		for _, l := range h.launches {
			if l.Source == source {
				all = append(all, l)
			}
		}
	})
	return all
}

// Stopped returns when run got SIGTERM, and whether the machine was busy then.
func (h *Host) Stopped() (at time.Time, busy bool) {
	h.read(func() { at, busy = h.stopped, h.stoppedBusy })
	return at, busy
}

// Place implements machiner.Host.
func (*Host) Place([]work.File) error { return nil }

// Admit implements machiner.Host.
func (*Host) Admit(string, []work.File) error { return nil }

// Changes implements machiner.Host.
func (h *Host) Changes() <-chan struct{} { return h.changes }

// Busy implements machiner.Host.
func (h *Host) Busy() (busy bool) {
	h.read(func() { busy = h.busy })
	return busy
}

// Look implements machiner.Host.
func (h *Host) Look(source work.Source) (p work.Progress) {
	h.read(func() { p = h.progress[source] })
	return p
}

// Start implements machiner.Host.
func (h *Host) Start(_ context.Context, l work.Launch) error {
	verb, rest, _ := strings.Cut(string(l.Script), " ")
	h.change(func() {
		h.launches, h.progress[l.Source], h.deaf[l.Source] = append(h.launches, l), work.Progress{Begun: time.Now()}, verb == "deaf"
		h.busy = h.busy || verb == "job"
	})
	if failure, ends := map[string]string{"ok": "", "job": "", "fail": "exited with 1"}[verb]; ends {
		lasts, _ := time.ParseDuration(rest)
		time.AfterFunc(max(lasts, time.Millisecond), func() { h.End(l.Source, failure) })
	}
	return nil
}

// Stop implements machiner.Host.
func (h *Host) Stop(source work.Source) {
	deaf := false
	h.read(func() {
		if deaf = h.deaf[source]; source == work.Run && h.progress[source].Running() && h.stopped.IsZero() {
			h.stopped, h.stoppedBusy = time.Now(), h.busy
		}
	})
	if !deaf {
		h.End(source, "was ended by SIGTERM")
	}
}

// Kill implements machiner.Host.
func (h *Host) Kill(source work.Source) { h.End(source, "was ended by SIGKILL") }
