// Package uptime tells since when this process has run without a break. Begin with Clock. It is not
// offered to other programs.
//
// A controller that was frozen, or whose host was suspended, has heard nothing meanwhile. So its
// deadlines begin anew when it resumes, as they do when it starts.
package uptime

import (
	"context"
	"sync"
	"time"
)

const (
	tickInterval = time.Second

	// maxTickGap is the longest time after a tick that still counts as running.
	maxTickGap = 3 * time.Second
)

// Clock notices the times in which the process did not run, as gaps between its own ticks. It
// notices none unless Run is called. The zero value is ready to use.
type Clock struct {
	mu        sync.Mutex
	lastTick  time.Time
	resumedAt time.Time
}

// Run ticks at once, and then every second until ctx ends.
func (c *Clock) Run(ctx context.Context) {
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for {
		c.tick()
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

func (c *Clock) tick() {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := wallClockNow()
	c.noticeGap(now)
	c.lastTick = now
}

// LastResumed returns when the process last resumed after a freeze, or the zero time if it never has.
func (c *Clock) LastResumed() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	// When a process resumes, all timers that are due fire at once. The caller's may come before
	// the clock's own, so the gap is looked for here too.
	c.noticeGap(wallClockNow())
	return c.resumedAt
}

func (c *Clock) noticeGap(now time.Time) {
	hasTicked := !c.lastTick.IsZero()
	if hasTicked && now.Sub(c.lastTick) > maxTickGap {
		c.resumedAt = now
	}
}

// wallClockNow returns the time without its monotonic reading, which stands still while the host is
// suspended.
func wallClockNow() time.Time {
	return time.Now().Round(0)
}
