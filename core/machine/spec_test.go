package machine_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/machine"
)

func TestSpecsAreEqualOnlyIfEveryPartIs(t *testing.T) {
	distinct := []machine.Spec{
		{},
		{Base: "debian:12"},
		{Constraints: constraints.Value{Cores: 2}},
		{Settings: machine.Overrides{"spot": "true"}},
	}
	for i, a := range distinct {
		for j, b := range distinct {
			assert.Equal(t, i == j, a.Equal(b), "%+v and %+v", a, b)
		}
	}
	assert.True(t, machine.Spec{}.Equal(machine.Spec{Settings: machine.Overrides{}}), "nil and empty are alike")
}

func TestASpecLimitsItsSettingsAndChecksItsBase(t *testing.T) {
	withSettingsOf := func(size int) machine.Spec {
		return machine.Spec{Settings: machine.Overrides{"k": strings.Repeat("v", size-len("k="))}}
	}
	assert.NoError(t, withSettingsOf(64<<10).Validate())
	assert.ErrorContains(t, withSettingsOf(64<<10+1).Validate(), "at most 64 KiB")
	assert.ErrorContains(t, machine.Spec{Base: "-x"}.Validate(), "not a valid base")
}

func TestABaseIsOneShortLineThatIsNoOption(t *testing.T) {
	for _, base := range []string{"debian:12", "/images/my root", strings.Repeat("a", 400)} {
		assert.NoError(t, machine.ValidateBase(base))
	}
	for _, base := range []string{"", "--privileged", "a\nb", " a", strings.Repeat("a", 401)} {
		assert.ErrorContains(t, machine.ValidateBase(base), "not a valid base", base)
	}
}

func TestOverridesAreWrittenInTheOrderOfTheirKeys(t *testing.T) {
	assert.Equal(t, "a=2 b=1 c=", machine.Overrides{"c": "", "b": "1", "a": "2"}.String())
}
