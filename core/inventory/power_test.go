package inventory_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/inventory"
)

func TestAMachineIsStoppedFromTheFirstMomentOfAStopOrARestart(t *testing.T) {
	for name, c := range map[string]struct {
		power     inventory.Power
		want      inventory.PowerState
		isStopped bool
	}{
		"on":                  {},
		"a stop is under way": {power: inventory.Power{KeepOff: true, HaltWanted: true}, want: inventory.PowerStopping, isStopped: true},
		"off":                 {power: inventory.Power{KeepOff: true}, want: inventory.PowerOff, isStopped: true},
		"a restart halts it":  {power: inventory.Power{HaltWanted: true, Starting: true}, want: inventory.PowerStarting, isStopped: true},
		"it boots":            {power: inventory.Power{Starting: true}, want: inventory.PowerStarting},
	} {
		m := newMachine()
		m.Power = c.power
		assert.Equal(t, c.want, c.power.State(), name)
		assert.Equal(t, c.isStopped, m.IsStopped(), name)
	}
}
