package scripts

import (
	"os"
	"sync/atomic"
	"time"
)

const (
	busyWatchInterval = 10 * time.Millisecond
	busyWatchDuration = 10 * time.Second
)

// Busy reports whether the busy file exists.
func (d Dir) Busy() bool {
	_, err := os.Lstat(d.busyFile())
	return err == nil
}

// A busyWatch notices a busy file that exists only for a moment. The zero value has seen none.
//
// A pool backs off if a single-use run ends early without having been busy. The agent looks for the
// busy file too seldom to notice a short job, so the script runner looks often for a while.
type busyWatch struct {
	seen atomic.Bool
}

// start looks for the busy file in the background, until it is seen or busyWatchDuration is over.
func (w *busyWatch) start(dir Dir) {
	go func() {
		deadline := time.Now().Add(busyWatchDuration)
		for time.Now().Before(deadline) {
			if dir.Busy() {
				w.seen.Store(true)
				return
			}
			time.Sleep(busyWatchInterval)
		}
	}()
}

func (w *busyWatch) sawBusyFile() bool {
	return w.seen.Load()
}
