package provision_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
)

func TestAChangeTargetsItsMachineIfItHasOne(t *testing.T) {
	const id machine.ID = "7"
	for _, change := range []provision.Change{
		provision.Begin{Machine: id},
		provision.Record{Machine: id},
		provision.Progress{Machine: id},
		provision.Fail{Machine: id},
		provision.Observe{Machine: id},
		provision.Release{Machine: id},
		provision.Destroyed{Machine: id},
	} {
		assert.Equal(t, id, change.Target(), "%T", change)
	}
	assert.Empty(t, provision.Sweep{}.Target())
	assert.Empty(t, provision.Suspend{}.Target())
}

func TestTidyBoundsWhatACloudSays(t *testing.T) {
	described := instance.Instance{
		ID:        "i-1",
		Tags:      instance.Tags{"team": "ci"},
		Power:     instance.Off,
		Zone:      " north\n",
		Note:      "\x1b[31mstopped\nby hand",
		Addresses: slices.Repeat([]string{"10.0.0.1\n"}, 33),
	}
	want := instance.Instance{
		ID:        "i-1",
		Power:     instance.Off,
		Zone:      "north",
		Note:      "stopped by hand",
		Addresses: slices.Repeat([]string{"10.0.0.1"}, 32),
	}
	assert.Equal(t, want, provision.Tidy(described))
	assert.Zero(t, provision.Tidy(instance.Instance{}))
}
