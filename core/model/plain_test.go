package model_test

import (
	"slices"
	"testing"

	"github.com/croftworks/croft/core/model"
)

func TestWellKnownAndMarkedKeysAreNoSecrets(t *testing.T) {
	credential := model.Secrets{"AWS_REGION": "us-east-1", "AWS_SECRET_ACCESS_KEY": "key", "STAGE": "prod"}
	secret, plain := credential.Split([]string{"STAGE"})
	if slices.Sort(plain); !slices.Equal(secret, []string{"key"}) || !slices.Equal(plain, []string{"prod", "us-east-1"}) {
		t.Errorf("the secrets are %q, and the plain values %q", secret, plain)
	}
	if values := slices.Sorted(slices.Values(credential.Values())); !slices.Equal(values, []string{"key", "prod"}) {
		t.Errorf("without marks, the secrets are %q", values)
	}
}
