package provision_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/provision"
)

func TestPlainValuesOfACredentialAreNotMasked(t *testing.T) {
	settings := provision.Settings{
		Secrets:   model.Secrets{"KEY": "hunter2", "RACK": "north"},
		PlainKeys: []string{"RACK"},
	}
	assert.Equal(t, []string{"hunter2"}, settings.SecretValues())
}

func TestOwnerTagsNameTheControllerTheModelAndTheOwner(t *testing.T) {
	want := instance.Tags{"croft-controller": "c", "croft-model": "m", "croft-owner": "3/oci"}
	assert.Equal(t, want, provision.OwnerTags("c", "m", "3/oci"))
}
