package image

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/croftworks/croft/core/model"
)

// The requests are only looked at. None is sent.
func TestALoginIsSentUnencryptedOnlyWhereThatWasAskedFor(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	for _, c := range []struct {
		inCredential, url, authorization string
		exposes                          bool
	}{
		{inCredential: "10.0.0.5:5000", url: "http://10.0.0.5:5000/v2/", authorization: "Basic x", exposes: true},
		{inCredential: "10.0.0.5:5000", url: "http://10.0.0.5:5000/v2/", authorization: "", exposes: false},
		{inCredential: "10.0.0.5:5000", url: "https://10.0.0.5:5000/v2/", authorization: "Basic x", exposes: false},
		{inCredential: "http://10.0.0.5:5000", url: "http://10.0.0.5:5000/v2/", authorization: "Basic x", exposes: false},
		{inCredential: "127.0.0.1:5000", url: "http://127.0.0.1:5000/v2/", authorization: "Basic x", exposes: false},
		{inCredential: "other.example.com", url: "http://10.0.0.5:5000/v2/", authorization: "Bearer anybodys", exposes: false},
	} {
		logins, err := ParseLogins(model.Secrets{registryKey: c.inCredential, userKey: "ada", passwordKey: "hunter2"})
		if err != nil {
			t.Fatal(err)
		}
		request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, c.url, nil)
		request.Header.Set("Authorization", c.authorization)
		registry, err := name.NewRegistry(request.URL.Host)
		if err != nil {
			t.Fatal(err)
		}
		if got := (loginGuard{logins: logins, registry: registry}).exposesLogin(request); got != c.exposes {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
