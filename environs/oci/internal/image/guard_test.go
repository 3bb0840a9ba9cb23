package image

import (
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/model"
)

// hideDockerLogins keeps a test from using the logins of whoever runs it.
func hideDockerLogins(t *testing.T) {
	for _, variable := range []string{"HOME", "DOCKER_CONFIG", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"} {
		t.Setenv(variable, t.TempDir())
	}
	t.Setenv("REGISTRY_AUTH_FILE", "")
}

func credentialFor(registry string) model.Secrets {
	return model.Secrets{"REGISTRY": registry, "REGISTRY_USERNAME": "ada", "REGISTRY_PASSWORD": "hunter2"}
}

// The requests are only looked at. None is sent.
func TestALoginIsSentUnencryptedOnlyWhereThatWasAskedFor(t *testing.T) {
	hideDockerLogins(t)
	const private = "10.0.0.5:5000"
	for _, test := range []struct {
		loginFor, request, authorization string
		wantExposed                      bool
	}{
		{loginFor: private, request: "GET http://" + private, authorization: "Basic x", wantExposed: true},
		{loginFor: private, request: "POST http://" + private, wantExposed: true},
		{loginFor: private, request: "GET http://" + private},
		{loginFor: private, request: "GET https://" + private, authorization: "Basic x"},
		{loginFor: "http://" + private, request: "GET http://" + private, authorization: "Basic x"},
		{loginFor: "127.0.0.1:5000", request: "GET http://127.0.0.1:5000", authorization: "Basic x"},
		{loginFor: "localhost:5000", request: "GET http://localhost:5000", authorization: "Basic x"},
		{loginFor: "hub.localhost", request: "GET http://hub.localhost", authorization: "Basic x"},
		{loginFor: "other.example.com", request: "GET http://" + private, authorization: "Bearer anybodys"},
	} {
		logins, err := ParseLogins(credentialFor(test.loginFor))
		require.NoError(t, err)
		method, url, _ := strings.Cut(test.request, " ")
		request := httptest.NewRequestWithContext(t.Context(), method, url+"/v2/", nil)
		request.Header.Set("Authorization", test.authorization)
		registry, err := name.NewRegistry(request.URL.Host)
		require.NoError(t, err)

		guard := loginGuard{logins: logins, registry: registry}
		assert.Equal(t, test.wantExposed, guard.exposesLogin(request), "%+v", test)
	}
}

func TestACredentialHasOneLoginOrDockersConfigOrBoth(t *testing.T) {
	secrets := credentialFor("docker.io")
	secrets["DOCKER_CONFIG_JSON"] = `{"auths": {"http://hub.example.com/v1/": {"username": "bob", "password": "x"}}}`

	logins, err := ParseLogins(secrets)
	require.NoError(t, err)
	require.Len(t, logins, 2)
	assert.Equal(t, Login{Auth: authn.AuthConfig{Username: "ada", Password: "hunter2"}}, logins["index.docker.io"])
	assert.Equal(t, "bob", logins["hub.example.com"].Auth.Username)
	assert.True(t, logins["hub.example.com"].PlainHTTP)

	logins, err = ParseLogins(nil)
	require.NoError(t, err)
	assert.Empty(t, logins)
}

func TestAnIncompleteCredentialIsRefused(t *testing.T) {
	const dockerConfig = `{"auths": {"hub.example.com": {}}}`
	for _, key := range []string{"REGISTRY", "REGISTRY_USERNAME", "REGISTRY_PASSWORD"} {
		lackingOne := credentialFor("docker.io")
		delete(lackingOne, key)
		_, err := ParseLogins(lackingOne)
		assert.ErrorContains(t, err, "a credential for images has", key)

		_, err = ParseLogins(model.Secrets{key: "x", "DOCKER_CONFIG_JSON": dockerConfig})
		assert.ErrorContains(t, err, "a credential for images has", key)
	}

	_, err := ParseLogins(model.Secrets{"TOKEN": "x"})
	assert.ErrorContains(t, err, "a credential for images has")
	_, err = ParseLogins(model.Secrets{"DOCKER_CONFIG_JSON": "hunter2"})
	assert.EqualError(t, err, `the credential's DOCKER_CONFIG_JSON is not like {"auths": {...}}`)
}
