package ci

import "github.com/croftworks/croft/core/model"

// A Source is one queue at a forge, with all that a client needs to reach it. It is on record from the
// moment that a pool names it, and until the last trace of the model has been removed from the forge.
type Source struct {
	// Forge is that of one of the source's pools, or of the last that it had.
	Forge   Forge
	Secrets model.Secrets

	// Withheld says why there are no secrets, if the model may not have them.
	Withheld string

	// Watched is set while a pool that has not expired takes its jobs. Capacity is the most machines that
	// those pools can have together.
	Watched  bool
	Capacity int

	// Session is what the source's last client has stored, so that the next can take over from it.
	Session string
}
