package identity_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/identity"
)

func TestAnIssuerIsASecureURLWithoutItsLastSlash(t *testing.T) {
	issuer, err := identity.ParseIssuer("https://example.com:8443/croft/")
	require.NoError(t, err)
	assert.Equal(t, identity.Issuer("https://example.com:8443/croft"), issuer)

	for _, typed := range []string{"example.com", "http://example.com", "https://", "https://u:p@example.com", "https://example.com?"} {
		_, err := identity.ParseIssuer(typed)
		assert.Error(t, err, typed)
	}
}

func TestAnAudienceIsOneShortWord(t *testing.T) {
	var audience identity.Audience
	require.NoError(t, audience.Set("api://AzureADTokenExchange"))

	for _, typed := range []string{"false", "a b", "a\n", strings.Repeat("a", 256)} {
		assert.Error(t, audience.Set(typed), typed)
	}
	assert.Equal(t, "api://AzureADTokenExchange", audience.String())
}

func TestOnlyCroftsOwnTokensAreMasked(t *testing.T) {
	const printed = "eyJhbGciOiJSUzI1NiIsImtpZCI6ImNyb2Z0LSJ9.e30.c2ln-_ eyJhbGciOiJSUzI1NiJ9.e30.c2ln"

	assert.Equal(t, "*** eyJhbGciOiJSUzI1NiJ9.e30.c2ln", identity.WithoutTokens(printed))
}
