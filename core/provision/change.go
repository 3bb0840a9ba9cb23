// Package provision is the vocabulary between a provisioner and its backend.
// It is not offered to other programs.
//
// A provisioner proposes changes, and the backend judges each against the
// record as it is then. Every change can be repeated without harm, so a
// provisioner that gets no answer asks again.
package provision

import (
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
)

// Change is one of the types below.
type Change interface {
	// Target is the machine that the change is about, or "".
	Target() machine.ID
}

// Begin commits an attempt and retires the one before. With the current token
// it only asks for the same parameters again. It is refused if the agent of the
// previous attempt has joined, or if the parameters would differ.
type Begin struct {
	Machine  machine.ID
	Previous instance.Token
	Attempt  inventory.Attempt
}

// Record stores the instance of an attempt, if its token is still current.
type Record struct {
	Machine  machine.ID
	Token    instance.Token
	Instance instance.Instance

	// Replaces is the recorded instance, if that is lost and the list has this one
	// with the same token.
	Replaces instance.ID

	// Listed is set if a list shows the instance with the token. That outweighs the record of
	// another machine which had the same id before.
	Listed bool
}

// Progress stores what the cloud says of a start that is under way.
type Progress struct {
	Machine machine.ID
	Token   instance.Token
	Message string
}

// Fail ends a try without an instance.
type Fail struct {
	Machine machine.ID
	Token   instance.Token

	// Cause is the cloud's reason. It is empty if the cloud was not called.
	Cause string

	// Failed is the new total of the failures that cost a retry.
	Failed int

	// Void says that the token made nothing, and Final that no try follows.
	Void  bool
	Final bool
}

// Observe stores what a sweep saw of a recorded instance.
type Observe struct {
	Machine  machine.ID
	Instance instance.Instance

	// Absences is the new count. If it is not zero, only the id of Instance is set.
	Absences int
}

// Release lets go of a dead machine, or of the instance of one that is to be
// replaced. The backend either finishes that at once, or commits to a destroy.
type Release struct {
	Machine machine.ID

	// Reused is the machine's instance id, if a list shows that it now names another instance.
	Reused instance.ID
}

// Destroyed reports the end of a destroy that a Result ordered.
type Destroyed struct {
	// Machine is empty for an instance that a Sweep condemned.
	Machine  machine.ID
	Instance instance.ID

	// Error is empty if the cloud accepted the destroy.
	Error string
}

// Sweep reports a listing of the cloud.
type Sweep struct {
	// ID tells a new sweep from a repeated report of the same.
	ID instance.Token

	// Request is the latest of the users' requests that was made before the
	// listing began.
	Request int64

	// Began is when the listing began, on the controller's clock. It is zero in a sweep from a host.
	Began time.Time

	// Error says why the listing failed. Nothing is judged then, unless it is Partial:
	// what that saw is there, and what it lacks may be too.
	Error   string
	Partial bool

	// UnlistedZones are those that a Partial listing lacks.
	UnlistedZones []string

	// Unclaimed are the owner's instances that no live machine holds or can adopt.
	Unclaimed []ListedInstance

	// ReportOnly spares strays, in a sweep that a user asked for.
	ReportOnly bool

	// Vacant is set if the model was being removed, and had no machine left, when
	// the listing began.
	Vacant bool

	// Covered is a time of successful sweeps that was not reported before.
	Covered time.Duration
}

// ListedInstance is an instance in a listing.
type ListedInstance struct {
	Instance instance.ID
	Token    instance.Token
}

// Suspend says that the cloud refuses the credential or, without a Cause, that
// it takes it again. It is ignored if the cloud has changed since Revision.
type Suspend struct {
	Revision int64
	Cause    string
}

// Target implements Change.
func (c Begin) Target() machine.ID { return c.Machine }

// Target implements Change.
func (c Record) Target() machine.ID { return c.Machine }

// Target implements Change.
func (c Progress) Target() machine.ID { return c.Machine }

// Target implements Change.
func (c Fail) Target() machine.ID { return c.Machine }

// Target implements Change.
func (c Observe) Target() machine.ID { return c.Machine }

// Target implements Change.
func (c Release) Target() machine.ID { return c.Machine }

// Target implements Change.
func (c Destroyed) Target() machine.ID { return c.Machine }

// Target implements Change.
func (Sweep) Target() machine.ID { return "" }

// Target implements Change.
func (Suspend) Target() machine.ID { return "" }

// Result is the backend's answer to one change.
type Result struct {
	// Machine is the target's record after the change, or nil if it is gone.
	Machine *inventory.Machine

	// Params answer a Begin that was accepted.
	Params *launch.Params

	// Held answers a Begin that must wait, for a pause to end or for room under
	// max-instances or its pool's bound.
	Held bool

	// Destroy answers a Release or a Sweep. These instances are the only ones
	// that a provisioner may destroy.
	Destroy []instance.ID
}

// Tidy bounds what a cloud says of an instance, and drops what is not stored.
func Tidy(in instance.Instance) instance.Instance {
	const maxAddresses = 32
	out := instance.Instance{ID: in.ID, Power: in.Power, Zone: text.Line(in.Zone), Note: text.Line(in.Note)}
	for _, address := range in.Addresses[:min(len(in.Addresses), maxAddresses)] {
		out.Addresses = append(out.Addresses, text.Line(address))
	}
	return out
}

// NoCapacity begins the cause of a start for which the cloud had no room.
const NoCapacity = "no capacity"
