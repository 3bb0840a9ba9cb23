package agent

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/launch"
)

func TestSystemdRunsTheAgentThroughAProgramThatSELinuxAllows(t *testing.T) {
	unit := fmt.Sprintf(unitFormat, launch.AgentDir)
	assert.Contains(t, unit, "\nExecStart=/usr/bin/env /var/lib/croft/croft agent supervise --dir /var/lib/croft\n")
}
