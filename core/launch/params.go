// Package launch holds all that a cloud needs to start an instance whose agent will join the
// controller.
//
// Begin with [Params], which a cloud gets for each start. Most clouds pass [Agent.UserData] to the
// instance, and use [Scrub] on what their API says, since that may quote the user data.
package launch

import (
	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
)

// Params describe one instance to start. Two calls with the same Token have the same Params.
type Params struct {
	// Machine is the machine that the instance is for.
	Machine machine.ID

	// Name is a host name for the instance. Every attempt for a machine has the same Name. So where
	// a cloud needs a unique name for each instance, that name must include the Token.
	Name string

	// Pool names the machine's pool, or is "" for a machine that is in none. Machines with the same
	// Pool are the group that is spread over zones.
	Pool string

	// Token names this attempt. It is among the Tags too.
	Token instance.Token

	// Tags must be stored with the instance, as part of its creation.
	Tags instance.Tags

	// Zone and InstanceType are the choice for this attempt. Each is "" if any will do.
	Zone         string
	InstanceType string

	// Constraints are the hardware that the instance must have.
	Constraints constraints.Value

	// Base is the image to start, or "" for the cloud's default.
	Base string

	// ImageStream is the value of the model config key image-stream.
	ImageStream string

	// Settings take the place of the cloud's own, for this instance. They have only keys that the
	// cloud's type describes as Overridable.
	Settings machine.Overrides

	// Volumes are mounted in the instance, in this order. Only a broker that is an environs.VolumeKeeper gets any.
	Volumes []Volume

	// Reaches has the HOST:PORT pairs that the instance must be able to reach, besides its controller. It
	// matters only to a cloud whose instances have a private network.
	Reaches []string

	// Agent is what the instance's agent must be told. Most clouds only pass on its UserData.
	Agent Agent
}

// A Volume is a directory that outlives instances, and that several may have at once.
type Volume struct {
	// ID is the same for every instance that shares the volume.
	ID instance.VolumeID

	// Path is where the instance has it.
	Path string
}
