package model_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
)

func TestOverridesWinAndLeaveTheCloudsSettingsAlone(t *testing.T) {
	cloud := model.Settings{"region": "north", "spot": "false"}

	merged := cloud.With(machine.Overrides{"spot": "true", "disk": "ssd"})

	assert.Equal(t, model.Settings{"region": "north", "spot": "true", "disk": "ssd"}, merged)
	assert.Equal(t, model.Settings{"region": "north", "spot": "false"}, cloud)
}
