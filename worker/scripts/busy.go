package scripts

import (
	"os"
	"sync/atomic"
	"time"
)

const (
	// A single-use run that ends early is backed off unless it was busy. The agent looks for the
	// busy file too seldom to notice a short job, so the minder looks often for a while.
	busyLookInterval = 10 * time.Millisecond
	busyLookTime     = 10 * time.Second
)

// Busy reports whether the busy file exists.
func (d Dir) Busy() bool {
	_, err := os.Lstat(d.busyFile())
	return err == nil
}

// watchBusy looks for the busy file in the background. What it returns reports whether the
// file was seen.
func (d Dir) watchBusy() (seen func() bool) {
	var found atomic.Bool
	go func() {
		for end := time.Now().Add(busyLookTime); time.Now().Before(end); time.Sleep(busyLookInterval) {
			if d.Busy() {
				found.Store(true)
				return
			}
		}
	}()
	return found.Load
}
