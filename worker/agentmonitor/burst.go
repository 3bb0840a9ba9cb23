package agentmonitor

import (
	"time"

	"github.com/croftworks/croft/core/machine"
)

// When more than many machines change at once, the provisioner is busy with them, and will change
// them again. So the monitor reads them only once, after a respite that is shorter than any grace.
// This saves work, and no rule depends on it.
const (
	many    = 100
	respite = 3 * time.Second
)

// postponeBurst returns the changed machines that are to be checked at once. If there are too
// many, it schedules them all for later, and returns none.
func (m *Monitor) postponeBurst(changed []machine.ID) []machine.ID {
	if len(changed) <= many {
		return changed
	}
	later := time.Now().Add(respite)
	for _, id := range changed {
		m.schedule.Set(id, later)
	}
	return nil
}
