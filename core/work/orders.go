package work

import (
	"time"
)

// The variables that Croft sets for every script.
const (
	DirVariable  = "CROFT_DIR"
	BusyVariable = "CROFT_BUSY_FILE"
)

var ownVariables = []string{"CROFT_MODEL", "CROFT_POOL", "CROFT_MACHINE", "CROFT_NAME", "CROFT_INDEX", DirVariable, BusyVariable}

// Instructions are what the controller tells a machine of its work, whenever that changes.
type Instructions struct {
	RunPolicy

	// Model is the name of the machine's model.
	Model string

	// Scripted is set if the machine has a Kit to fetch.
	Scripted bool

	// Patience is how much longer a dying machine may be held because it is busy, and
	// HostBusy says that a dying host holds it.
	Patience time.Duration
	HostBusy bool
}

// Kit is a recipe with the keys of its credentials.
type Kit struct {
	Recipe
	Secrets, SetupSecrets map[string]string

	// Masked has the values that must not show in the machine's log: of those keys that are
	// not plain, and those that they have had since the machine was made.
	Masked []string

	// Withheld says why there are no keys, if the model may not have them.
	Withheld string
}
