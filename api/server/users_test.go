package server_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/pki"
	"github.com/croftworks/croft/core/access"
)

func (f *fixture) as(secret string) *api.Client {
	client := api.NewClient(api.Login{Addresses: f.login.Addresses, CAFingerprint: f.login.CAFingerprint, Secret: secret})
	f.t.Cleanup(client.Close)
	return client
}

func hasCode(t *testing.T, err error, want connect.Code) {
	t.Helper()
	if err == nil || connect.CodeOf(err) != want {
		t.Fatalf("the error is %v, and should have the code %v", err, want)
	}
}

// openSession returns the secret of a dashboard's session.
func (f *fixture) openSession(secret string) string {
	invitation, err := f.as(secret).InviteToDashboard(f.t.Context(), &croftv1.InviteToDashboardRequest{})
	require.NoError(f.t, err)
	request := &croftv1.OpenSessionRequest{Code: strings.TrimPrefix(invitation.GetPath(), "/#login=")}
	_, err = f.as(request.GetCode()).ListModels(f.t.Context(), &croftv1.ListModelsRequest{})
	hasCode(f.t, err, connect.CodeUnauthenticated)
	session, err := f.as("").OpenSession(f.t.Context(), request)
	require.NoError(f.t, err)
	_, err = f.as("").OpenSession(f.t.Context(), request)
	hasCode(f.t, err, connect.CodeUnauthenticated)
	return session.GetSecret()
}

func TestAStreamEndsWithItsToken(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	revoked := f.token(access.Token{Name: "revoked", Role: access.Viewer})
	var streams []*connect.ServerStreamForClient[croftv1.WatchStatusResponse]
	for _, secret := range []string{revoked, f.openSession(revoked)} {
		stream, err := f.as(secret).WatchStatus(ctx, &croftv1.WatchStatusRequest{Model: "default"})
		require.NoError(t, err)
		if streams = append(streams, stream); !stream.Receive() {
			t.Fatal(stream.Err())
		}
	}
	require.NoError(t, f.config.State.RevokeToken(ctx, "revoked"))
	brief, err := f.as(f.token(access.Token{Name: "brief", Role: access.Viewer, Expires: time.Now().Add(time.Second)})).WatchStatus(ctx, &croftv1.WatchStatusRequest{Model: "default"})
	require.NoError(t, err)
	for _, stream := range append(streams, brief) {
		for stream.Receive() {
			t.Log("one more event")
		}
		hasCode(t, stream.Err(), connect.CodeUnauthenticated)
		require.NoError(t, stream.Close())
	}
}

func TestADashboardIsNoAdminAndOnlyItCallsWithoutTLS(t *testing.T) {
	f := newFixture(t)
	session := f.openSession(adminSecret)
	_, err := f.as(session).CreateToken(t.Context(), &croftv1.CreateTokenRequest{Name: "more", Role: "admin"})
	hasCode(t, err, connect.CodePermissionDenied)
	_, err = f.as(session).InviteToDashboard(t.Context(), &croftv1.InviteToDashboardRequest{})
	hasCode(t, err, connect.CodePermissionDenied)

	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: pki.ClientConfig(f.login.CAFingerprint, "")}}
	const listModels, heap = "/croft.v1.ControllerService/ListModels", "/debug/pprof/heap"
	for _, c := range []struct {
		scheme, path, secret, host, site string
		want                             int
	}{
		{scheme: "http", path: listModels, secret: session, host: "", site: "same-origin", want: http.StatusOK},
		{scheme: "http", path: listModels, secret: adminSecret, host: "", site: "", want: http.StatusForbidden},
		{scheme: "http", path: listModels, secret: session, host: "rebound.example", site: "same-origin", want: http.StatusMisdirectedRequest},
		{scheme: "http", path: listModels, secret: session, host: "", site: "cross-site", want: http.StatusForbidden},
		{scheme: "https", path: listModels, secret: session, host: "", site: "same-site", want: http.StatusForbidden},
		{scheme: "https", path: heap, secret: adminSecret, host: "", site: "", want: http.StatusOK},
		{scheme: "https", path: heap, secret: session, host: "", site: "", want: http.StatusForbidden},
		{scheme: "https", path: "/debug/pprof/cmdline", secret: adminSecret, host: "", site: "", want: http.StatusNotFound},
		{scheme: "https", path: "/metrics", secret: "", host: "", site: "", want: http.StatusUnauthorized},
	} {
		request, err := http.NewRequest(map[bool]string{true: "POST", false: "GET"}[c.path == listModels], c.scheme+"://"+f.login.Addresses[0]+c.path, strings.NewReader("{}"))
		require.NoError(t, err)
		request.Host, request.Header = c.host, http.Header{"Authorization": {"Bearer " + c.secret}, "Content-Type": {"application/json"}, "Sec-Fetch-Site": {c.site}}
		response, err := client.Do(request)
		require.NoError(t, err)
		body, _ := io.ReadAll(response.Body)
		if require.NoError(t, response.Body.Close()); response.StatusCode != c.want {
			t.Errorf("%v got %s: %.200s", c, response.Status, body)
		}
	}
}
