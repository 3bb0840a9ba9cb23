package pool

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/machine"
)

func TestAPreviewNamesTheMachinesThatThePlanRemoves(t *testing.T) {
	tests := map[string]struct {
		scenario *scenario
		want     []machine.ID
	}{
		"the newest go":        {scenario: newScenario(1).with("0").with("1").with("2"), want: ids("1", "2")},
		"a busy one is spared": {scenario: newScenario(1).with("0").with("1", busy), want: ids("0")},
		"a pause hides none":   {scenario: newScenario(1).with("0").with("1").and(paused), want: ids("1")},
		"a pool that grows":    {scenario: newScenario(3).with("0")},
	}
	for name, test := range tests {
		agents := agentPresence{awake: test.scenario.awake, connected: func(machine.ID) bool { return true }}
		assert.ElementsMatch(t, test.want, nextRemovals(test.scenario.PoolSnapshot, agents), name)
	}
}
