package provision

import (
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/work"
)

// Change is something that a provisioner proposes to its backend.
//
// A start is a Begin, any number of Progress, and then a Record or a Fail. A removal is a Release
// and then a Destroyed. A listing of the cloud yields an Observe for each instance that has
// changed, and then a Sweep. A stop ends with a Halted, and a Console brings an instance's output.
// A Suspend and a VolumeDestroyed are about the whole model.
type Change interface {
	// Target returns the machine that the change is about, or "" if there is none.
	Target() machine.ID
}

// Begin commits an attempt to start an instance, and retires the token of the attempt before.
// A Begin with the machine's current token only asks for the same parameters again.
//
// The backend refuses it if the agent of the previous attempt has joined, or if the parameters
// of a repeated attempt would differ.
type Begin struct {
	Machine machine.ID

	// Previous is the token that the provisioner believes to be current, if any.
	Previous instance.Token
	Attempt  inventory.Attempt

	// EarlierCallsEnded is set in a repeat if the cloud is known to have finished with the attempt's
	// earlier calls. It matters only for counting instances, and so is not sent for containers.
	EarlierCallsEnded bool
}

// Target implements Change.
func (c Begin) Target() machine.ID { return c.Machine }

// Record stores the instance of an attempt, if the attempt's token is still current.
type Record struct {
	Machine  machine.ID
	Token    instance.Token
	Instance instance.Instance

	// Replaces is the machine's recorded instance, if that is lost and a list shows Instance with
	// the same token.
	Replaces instance.ID

	// Listed is set if a list shows the instance with the token. That outweighs the record of
	// another machine which had the same instance id before.
	Listed bool
}

// Target implements Change.
func (c Record) Target() machine.ID { return c.Machine }

// Progress stores what the cloud says about a start that is under way.
type Progress struct {
	Machine machine.ID
	Token   instance.Token
	Message string
}

// Target implements Change.
func (c Progress) Target() machine.ID { return c.Machine }

// Console adds what an instance has printed on its console to its machine's log. The Number of each
// line is where that line ends in the console, so the backend can skip the lines that it has.
type Console struct {
	Machine machine.ID
	Token   instance.Token
	Lines   []work.Line
}

// Target implements Change.
func (c Console) Target() machine.ID { return c.Machine }

// Fail ends a try that has yielded no instance.
type Fail struct {
	Machine machine.ID
	Token   instance.Token

	// Cause is the cloud's reason. It is empty if the cloud was not called.
	Cause string

	// FailureCount is the machine's new total of the failures that cost a retry. It is a total, and not
	// an increment, so that the change can be repeated.
	FailureCount int

	// Void is set if the token is known to have made no instance.
	Void bool

	// Final is set if no further try follows.
	Final bool
}

// Target implements Change.
func (c Fail) Target() machine.ID { return c.Machine }

// Observe stores what a sweep saw of a machine's recorded instance.
type Observe struct {
	Machine  machine.ID
	Instance instance.Instance

	// Absences is how many sweeps in a row have now lacked the instance. If it is not zero, only
	// the id of Instance is set, and as its note the cloud's reason for ending it, if that is known.
	Absences int
}

// Target implements Change.
func (c Observe) Target() machine.ID { return c.Machine }

// Halted reports a try to halt the instance of a machine that is being stopped or restarted.
type Halted struct {
	Machine  machine.ID
	Instance instance.ID

	// Error is empty if the instance is off. Final is set if no further try follows the error.
	Error string
	Final bool
}

// Target implements Change.
func (c Halted) Target() machine.ID { return c.Machine }

// Release asks to end a dead machine, or the instance of a machine that is to start anew. The
// backend either finishes that at once, or orders a destroy in its Result.
type Release struct {
	Machine machine.ID

	// ReusedID is the machine's instance id, if a list shows that the id now names another instance.
	ReusedID instance.ID
}

// Target implements Change.
func (c Release) Target() machine.ID { return c.Machine }

// Destroyed reports the end of a destroy that a Result ordered.
type Destroyed struct {
	// Machine is empty if the order answered a Sweep.
	Machine  machine.ID
	Instance instance.ID

	// Error is empty if the cloud accepted the destroy.
	Error string
}

// Target implements Change.
func (c Destroyed) Target() machine.ID { return c.Machine }

// Sweep reports a listing of the cloud.
type Sweep struct {
	// ID tells a new sweep from a repeated report of the same sweep.
	ID instance.Token

	// Request is the Settings.SweepRequest at the time when the listing began.
	Request int64

	// Began is when the listing began, on the controller's clock. It is zero in a sweep that comes
	// from a host.
	Began time.Time

	// Error says why the listing failed. Nothing is judged then, unless Partial is set.
	Error string

	// Partial is set if only some zones failed to answer. The instances that such a listing shows
	// exist, and the instances that it lacks may exist too.
	Partial bool

	// UnlistedZones are the zones that a Partial listing lacks.
	UnlistedZones []string

	// Unclaimed are the owner's instances that no alive machine holds or can adopt.
	Unclaimed []ListedInstance

	// ReportOnly is set in a sweep that a user asked for. Such a sweep destroys no strays.
	ReportOnly bool

	// ModelWasEmpty is set if the model was being removed, and had no machine left, when the listing
	// began.
	ModelWasEmpty bool

	// TimeSwept is how long sweeps have been succeeding, beyond what was reported before. Retired
	// tokens age by this time, so that none is forgotten while the cloud cannot be listed.
	TimeSwept time.Duration
}

// Target implements Change.
func (Sweep) Target() machine.ID { return "" }

// ListedInstance is an instance that a listing shows, with the token in its tags.
type ListedInstance struct {
	Instance instance.ID
	Token    instance.Token
}

// VolumeDestroyed reports a try to destroy one of the settings' UnwantedVolumes.
type VolumeDestroyed struct {
	Volume instance.VolumeID

	// Error says why the try has failed. It is empty if the volume is gone.
	Error string
}

// Target implements Change.
func (VolumeDestroyed) Target() machine.ID { return "" }

// Suspend says that the cloud refuses the credential, or that it accepts the credential again.
type Suspend struct {
	// Revision is the revision of the cloud's record with which the cloud was called. If the
	// record has changed since, the backend ignores the change.
	Revision int64

	// Cause is the cloud's reason for refusing. It is empty to end the suspension.
	Cause string
}

// Target implements Change.
func (Suspend) Target() machine.ID { return "" }

// Result is the backend's answer to one change.
type Result struct {
	// Machine is the target's record after the change, or nil if it is gone.
	Machine *inventory.Machine

	// Params are set if a Begin was accepted. They are what to start the instance with.
	Params *launch.Params

	// Held is set if a Begin must wait: for a pause to end, or for room under max-instances or
	// under its pool's bound.
	Held bool

	// Destroy answers a Release or a Sweep. It names the only instances that a provisioner may
	// destroy.
	Destroy []instance.ID
}

// NoCapacity is how the Cause of a Fail begins if the cloud had no room. A pool's status looks
// for it, to tell that a roll is blocked.
const NoCapacity = "no capacity"
