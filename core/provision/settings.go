package provision

import (
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
)

const (
	// ErrFenced says that a later process of the same controller has opened the database. No
	// later write of this process will succeed.
	ErrFenced = errors.ConstError("another controller has taken over the database")

	// ErrLeaseLost says that another worker has taken over, in this controller or in a different
	// one. No later write of the worker that gets this error will succeed.
	ErrLeaseLost = errors.ConstError("the lease is lost")
)

// Settings are all that a provisioner reads from its backend, besides its machines.
type Settings struct {
	ControllerUUID string
	Model          inventory.Model

	// Cloud is the model's cloud, and Secrets are the cloud's credential. Both are empty for a
	// container provisioner.
	Cloud   inventory.Cloud
	Secrets model.Secrets

	// PlainKeys are the keys of Secrets that the user has marked as not secret.
	PlainKeys []string

	// UnwantedVolumes are the only volumes that the provisioner may destroy.
	UnwantedVolumes []instance.VolumeID

	// SweepRequest rises whenever a user asks for a sweep.
	SweepRequest int64
}

// SecretValues returns the values of the cloud's credential that must be masked.
func (s Settings) SecretValues() []string {
	values, _ := s.Secrets.Split(s.PlainKeys)
	return values
}

// OwnerTags returns the tags that mark an instance as the owner's. A provisioner touches only the
// instances that have all of them.
func OwnerTags(controllerUUID string, uuid model.UUID, owner machine.Owner) instance.Tags {
	return instance.Tags{
		instance.TagController: controllerUUID,
		instance.TagModel:      string(uuid),
		instance.TagOwner:      string(owner),
	}
}
