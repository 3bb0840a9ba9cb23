package config_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/config"
)

func TestEachHarvestModeDestroysWhatItNames(t *testing.T) {
	tests := []struct {
		mode            config.HarvestMode
		removed, strays bool
	}{
		{mode: config.HarvestDestroyed, removed: true},
		{mode: config.HarvestAll, removed: true, strays: true},
		{mode: config.HarvestUnknown, strays: true},
		{mode: config.HarvestNone},
	}
	for _, test := range tests {
		assert.Equal(t, test.removed, test.mode.DestroysRemoved(), test.mode)
		assert.Equal(t, test.strays, test.mode.DestroysStrays(), test.mode)
	}
}
