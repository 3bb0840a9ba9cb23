package provisioner

import (
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/instant"
	"github.com/croftworks/croft/core/machine"
)

// A step is what a machine needs next.
type step int

const (
	// stepNone means that the machine needs nothing from the provisioner.
	stepNone step = iota

	// stepWait waits until some time, and then decides again.
	stepWait

	// stepList waits for a list of the cloud. The list shows whether the machine's last call made
	// an instance, or whether its instance id now names another instance.
	stepList

	// stepStart queues the machine for a start.
	stepStart

	// stepGiveUp gives the machine the status error, and tries no more.
	stepGiveUp

	// stepSwitchPower boots the machine's instance, or halts it.
	stepSwitchPower

	// stepRelease asks the backend to end the machine's instance.
	stepRelease
)

// circumstances are all that decide knows besides the machine.
type circumstances struct {
	retry RetryStrategy

	// honoursTokens is set if the cloud makes at most one instance for each token.
	honoursTokens bool

	// listsFail is set once two lists in a row have failed, and until one succeeds.
	listsFail bool

	now time.Time
}

// decide says what a machine needs next. It is a pure function of what is known about the machine.
// The time that it returns is the end of a stepWait, and is zero for any other step.
func decide(e *entry, c circumstances) (next step, until time.Time) {
	switch {
	case e.instanceMustGo():
		return decideRelease(e, c)
	case e.Instance.HaltWanted && c.now.Before(e.notBefore):
		return stepWait, e.notBefore
	case e.Instance.BootWanted || e.Instance.HaltWanted:
		return stepSwitchPower, time.Time{}
	case e.Life == machine.Dying || e.Instance.ID != "":
		// The machine has its instance, or no longer needs one.
		return stepNone, time.Time{}
	case e.Instance.Status == instance.Failed || e.Instance.Status == instance.Missing:
		// Only a user's retry, or the machine's pool, takes it further.
		return stepNone, time.Time{}
	}
	return decideStart(e, c)
}

// decideStart is decide for an alive machine that needs an instance. It never lets a machine make
// a second instance while a list could still find the first.
func decideStart(e *entry, c circumstances) (next step, until time.Time) {
	if c.retry.Exhausted(e.Tries.Failed) {
		return stepGiveUp, time.Time{}
	}

	canRepeat := e.canRepeatAttempt(c.honoursTokens)
	earliest := instant.Latest(c.retry.Next(e.Tries.Failed, e.Tries.Last), e.notBefore)
	if e.callInherited && !canRepeat {
		// An earlier task's call is treated as if it had failed when this task learned of it. That
		// gives the cloud's lists a retry delay in which to show its instance.
		earliest = instant.Latest(earliest, c.retry.Next(1, e.lastCall))
	}
	if c.now.Before(earliest) {
		return stepWait, earliest
	}

	switch {
	case !e.uncertain() || canRepeat:
		return stepStart, time.Time{}
	case !e.listChecked:
		return stepList, time.Time{}
	case e.agentJoined:
		// The attempt has succeeded. A sweep adopts its instance once the list shows it.
		return stepNone, time.Time{}
	case e.idContested:
		// The cloud answered with another machine's id, and no list shows an instance of this one.
		return stepGiveUp, time.Time{}
	}
	return stepStart, time.Time{}
}

// decideRelease is decide for a machine whose instance must go.
func decideRelease(e *entry, c circumstances) (next step, until time.Time) {
	// A list may show an instance that the last call made, which must be destroyed too.
	if e.uncertain() && !e.listChecked && !e.Removal.Force {
		return stepList, time.Time{}
	}
	if c.now.Before(e.notBefore) {
		return stepWait, e.notBefore
	}

	// A destroy must not hit another instance that has inherited the id. But a removal does not
	// wait for a cloud that cannot list.
	if e.idMayBeReused() && !e.Removal.Keep && !c.listsFail {
		return stepList, time.Time{}
	}
	return stepRelease, time.Time{}
}
