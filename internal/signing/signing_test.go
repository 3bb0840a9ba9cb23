package signing_test

import (
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/identity"
	"github.com/croftworks/croft/internal/signing"
	"github.com/croftworks/croft/testing/verifier"
)

func TestATokenHoldsForItsLifetimeByThePublicHalfOfItsKey(t *testing.T) {
	stored, err := signing.GenerateKey()
	require.NoError(t, err)
	key, err := signing.ParseKey(stored)
	require.NoError(t, err)
	keySet, err := signing.KeySet([]signing.Key{key})
	require.NoError(t, err)
	assert.NotContains(t, string(keySet), `"d"`)

	verifyAtAge := func(age time.Duration) (verifier.Claims, error) {
		workload := identity.Workload{Model: "m", Stack: "s", Phase: identity.Plan, Job: "7"}
		token, err := key.Sign("https://example.com", "cloud", workload, time.Now().Add(-age))
		require.NoError(t, err)
		assert.Equal(t, "***", identity.WithoutTokens(token))
		return verifier.Verify(token, keySet, "https://example.com", "cloud")
	}

	claims, err := verifyAtAge(identity.Lifetime - time.Minute)
	require.NoError(t, err)
	assert.Equal(t, "model:m:stack:s:phase:plan", claims.Subject)
	assert.Equal(t, []string{"m", "s", "plan", "7"}, []string{claims.Model, claims.Stack, claims.Phase, claims.Job})

	_, err = verifyAtAge(identity.Lifetime + time.Second)
	assert.ErrorIs(t, err, jwt.ErrTokenExpired)
}
