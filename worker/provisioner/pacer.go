package provisioner

import (
	"time"

	"github.com/croftworks/croft/environs"
)

const (
	// firstGap is the gap after a cloud's first refusal, and maxGap is the widest gap. A gap that
	// has shrunk below minGap is dropped.
	firstGap = 20 * time.Millisecond
	maxGap   = 10 * time.Second
	minGap   = time.Millisecond

	// maxThrottles is how often in a row a destroy or a list may be throttled. After that it counts
	// as a failure, which status shows and --force can end.
	maxThrottles = 8
)

// A pacer spaces the calls to a cloud that throttles. The gap doubles with each
// refusal that follows another, and halves with each call that gets through.
// So it settles near the cloud's limit, and a lone refusal costs little.
type pacer struct {
	// gap is the least time between the beginnings of two calls.
	gap time.Duration

	// next is when the next call may begin.
	next time.Time

	// slowdowns counts the refusals that the pacer has reacted to. Each call notes the count when
	// it begins. If the count has risen by its end, its refusal is old news.
	slowdowns int

	// lastWasRefused is set if the latest outcome was a refusal.
	lastWasRefused bool
}

// allows reports whether a call may begin now.
func (p *pacer) allows(now time.Time) bool {
	return !now.Before(p.next)
}

// noteCall holds the next call back for one gap.
func (p *pacer) noteCall(now time.Time) {
	p.next = now.Add(p.gap)
}

// noteOutcome takes in the end of a call, which began when the pacer had that many slowdowns.
func (p *pacer) noteOutcome(slowdowns int, failed *failure, now time.Time) {
	switch {
	case !failed.is(environs.Throttled):
		p.speedUp(now)
	case slowdowns == p.slowdowns:
		p.slowDown(now)
	}
}

func (p *pacer) speedUp(now time.Time) {
	p.lastWasRefused = false
	p.gap /= 2
	if p.gap < minGap {
		p.gap = 0
	}
	if sooner := now.Add(p.gap); sooner.Before(p.next) {
		p.next = sooner
	}
}

func (p *pacer) slowDown(now time.Time) {
	if p.lastWasRefused {
		p.gap *= 2
	}
	p.gap = min(max(p.gap, firstGap), maxGap)
	p.next = now.Add(p.gap)
	p.lastWasRefused = true
	p.slowdowns++
}
