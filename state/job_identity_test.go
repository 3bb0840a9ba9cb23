package state_test

import (
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/internal/signing"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/verifier"
)

const ownIssuer = "https://controller.example.com"

// newIdentityFixture returns a fixture whose stack has an identity, with the order of an apply that has not begun.
func newIdentityFixture(t *testing.T) (*stackFixture, *job.Order) {
	f := newStackFixture(t, sizeModule)
	f.executor.Workspaces = true
	f.setPolicy("identity", "cloud")
	return f, f.queueAndClaim(job.Apply)
}

func (f *stackFixture) identityToken(order *job.Order) string {
	f.t.Helper()
	token, err := f.st.Delivery(order.Pass).IdentityToken(f.t.Context(), ownIssuer)
	require.NoError(f.t, err)
	return token
}

// verify checks a token against the keys that are published now.
func (f *stackFixture) verify(token, issuerURL string) (verifier.Claims, error) {
	f.t.Helper()
	issuer, err := f.st.Issuer(f.t.Context())
	require.NoError(f.t, err)
	keySet, err := issuer.KeySet()
	require.NoError(f.t, err)
	return verifier.Verify(token, keySet, issuerURL, "cloud")
}

func TestAJobHasTheIdentityOfAnApplyOnlyWhileItMayApply(t *testing.T) {
	f, order := newIdentityFixture(t)
	subject := func() string {
		claims, err := f.verify(f.identityToken(order), ownIssuer)
		require.NoError(t, err)
		return claims.Subject
	}
	assert.True(t, order.Identity)
	assert.Equal(t, "model:default:stack:s:phase:plan", subject())

	require.NoError(t, f.st.Delivery(order.Pass).BeginApply(t.Context(), job.ApplyIntent{}))
	assert.Equal(t, "model:default:stack:s:phase:apply", subject())

	f.endApply(order, stateWithResource(1))
	_, err := f.st.Delivery(order.Pass).IdentityToken(t.Context(), ownIssuer)
	assert.ErrorIs(t, err, state.ErrConflict)
}

func TestTheIssuerStaysWhenTheControllersAddressChanges(t *testing.T) {
	f, order := newIdentityFixture(t)
	f.identityToken(order)

	token, err := f.st.Delivery(order.Pass).IdentityToken(t.Context(), "https://another.example.com")
	require.NoError(t, err)

	_, err = f.verify(token, ownIssuer)
	assert.NoError(t, err)
}

func TestOnlyAnAdminGivesAStackAnIdentity(t *testing.T) {
	f := newStackFixture(t, sizeModule)
	operator := f.as("op", access.Operator)
	order := f.queueAndClaim(job.Plan)

	_, err := f.st.Delivery(order.Pass).IdentityToken(t.Context(), ownIssuer)
	assert.ErrorIs(t, err, state.ErrConflict)
	assert.ErrorIs(t, f.stack.Set(operator, policyEdit("identity", "cloud")), errors.Forbidden)

	f.setPolicy("identity", "cloud")
	assert.ErrorIs(t, f.stack.Set(operator, policyEdit("identity", "another")), errors.Forbidden)
	assert.ErrorIs(t, f.stack.Set(operator, policyEdit("identity", "")), errors.Forbidden)
	assert.NoError(t, f.stack.Set(operator, policyEdit("identity", "cloud")))
}

func TestAnExecutorOfTheFirstReleaseGetsNoJobWithAnIdentity(t *testing.T) {
	f := newStackFixture(t, sizeModule)
	f.setPolicy("identity", "cloud")
	f.queue(job.Plan)

	assert.Nil(t, f.claim())
}

func TestARotationBreaksNoTokenAndARevocationBreaksAll(t *testing.T) {
	f, order := newIdentityFixture(t)
	const publicIssuer = "https://example.com/croft"
	require.NoError(t, f.st.SetIssuer(t.Context(), publicIssuer))
	signedBefore := f.identityToken(order)
	before, err := f.st.Issuer(t.Context())
	require.NoError(t, err)

	after, err := f.st.RotateIdentityKeys(t.Context())
	require.NoError(t, err)
	require.Len(t, after.Keys, 3)
	assert.Equal(t, state.KeyNext, before.Keys[1].Status)
	assert.Equal(t, state.KeySigning, after.Keys[1].Status)
	assert.Equal(t, before.Keys[1].ID(), after.Keys[1].ID())

	// The token that is signed now holds for a verifier that still has the keys from before.
	cached, err := signing.KeySet([]signing.Key{before.Keys[1].Key})
	require.NoError(t, err)
	_, err = verifier.Verify(f.identityToken(order), cached, publicIssuer, "cloud")
	assert.NoError(t, err)
	_, err = f.verify(signedBefore, publicIssuer)
	assert.NoError(t, err)

	_, err = f.st.RevokeIdentityKeys(t.Context())
	require.NoError(t, err)
	_, err = f.verify(signedBefore, publicIssuer)
	assert.ErrorContains(t, err, "not published")
}
