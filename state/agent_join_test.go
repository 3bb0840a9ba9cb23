package state_test

import (
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/provision"
)

func TestOneInstanceJoinsOnceAndItsCredentialDiesWithItsToken(t *testing.T) {
	ctx := t.Context()
	_, m := openState(t, newConfig(t))
	addMachines(t, m, 2)
	retired := beginAttempt(t, m, "0")
	current := beginNextAttempt(t, m, "0", retired.Token)
	ofOtherMachine := beginAttempt(t, m, "1")
	credential := agentCredential("a")

	// Only the machine's current attempt can give it an agent or an instance.
	for _, secret := range []string{retired.Agent.JoinSecret, ofOtherMachine.Agent.JoinSecret, ""} {
		assert.ErrorIs(t, m.Join(ctx, "0", secret, credential), errors.Unauthorized)
	}
	late := commitChange(t, m, provision.Record{Machine: "0", Token: retired.Token, Instance: instance.Instance{ID: "i-1"}})
	assert.Empty(t, late.Machine.Instance.ID)

	// An agent may repeat its join, but no second agent can use the secret.
	require.NoError(t, m.Join(ctx, "0", current.Agent.JoinSecret, credential))
	assert.NoError(t, m.Join(ctx, "0", current.Agent.JoinSecret, credential))
	assert.ErrorIs(t, m.Join(ctx, "0", current.Agent.JoinSecret, agentCredential("b")), errors.Unauthorized)

	assert.ErrorIs(t, m.Agent("1", credential).Check(ctx), errors.Unauthorized, "the credential is for one machine")
	assert.Nil(t, beginNextAttempt(t, m, "0", current.Token), "a machine that has joined gets no other attempt")

	forceRemoveMachines(t, m, "0")
	commitChange(t, m, provision.Release{Machine: "0"})
	_, err := m.Agent("0", credential).Provisioner("oci").Commit(ctx, nil)
	assert.ErrorIs(t, err, errors.Unauthorized)
}
