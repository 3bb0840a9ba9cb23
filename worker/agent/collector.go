package agent

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

// paceCollector has the garbage collector run less often while the heap is small, and more
// often once doubling it would cost much. GOGC and GOMEMLIMIT take its place.
var paceCollector = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		afterEachCollection(func() {
			const comfortable, leastPercent, mostPercent = 150 << 20, 20, 200
			samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
			metrics.Read(samples)
			stacks := int64(samples[1].Value.Uint64())
			live := int64(samples[0].Value.Uint64()) + stacks + 1
			// The stacks of many agents' streams are the slowest part to scan.
			least := leastPercent + 100*stacks/live
			debug.SetGCPercent(int(min(max(100*comfortable/live-100, least), mostPercent)))
		})
	}
})

func afterEachCollection(do func()) {
	runtime.AddCleanup(new([32]byte), func(struct{}) {
		do()
		afterEachCollection(do)
	}, struct{}{})
}

// economize has a machine's agent give back what starting up has left, and keep its heap
// small from then on. It waits, so as not to slow a start.
func economize(ctx context.Context) {
	debug.SetGCPercent(200)
	select {
	case <-time.After(10 * time.Second):
		debug.SetGCPercent(25)
		runtime.GC() // a pool lets go of what it has only in the second
		debug.FreeOSMemory()
	case <-ctx.Done():
	}
}
