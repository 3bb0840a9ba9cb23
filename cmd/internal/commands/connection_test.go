package commands

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api"
)

// loginWithSecret returns a login that no test dials.
func loginWithSecret(secret string) api.Login {
	return api.Login{Addresses: []string{"own.invalid:1"}, CAFingerprint: "ca", Secret: secret}
}

func TestLoginIsChosenByVariableThenLoginThenAdmin(t *testing.T) {
	s := &session{home: useNewHome(t)}
	defer s.disconnect()
	assert.ErrorContains(t, s.connect(), "no controller is running in")

	require.NoError(t, s.home.SaveAdminLogin(loginWithSecret("admin")))
	require.NoError(t, s.connect())
	assert.Equal(t, "admin", s.login.Secret)

	require.NoError(t, s.home.SaveRemoteLogin(loginWithSecret("remote")))
	require.NoError(t, s.connect())
	assert.Equal(t, "remote", s.login.Secret)

	t.Setenv(tokenVariable, loginWithSecret("variable").Encode())
	require.NoError(t, s.connect())
	assert.Equal(t, "variable", s.login.Secret)

	t.Setenv(tokenVariable, "nonsense")
	assert.ErrorContains(t, s.connect(), "bad CROFT_TOKEN")
}

func TestNewAddressesAreStoredOnlyWhereTheLoginCameFrom(t *testing.T) {
	s := &session{home: useNewHome(t), login: loginWithSecret("secret")}
	addresses := []string{"other.invalid:1", "own.invalid:1"}

	for _, source := range []loginSource{unstoredLogin, adminLogin} {
		s.loginSource = source
		require.NoError(t, s.saveAddresses(addresses))
		assert.NoDirExists(t, string(s.home), "a home without a controller must not be made")
	}

	s.loginSource = remoteLogin
	require.NoError(t, s.saveAddresses(addresses))
	stored, err := s.home.RemoteLogin()
	require.NoError(t, err)
	assert.Equal(t, addresses, stored.Addresses)
}

func TestOwnControllerStaysFirstAndIsListedOnce(t *testing.T) {
	assert.Equal(t, []string{"own", "a", "b"}, withFirst("own", []string{"a", "own", "b"}))
	assert.Equal(t, []string{"own", "a"}, withFirst("own", []string{"a"}))
}
