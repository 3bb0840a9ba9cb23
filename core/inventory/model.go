package inventory

import (
	"fmt"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/peer"
)

// Model is a set of machines on one cloud, with one config.
type Model struct {
	UUID model.UUID
	Name string

	// Cloud is the name of the model's cloud.
	Cloud string
	Life  machine.Life

	// Values are the config keys that users have set, as text. Config is the whole config, parsed
	// and with its defaults.
	Values config.Values
	Config config.Config

	// Paused is set while Croft may start and remove nothing by itself.
	Paused bool

	// Restored is set from the restore of a backup until the model is resumed.
	Restored bool

	// Suspension is the cloud's reason for refusing the credential. It is empty while the cloud
	// accepts the credential.
	Suspension string
}

// Status returns the model's status. A pause hides a suspension.
func (m Model) Status() model.Status {
	switch {
	case m.Paused:
		return model.Paused
	case m.Suspension != "":
		return model.Suspended
	}
	return model.Available
}

// HeldModel is a model, and the controller that runs its workers.
type HeldModel struct {
	Model

	// Holder is empty while no controller runs the model's workers.
	Holder peer.Name

	// Fence rises whenever the model's workers must start anew, as when the holder changes.
	// A write from a worker with a lower number is refused.
	Fence int64
}

// RestoredRefusal tells a user why nothing can be removed or changed in the cloud of a model that
// is Restored.
func RestoredRefusal(modelName string) string {
	return fmt.Sprintf("model %[1]s was restored from a backup, and the original may still use its machines; "+
		"if that has stopped, first run: croft model resume -m %[1]s; "+
		"to end a rehearsal, run croft down, and delete the home", modelName)
}
