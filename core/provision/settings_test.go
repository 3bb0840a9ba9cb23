package provision_test

import (
	"slices"
	"testing"

	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/provision"
)

func TestWhatACloudSaysKeepsThePlainValuesOfItsCredential(t *testing.T) {
	settings := provision.Settings{Secrets: model.Secrets{"KEY": "hunter2", "RACK": "north"}, PlainKeys: []string{"RACK"}}
	if got := settings.SecretValues(); !slices.Equal(got, []string{"hunter2"}) {
		t.Errorf("%q would be masked", got)
	}
}
