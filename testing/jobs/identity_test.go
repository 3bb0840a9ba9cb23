package jobs_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/verifier"
)

// fetchPublic gets a document from the controller as a cloud would, with no token.
func (f *fixture) fetchPublic(url string) []byte {
	f.t.Helper()
	authorities := x509.NewCertPool()
	require.True(f.t, authorities.AppendCertsFromPEM([]byte(f.read("home/controller/ca.crt"))))
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: authorities}}}
	defer client.CloseIdleConnections()

	request, err := http.NewRequestWithContext(f.t.Context(), http.MethodGet, url, nil)
	require.NoError(f.t, err)
	response, err := client.Do(request)
	require.NoError(f.t, err)
	defer func() { _ = response.Body.Close() }()

	document, err := io.ReadAll(response.Body)
	require.NoError(f.t, err)
	require.Equal(f.t, http.StatusOK, response.StatusCode, "%s", document)
	return document
}

func TestAJobProvesItsStackAndItsPhaseByThePublishedKeys(t *testing.T) {
	withEachEngine(t, func(t *testing.T, engine string) {
		f := newFixture(t, engine)
		script := "cp $CROFT_IDENTITY_TOKEN_FILE " + f.path("token") + "; echo as $AWS_ROLE_ARN by $(cat $AWS_WEB_IDENTITY_TOKEN_FILE)"
		f.addStack("a", `
resource "terraform_data" "r" {
  provisioner "local-exec" { command = "`+script+`" }
}`, "--identity=cloud", "--env=AWS_ROLE_ARN=writer", "--env=CROFT_AWS_PLAN_ROLE_ARN=reader")

		applied := f.stackJob("apply", "a", "--plan", f.stackJob("plan", "a"))
		assert.Contains(t, f.croft("job", "logs", applied), "as writer by ***")

		issuer := croftJSON[struct{ URL string }](f, "identity", "show").URL
		var configuration struct {
			KeySet string `json:"jwks_uri"`
		}
		require.NoError(t, json.Unmarshal(f.fetchPublic(issuer+"/.well-known/openid-configuration"), &configuration))
		verify := func() (verifier.Claims, error) {
			return verifier.Verify(f.read("token"), f.fetchPublic(configuration.KeySet), issuer, "cloud")
		}

		f.croft("identity", "rotate")
		claims, err := verify()
		require.NoError(t, err)
		assert.Equal(t, "model:default:stack:a:phase:apply", claims.Subject)
		assert.Equal(t, applied, claims.Job)

		f.croft("identity", "rotate", "--revoke", "--yes")
		_, err = verify()
		assert.ErrorContains(t, err, "not published")
	})
}
