package preflight

import (
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/environs"
)

var exampleType = environs.Description{Type: "example", Settings: []environs.Setting{
	{Name: "region", Doc: "where it is", Required: true, Fixed: true},
	{Name: "size", Overridable: true},
	{Name: "tag.KEY", Overridable: true},
	{Name: "helper", Refers: environs.Program},
}}

// assertRefusal expects no error if want is empty, and otherwise a NotValid error that contains it.
func assertRefusal(t *testing.T, want string, err error) {
	t.Helper()
	if want == "" {
		assert.NoError(t, err)
		return
	}
	assert.ErrorIs(t, err, errors.NotValid)
	assert.ErrorContains(t, err, want)
}

func TestACloudHasItsRequiredSettingsAndNoUnknownOnes(t *testing.T) {
	for want, settings := range map[string]model.Settings{
		"": {"region": "north", "size": "1", "tag.team": "a"},
		"needs the setting region=..., where it is": {"region": ""},
		`has no setting "sise"`:                     {"region": "north", "sise": "1"},
		`has no setting "tag."`:                     {"region": "north", "tag.": "1"},
		`has no setting "sizes"`:                    {"region": "north", "sizes": "1"},
	} {
		assertRefusal(t, want, checkSettings(exampleType, settings))
	}

	open := exampleType
	open.OpenSettings = true
	assertRefusal(t, "", checkSettings(open, model.Settings{"region": "north", "any": "1"}))
	assertRefusal(t, "needs the setting region", checkSettings(open, nil))
}

func TestAMachineOverridesOnlyTheSettingsThatAllowIt(t *testing.T) {
	assertRefusal(t, "", checkOverrides(exampleType, machine.Overrides{"size": "2", "tag.team": "a"}))
	assertRefusal(t, `has no setting "region" that can be overridden`,
		checkOverrides(exampleType, machine.Overrides{"region": "south"}))
}

func TestAProgramInASettingMustBeRunnable(t *testing.T) {
	assertRefusal(t, "", checkPrograms(exampleType, model.Settings{"size": "/no/such/file"}))
	assertRefusal(t, "", checkPrograms(exampleType, model.Settings{"helper": "/bin/sh"}))
	assertRefusal(t, "the controller cannot run helper=/no/such/file",
		checkPrograms(exampleType, model.Settings{"helper": "/no/such/file"}))
}

func TestTheFixedSettingsAreThoseThatSaySo(t *testing.T) {
	assert.Equal(t, []string{"region"}, fixedSettings(exampleType))
}
