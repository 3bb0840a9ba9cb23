// Package uptime tells since when this process has run without a break. It is not offered
// to other programs.
//
// A controller that was frozen, or whose host was suspended, heard nothing meanwhile. Its
// deadlines therefore begin anew when it wakes, as they do when it starts.
package uptime

import (
	"context"
	"sync"
	"time"
)

const (
	// beatInterval is how often a running process leaves a sign of life.
	beatInterval = time.Second

	// longestGap is the longest time without such a sign that still counts as running.
	longestGap = 3 * time.Second
)

// Clock notices the times in which the process did not run. It notices none unless Run is
// called. The zero value is ready for use.
type Clock struct {
	mu sync.Mutex

	// lastBeat is on the wall clock, since the monotonic one stands still in a suspended host.
	lastBeat time.Time
	thawed   time.Time
}

// Run leaves signs of life until ctx ends.
func (c *Clock) Run(ctx context.Context) {
	ticker := time.NewTicker(beatInterval)
	defer ticker.Stop()
	for {
		c.beat()
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

func (c *Clock) beat() {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now().Round(0)
	c.noticeGap(now)
	c.lastBeat = now
}

// Thawed returns when the process last woke from a freeze, or the zero time if it never has.
func (c *Clock) Thawed() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	// On waking, all timers that are due fire at once. The caller may come before the next beat.
	c.noticeGap(time.Now().Round(0))
	return c.thawed
}

func (c *Clock) noticeGap(now time.Time) {
	if !c.lastBeat.IsZero() && now.Sub(c.lastBeat) > longestGap {
		c.thawed = now
	}
}
