package inventory

import (
	"time"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
)

// RemovedMachine is what is remembered of a machine that is gone, besides its history and its log.
type RemovedMachine struct {
	ID       machine.ID
	Name     string
	Pool     string
	Instance instance.ID

	Created, Removed time.Time

	// ClaimedBy names the user who had it, if any did.
	ClaimedBy string

	// Reason says why it was removed.
	Reason string

	// Job is the zero value unless the machine has run a forge's job.
	Job ci.JobRef
}
