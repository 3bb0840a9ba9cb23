// Package model describes models, and the clouds, credentials and pools that
// they use.
package model

import (
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/text"
)

// The model and the cloud that a new controller has.
const (
	DefaultName = "default"
	LocalCloud  = "local"
)

// FallbackCloudType is the type of LocalCloud on a host that cannot run
// containers. Its models default to containers of the same type.
const FallbackCloudType CloudType = "process"

// UUID names a model for good. Its name can be used again after its removal.
type UUID string

// Model is a set of machines on one cloud, with one config.
type Model struct {
	UUID  UUID
	Name  string
	Cloud string
	Life  machine.Life

	// Values are the settings that were given, and Config is their meaning.
	Values config.Values
	Config config.Config

	// Paused is the user's brake.
	Paused bool

	// Suspension is the cloud's reason for refusing the credential, while it does.
	Suspension string
}

// Status says whether a model starts machines.
type Status string

// The statuses of a model. Later releases may add more.
const (
	Available Status = "available"
	Paused    Status = "paused"
	Suspended Status = "suspended"
)

// Status returns the model's status.
func (m Model) Status() Status {
	switch {
	case m.Paused:
		return Paused
	case m.Suspension != "":
		return Suspended
	}
	return Available
}

var namePattern = text.Pattern(`^[A-Za-z][A-Za-z0-9_-]{0,31}$`)

// ValidateName checks the name of a model, cloud, credential or pool. What says
// which it is, for the error.
func ValidateName(what, name string) error {
	if !namePattern().MatchString(name) {
		return errors.Errorf("%q is not a valid %s name; begin with a letter, and use at most 32 letters, digits, - and _", name, what)
	}
	return nil
}

// Holding is a model, and the controller that runs its workers.
type Holding struct {
	Model

	// Holder is empty while no controller does. Fence rises whenever that changes.
	Holder peer.Name
	Fence  int64
}
