package inventory

import "time"

// Power is what users, and a pool's idle-stop, want of a machine's power. The zero value wants it on.
//
// A stop takes two steps. The machine first drains: its agent ends run, and its containers are stopped. Its
// provisioner then halts the instance. A restart is a halt of a machine that is not to stay off.
type Power struct {
	// KeepOff is set from a stop until the next start, and Cause says who stopped the machine.
	KeepOff bool
	Cause   StopCause

	// HaltWanted is set until the instance has been halted.
	HaltWanted bool

	// DrainUntil is when the halt stops waiting for the drain. It is zero once the drain is over.
	DrainUntil time.Time

	// Starting is set from a start or a restart until the machine is ready, or has failed to come up.
	Starting bool
}

// A StopCause says who has stopped a machine, and so what starts it again.
type StopCause string

const (
	// StoppedByUser waits for a user to start the machine.
	StoppedByUser StopCause = ""
	// StoppedWhenIdle is undone by a connection too.
	StoppedWhenIdle StopCause = "idle"
	// StoppedWithHost is for a container, which starts when its host does.
	StoppedWithHost StopCause = "host"
)

// HaltFailurePrefix begins the message of an instance that could not be halted.
const HaltFailurePrefix = "cannot power it off: "

// A PowerState is what users are shown of a machine's Power. It is empty for a machine that is simply on.
type PowerState string

// The states of a machine's power. Later releases may add more.
const (
	PowerStopping PowerState = "stopping"
	PowerOff      PowerState = "off"
	PowerStarting PowerState = "starting"
)

// State sums the power up. A machine that restarts is starting from the first moment.
func (p Power) State() PowerState {
	switch {
	case p.KeepOff && p.HaltWanted:
		return PowerStopping
	case p.KeepOff:
		return PowerOff
	case p.Starting:
		return PowerStarting
	default:
		return ""
	}
}

// IsDraining reports whether a halt waits for the machine's work to end.
func (p Power) IsDraining() bool { return !p.DrainUntil.IsZero() }

// IsStopped reports whether the machine is off on purpose, or is on its way there. It is not unhealthy for that.
func (m *Machine) IsStopped() bool { return m.Power.KeepOff || m.Power.HaltWanted }
