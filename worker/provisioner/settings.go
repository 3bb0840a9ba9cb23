package provisioner

import (
	"maps"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs"
)

// taskSettings are the backend's settings, with what the provisioner works out from them.
type taskSettings struct {
	provision.Settings

	// workers is how many starts may be in flight.
	workers int
	retry   RetryStrategy
}

func (s taskSettings) environConfig() environs.Config {
	return environs.Config{
		Settings:  s.Cloud.Settings,
		Secrets:   s.Secrets,
		PlainKeys: s.PlainKeys,
		Model:     s.Model.Config,
	}
}

func (s taskSettings) ownerTags(owner machine.Owner) instance.Tags {
	return provision.OwnerTags(s.ControllerUUID, s.Model.UUID, owner)
}

// configure hands the task new settings, from another goroutine. No call in flight is dropped.
func (t *task) configure(settings taskSettings) {
	select {
	case t.newSettings <- settings:
	case <-t.catacomb.Dying():
	}
}

// settingsChanged takes in new settings, and takes back all that was decided under the old ones
// and has not begun.
func (t *task) settingsChanged(settings taskSettings) {
	old := t.settings
	t.settings = settings

	cloudChanged := settings.Cloud.Revision != old.Cloud.Revision
	configChanged := !maps.Equal(settings.Model.Values, old.Model.Values)
	pauseChanged := settings.Model.Paused != old.Model.Paused
	resumed := pauseChanged && !settings.Model.Paused

	t.starts.noteRoomMade()

	if cloudChanged {
		t.suspension.reset(settings.Model.Suspension != "")
		t.zones.forgetNames()
		t.sweeps.cloudChanged()
	}

	// The first sweep after a pause boots the instances that the pause has left off.
	bootsAreDue := resumed && !t.sweeps.hasQueuedBoots
	if bootsAreDue || settings.Model.Life != old.Model.Life {
		t.sweeps.hurry()
	}

	if pauseChanged || configChanged {
		t.withdrawDestroys()
	}

	if configChanged || cloudChanged {
		t.starts.paramsEpoch++
		t.withdrawPreparedStarts()
		for _, e := range t.machines {
			e.notBefore = time.Time{}
			t.reconsider(e)
		}
	}
}
