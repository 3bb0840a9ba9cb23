package provisioner

import (
	"strings"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/instant"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs"
)

// A step is what a machine needs next.
type step int

const (
	stepNone    step = iota
	stepWait         // until a time
	stepLook         // a list, to learn what its last call did, or whose its instance id is
	stepStart        // a turn to start
	stepGiveUp       // the status error, since its retries are spent
	stepRevive       // a boot of its instance, which is off
	stepRelease      // the end of its instance
)

// circumstances are all that decide knows besides the machine.
type circumstances struct {
	retry         RetryStrategy
	honoursTokens bool

	// listsFail is set while the cloud cannot be listed.
	listsFail bool

	now time.Time
}

// decide says what a machine needs next. It is the whole life of a machine, as a
// pure function of what is known about it.
func decide(e *entry, c circumstances) (step, time.Time) {
	switch {
	case e.Life == machine.Dead || e.Removal.Replace:
		return decideEnd(e, c)
	case e.Instance.Wake:
		return stepRevive, c.now
	case e.Life == machine.Dying || e.Instance.ID != "":
		return stepNone, c.now
	case e.Instance.Status == instance.Failed || e.Instance.Status == instance.Missing:
		return stepNone, c.now
	case c.retry.Exhausted(e.Tries.Failed):
		return stepGiveUp, c.now
	}

	repeatable := e.repeatable(c.honoursTokens)
	next := instant.Latest(c.retry.Next(e.Tries.Failed, e.Tries.Last), e.notBefore)
	if e.inherited && !repeatable {
		// That call is treated as one that failed just now, so that a list has time to show its instance.
		next = instant.Latest(next, c.retry.Next(1, e.lastCall))
	}
	switch {
	case c.now.Before(next):
		return stepWait, next
	case !e.Uncertain() || repeatable:
		return stepStart, c.now
	case !e.looked:
		return stepLook, c.now
	case e.joined:
		// The attempt succeeded, and a sweep adopts it once the list shows it.
		return stepNone, c.now
	case e.contested:
		return stepGiveUp, c.now
	}
	return stepStart, c.now
}

// decideEnd is decide for a machine whose instance is to go.
func decideEnd(e *entry, c circumstances) (step, time.Time) {
	switch {
	case e.Uncertain() && !e.looked && !e.Removal.Force:
		return stepLook, c.now
	case c.now.Before(e.notBefore):
		return stepWait, e.notBefore
	case e.mayBeReused() && !e.Removal.Keep && !c.listsFail:
		return stepLook, c.now
	}
	return stepRelease, c.now
}

// mayBeReused reports whether the instance may have vanished, and its id have passed to another.
// An id that has the token in it cannot.
func (e *entry) mayBeReused() bool {
	return e.Instance.ID != "" && !e.vouched && !e.reused && !strings.Contains(string(e.Instance.ID), string(e.Attempt.Token))
}

// repeatable reports whether calling again with the same attempt is safe, and worth it.
func (e *entry) repeatable(honoursTokens bool) bool {
	return honoursTokens && e.Uncertain() && !e.spent && !e.moving && !e.contested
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
	next, at := decide(e, circumstances{
		retry:         t.settings.retry,
		honoursTokens: t.honoursTokens(),
		listsFail:     t.sweeps.failures > 0,
		now:           time.Now(),
	})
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
