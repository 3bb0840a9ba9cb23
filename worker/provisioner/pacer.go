package provisioner

import (
	"time"

	"github.com/croftworks/croft/environs"
)

const (
	firstGap = 20 * time.Millisecond
	maxGap   = 10 * time.Second

	// maxThrottles is how often in a row a destroy or a list is throttled before
	// that counts as a failure, which status shows and --force can end.
	maxThrottles = 8
)

// A pacer spaces the calls to a cloud that throttles. The gap doubles with each
// refusal that follows another, and halves with each call that gets through.
// So it settles near the cloud's limit, and a lone refusal costs little.
type pacer struct {
	gap  time.Duration
	next time.Time

	// slowdowns tells the calls that began before the last slowdown, whose
	// refusals are old news.
	slowdowns int
	refusing  bool
}

// admit reports whether a call may begin now, and if so counts it.
func (p *pacer) admit(now time.Time) bool {
	if now.Before(p.next) {
		return false
	}
	p.next = now.Add(p.gap)
	return true
}

// note takes in the outcome of a call that began at that many slowdowns.
func (p *pacer) note(began int, failed *failure, now time.Time) {
	if failed == nil || failed.kind != environs.Throttled {
		p.gap, p.refusing = p.gap/2, false
		if p.gap < time.Millisecond {
			p.gap = 0
		}
		if soonest := now.Add(p.gap); soonest.Before(p.next) {
			p.next = soonest
		}
		return
	}
	if began != p.slowdowns {
		return
	}
	if p.refusing {
		p.gap *= 2
	}
	p.slowdowns++
	p.gap, p.refusing = min(max(p.gap, firstGap), maxGap), true
	p.next = now.Add(p.gap)
}
