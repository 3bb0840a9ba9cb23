package agent

import (
	"context"
	"runtime"
	"runtime/debug"
	"time"
)

const (
	// startupPeriod is how long an agent favours speed over memory.
	startupPeriod = 10 * time.Second

	// The values of GOGC during that period, and after it.
	startupGCPercent = 200
	steadyGCPercent  = 25
)

// shrinkHeapAfterStart tunes the garbage collector by hand, to keep a machine light. It lets the
// heap grow while the agent starts. Then it gives the unused memory back to the system, and keeps
// the heap small from then on. It returns when that is done, or when ctx ends.
func shrinkHeapAfterStart(ctx context.Context) {
	debug.SetGCPercent(startupGCPercent)
	select {
	case <-time.After(startupPeriod):
	case <-ctx.Done():
		return
	}

	debug.SetGCPercent(steadyGCPercent)
	// A sync.Pool lets go of its items only in the second collection, which FreeOSMemory runs.
	runtime.GC()
	debug.FreeOSMemory()
}
