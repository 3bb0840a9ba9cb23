package provisioner

import (
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs"
)

// A step is what a machine needs next.
type step int

const (
	stepNone    step = iota
	stepWait         // until a time
	stepLook         // a list, to learn what its last call did
	stepStart        // a turn to start
	stepGiveUp       // the status error, since its retries are spent
	stepRevive       // a boot of its instance, which is off
	stepRelease      // the end of its instance
)

// decide says what a machine needs next. It is the whole life of a machine, as a
// pure function of what is known about it.
func decide(e *entry, retry RetryStrategy, honoursTokens bool, now time.Time) (step, time.Time) {
	switch {
	case e.Life == machine.Dead && e.Uncertain() && !e.looked && !e.Removal.Force:
		return stepLook, now
	case e.Life == machine.Dead || e.Removal.Replace:
		if now.Before(e.destroyAfter) {
			return stepWait, e.destroyAfter
		}
		return stepRelease, now
	case e.Instance.Wake:
		return stepRevive, now
	case e.Life == machine.Dying || e.Instance.ID != "" || e.Instance.Status == instance.Failed:
		return stepNone, now
	case retry.Exhausted(e.Tries.Failed):
		return stepGiveUp, now
	}
	if next := retry.Next(e.Tries.Failed, e.Tries.Last); now.Before(next) {
		return stepWait, next
	}
	switch {
	case !e.Uncertain() || e.repeatable(honoursTokens):
		return stepStart, now
	case !e.looked:
		return stepLook, now
	case e.joined:
		// The attempt succeeded, and a sweep adopts it once the list shows it.
		return stepNone, now
	}
	return stepStart, now
}

// repeatable reports whether calling again with the same attempt is safe.
func (e *entry) repeatable(honoursTokens bool) bool {
	return honoursTokens && e.Uncertain() && !e.spent
}

func (t *task) honoursTokens() bool {
	broker, ok := t.environ.(environs.Idempotent)
	return ok && broker.HonoursTokens()
}

// reconsider sets a machine on its way, unless an operation on it is in flight.
// Whatever ends that operation calls it again.
func (t *task) reconsider(e *entry) {
	if e.gone || e.busy() {
		return
	}
	next, at := decide(e, t.settings.retry, t.honoursTokens(), time.Now())
	if (next == stepStart && e.phase == queued) || (next == stepLook && e.phase == looking) {
		return
	}
	t.waits.Cancel(e.ID)
	t.starts.leave(e)
	delete(t.sweeps.lookers, e)
	e.phase = idle
	switch next {
	case stepNone:
	case stepWait:
		t.waits.Set(e.ID, at)
	case stepLook:
		t.look(e)
	case stepStart:
		t.starts.enqueue(e)
	case stepGiveUp:
		t.commitFor(e, provision.Fail{Machine: e.ID, Token: e.Attempt.Token, Failed: e.Tries.Failed, Final: true}, nil)
	case stepRevive:
		t.revive(e)
	case stepRelease:
		t.release(e)
	}
}
