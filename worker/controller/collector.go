package controller

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

const (
	// targetMemory is how far the heap may grow between collections, while that is possible
	// within the limits below.
	targetMemory = 150 << 20

	// The limits of GOGC.
	minGCPercent = 20
	maxGCPercent = 200
)

// tuneCollector tunes the garbage collector by hand, once for the process. The collector then runs
// less often while the heap is small, and more often once doubling the heap would cost much
// memory. A user who sets GOGC or GOMEMLIMIT gets no tuning.
var tuneCollector = sync.OnceFunc(func() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	afterEachCollection(func() {
		samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
		metrics.Read(samples)
		heapBytes := int64(samples[0].Value.Uint64())
		stackBytes := int64(samples[1].Value.Uint64())
		debug.SetGCPercent(gcPercent(heapBytes, stackBytes))
	})
})

// gcPercent returns the GOGC with which the next collection comes at about targetMemory.
func gcPercent(heapBytes, stackBytes int64) int {
	liveBytes := heapBytes + stackBytes + 1 // The extra byte avoids a division by zero.
	growthToTarget := 100*targetMemory/liveBytes - 100

	// The stacks of many agents' streams are the slowest part to scan. So the larger their share
	// is, the higher is the lower limit, and the rarer are collections.
	lowerLimit := minGCPercent + 100*stackBytes/liveBytes
	return int(min(max(growthToTarget, lowerLimit), maxGCPercent))
}

// afterEachCollection calls a function after every garbage collection. It does so by attaching the
// function to a small object that is garbage at once.
func afterEachCollection(call func()) {
	runtime.AddCleanup(new([32]byte), func(struct{}) {
		call()
		afterEachCollection(call)
	}, struct{}{})
}
