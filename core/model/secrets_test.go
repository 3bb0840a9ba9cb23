package model_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/model"
)

func TestWellKnownAndMarkedKeysAreNoSecrets(t *testing.T) {
	credential := model.Secrets{"AWS_REGION": "us-east-1", "AWS_SECRET_ACCESS_KEY": "key", "STAGE": "prod"}

	secret, plain := credential.Split([]string{"STAGE"})

	assert.Equal(t, []string{"key"}, secret)
	assert.ElementsMatch(t, []string{"prod", "us-east-1"}, plain)
	assert.ElementsMatch(t, []string{"key", "prod"}, credential.Values(), "without marks")
}

func TestACredentialMustFitAnEnvironment(t *testing.T) {
	half := strings.Repeat("v", 48<<10-1)
	assert.NoError(t, model.Secrets{"_a.b-C9": "", strings.Repeat("K", 128): "é"}.Validate())
	assert.NoError(t, model.Secrets{"A": half, "B": half}.Validate())

	tests := map[string]struct {
		secrets model.Secrets
		want    string
	}{
		"no keys":           {want: "at least one KEY=VALUE"},
		"a leading digit":   {secrets: model.Secrets{"9KEY": "v"}, want: "begin with a letter"},
		"a long key":        {secrets: model.Secrets{strings.Repeat("K", 129): "v"}, want: "keys are letters"},
		"a NUL":             {secrets: model.Secrets{"KEY": "a\x00"}, want: "the value of KEY is not text"},
		"bad UTF-8":         {secrets: model.Secrets{"KEY": "\xff"}, want: "the value of KEY is not text"},
		"one byte too many": {secrets: model.Secrets{"A": half, "BB": half}, want: "at most 96 KiB"},
	}
	for name, test := range tests {
		assert.ErrorContains(t, test.secrets.Validate(), test.want, name)
	}
}

func TestNeitherAnErrorNorAFormatShowsASecret(t *testing.T) {
	secrets := model.Secrets{"hunter2 in the wrong place": "hunter2"}

	assert.NotContains(t, secrets.Validate().Error(), "hunter2")
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%x"} {
		assert.Equal(t, "(1 secret keys)", fmt.Sprintf(verb, secrets))
	}
}
