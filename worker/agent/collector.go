package agent

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// paceCollector has the garbage collector run less often while the heap is small, and more
// often once doubling it would cost much. GOGC and GOMEMLIMIT take its place.
var paceCollector = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		afterEachCollection(func() {
			const comfortable, leastPercent, mostPercent = 150 << 20, 25, 200
			samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
			metrics.Read(samples)
			live := int64(samples[0].Value.Uint64()+samples[1].Value.Uint64()) + 1
			debug.SetGCPercent(int(min(max(100*comfortable/live-100, leastPercent), mostPercent)))
		})
	}
})

func afterEachCollection(do func()) {
	runtime.AddCleanup(new([32]byte), func(struct{}) {
		do()
		afterEachCollection(do)
	}, struct{}{})
}
