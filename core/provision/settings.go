package provision

import (
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
)

const (
	// ErrFenced says that a later run of this controller has taken its place. No
	// later write of this one will succeed.
	ErrFenced = errors.ConstError("another controller has taken over the database")

	// ErrLeaseLost says that a worker's job has passed to another, in this
	// controller or in a different one. No later write of that worker will succeed.
	ErrLeaseLost = errors.ConstError("the lease is lost")
)

// Settings are all that a provisioner follows, besides its machines.
type Settings struct {
	ControllerUUID string
	Model          inventory.Model

	// Cloud and Secrets are empty for a container provisioner.
	Cloud   inventory.Cloud
	Secrets model.Secrets

	// PlainKeys are those of Secrets that the user has marked as no secrets.
	PlainKeys []string

	// SweepRequest rises whenever a user asks for a sweep.
	SweepRequest int64
}

// SecretValues returns the values of the cloud's credential that must be masked.
func (s Settings) SecretValues() []string {
	values, _ := s.Secrets.Split(s.PlainKeys)
	return values
}

// OwnerTags returns the tags that all of an owner's instances have, and no others.
func OwnerTags(controllerUUID string, uuid model.UUID, owner machine.Owner) instance.Tags {
	return instance.Tags{
		instance.TagController: controllerUUID,
		instance.TagModel:      string(uuid),
		instance.TagOwner:      string(owner),
	}
}
