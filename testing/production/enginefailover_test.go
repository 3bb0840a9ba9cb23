package production_test

import (
	"crypto/md5"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	tfe "github.com/hashicorp/go-tfe"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnEnginesWriteIsFinishedByAnotherController(t *testing.T) {
	c := newCluster(t, "--no-executor")
	first := c.homes[0]
	second := c.homes[1]
	authorities := x509.NewCertPool()
	require.True(t, authorities.AppendCertsFromPEM([]byte(first.read("controller/ca.crt"))))

	// As behind a load balancer, the client has one address. Its first upload kills the controller there.
	var hasFailedOver atomic.Bool
	direct := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: authorities}}
	defer direct.CloseIdleConnections()
	balanced := roundTripper(func(request *http.Request) (*http.Response, error) {
		if hasFailedOver.Load() {
			request.URL.Host = second.listenAddress
		} else if request.Method == http.MethodPut {
			first.killController()
			hasFailedOver.Store(true)
		}
		return direct.RoundTrip(request)
	})
	client, err := tfe.NewClient(&tfe.Config{
		Address:           "https://" + first.listenAddress,
		Token:             first.croft("token", "create", "ada", "--role=operator"),
		HTTPClient:        &http.Client{Transport: balanced},
		RetryServerErrors: true,
	})
	require.NoError(t, err)

	workspace, err := client.Workspaces.Create(t.Context(), "default", tfe.WorkspaceCreateOptions{Name: new("net")})
	require.NoError(t, err)
	_, err = client.Workspaces.Lock(t.Context(), workspace.ID, tfe.WorkspaceLockOptions{})
	require.NoError(t, err)
	file := []byte(`{"version": 4, "lineage": "l", "serial": 1}`)
	announced := tfe.StateVersionCreateOptions{Lineage: new("l"), Serial: new(int64(1)), MD5: new(fmt.Sprintf("%x", md5.Sum(file)))}
	upload := tfe.StateVersionUploadOptions{StateVersionCreateOptions: announced, RawState: file}
	_, err = client.StateVersions.Upload(t.Context(), workspace.ID, upload)
	require.NoError(t, err)

	assert.True(t, hasFailedOver.Load())
	assert.Equal(t, string(file), second.croft("stack", "state", "pull", "net"))
	assert.Contains(t, second.croft("stack", "show", "net"), "locked by ada")
}

// A roundTripper is a function that is an http.RoundTripper.
type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }
