package inventory_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
)

func TestAnAgentIsSettingUpOnceItHasJoinedAndSaysSo(t *testing.T) {
	assert.True(t, inventory.Agent{Status: machine.AgentPending, Joined: true, Message: "setup"}.SettingUp())
	assert.False(t, inventory.Agent{Status: machine.AgentPending, Joined: true}.SettingUp())
	assert.False(t, inventory.Agent{Status: machine.AgentPending, Message: "setup"}.SettingUp())
	assert.False(t, inventory.Agent{Status: machine.AgentFailed, Joined: true, Message: "setup"}.SettingUp())
}
