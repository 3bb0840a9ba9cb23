package inventory

import (
	"fmt"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/text"
)

// Model is a set of machines on one cloud, with one config.
type Model struct {
	UUID  model.UUID
	Name  string
	Cloud string
	Life  machine.Life

	// Values are the settings that were given, and Config is their meaning.
	Values config.Values
	Config config.Config

	// Paused is the user's brake.
	Paused bool

	// Restored is set from a restore until the model is resumed.
	Restored bool

	// Suspension is the cloud's reason for refusing the credential, while it does.
	Suspension string
}

// Status returns the model's status.
func (m Model) Status() model.Status {
	switch {
	case m.Paused:
		return model.Paused
	case m.Suspension != "":
		return model.Suspended
	}
	return model.Available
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

// HeldModel is a model, and the controller that runs its workers.
type HeldModel struct {
	Model

	// Holder is empty while no controller does. Fence rises whenever that changes.
	Holder peer.Name
	Fence  int64
}

// RestoredRefusal says why nothing of a model that is Restored can be removed or changed in its cloud.
func RestoredRefusal(name string) string {
	return fmt.Sprintf("model %s was restored from a backup, and the original may still use its machines; "+
		"if that has stopped, first run: croft model resume -m %[1]s; to end a rehearsal, run croft down, and delete the home", name)
}
