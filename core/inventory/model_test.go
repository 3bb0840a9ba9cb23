package inventory_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/model"
)

func TestAPauseHidesASuspension(t *testing.T) {
	assert.Equal(t, model.Available, inventory.Model{}.Status())
	assert.Equal(t, model.Suspended, inventory.Model{Suspension: "denied"}.Status())
	assert.Equal(t, model.Paused, inventory.Model{Suspension: "denied", Paused: true}.Status())
}

func TestTheRefusalAfterARestoreSaysHowToGoOn(t *testing.T) {
	assert.Regexp(t, "^model ci was restored .* croft model resume -m ci; ", inventory.RestoredRefusal("ci"))
}

func TestANameBeginsWithALetterAndHasAtMost32Characters(t *testing.T) {
	for _, name := range []string{"a", "Web_2-b", strings.Repeat("a", 32)} {
		assert.NoError(t, inventory.ValidateName("pool", name))
	}
	for _, name := range []string{"", "2a", "-a", "a.b", "a\n", strings.Repeat("a", 33)} {
		assert.ErrorContains(t, inventory.ValidateName("pool", name), "is not a valid pool name", name)
	}
}

func TestCloudsAreTheSameIfTheirSettingsAndCredentialsAre(t *testing.T) {
	north := model.Settings{"region": "north"}
	cloud := inventory.Cloud{Settings: north, Credential: "key", Revision: 3}

	assert.True(t, cloud.SameAs(inventory.Cloud{Settings: north, Credential: "key"}))
	assert.False(t, cloud.SameAs(inventory.Cloud{Settings: north}))
	assert.False(t, cloud.SameAs(inventory.Cloud{Credential: "key"}))
}
