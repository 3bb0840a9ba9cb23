package server_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/pki"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/parts"
)

// openSession logs a dashboard in, in the name of a token, and returns the session's secret.
func (f *fixture) openSession(tokenSecret string) string {
	t, ctx := f.t, f.t.Context()
	invitation, err := f.user(tokenSecret).InviteToDashboard(ctx, &croftv1.InviteToDashboardRequest{})
	require.NoError(t, err)
	code := strings.TrimPrefix(invitation.GetPath(), "/#login=")

	// The code is no token, and opens only one session.
	_, err = f.user(code).ListModels(ctx, &croftv1.ListModelsRequest{})
	requireCode(t, connect.CodeUnauthenticated, err)
	session, err := f.user("").OpenSession(ctx, &croftv1.OpenSessionRequest{Code: code})
	require.NoError(t, err)
	_, err = f.user("").OpenSession(ctx, &croftv1.OpenSessionRequest{Code: code})
	requireCode(t, connect.CodeUnauthenticated, err)
	return session.GetSecret()
}

func (f *fixture) lastAuditEntry() *croftv1.AuditEntry {
	response, err := f.user(adminSecret).ListAudit(f.t.Context(), &croftv1.ListAuditRequest{Limit: 1})
	require.NoError(f.t, err)
	require.Len(f.t, response.GetEntries(), 1)
	return response.GetEntries()[0]
}

type statusStream = connect.ServerStreamForClient[croftv1.WatchStatusResponse]

func (f *fixture) watchStatus(secret string) *statusStream {
	stream, err := f.user(secret).WatchStatus(f.t.Context(), &croftv1.WatchStatusRequest{Model: "default"})
	require.NoError(f.t, err)
	f.t.Cleanup(func() { _ = stream.Close() })
	return stream
}

func TestAStreamEndsWithItsToken(t *testing.T) {
	f := newFixture(t)
	revoked := f.CreateToken(access.Token{Name: "revoked", Role: access.Viewer})
	streams := []*statusStream{f.watchStatus(revoked), f.watchStatus(f.openSession(revoked))}
	for _, stream := range streams {
		require.True(t, stream.Receive(), stream.Err())
	}
	require.NoError(t, f.State.RevokeToken(t.Context(), "revoked"))

	expiring := access.Token{Name: "expiring", Role: access.Viewer, Expires: time.Now().Add(300 * time.Millisecond)}
	streams = append(streams, f.watchStatus(f.CreateToken(expiring)))

	for _, stream := range streams {
		for stream.Receive() {
			t.Log("one more event")
		}
		requireCode(t, connect.CodeUnauthenticated, stream.Err())
	}
}

func TestADashboardIsNoAdminAndCannotLogAnotherIn(t *testing.T) {
	f := newFixture(t)
	dashboard := f.user(f.openSession(adminSecret))

	_, err := dashboard.CreateToken(t.Context(), &croftv1.CreateTokenRequest{Name: "more", Role: "admin"})
	requireCode(t, connect.CodePermissionDenied, err)
	_, err = dashboard.InviteToDashboard(t.Context(), &croftv1.InviteToDashboardRequest{})
	requireCode(t, connect.CodePermissionDenied, err)
}

func TestOnlyADashboardOnItsOwnPageCallsWithoutTLS(t *testing.T) {
	f := newFixture(t)
	session := f.openSession(adminSecret)
	client := &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		TLSClientConfig:   pki.ClientConfig(f.config.CAFingerprint, ""),
	}}
	plainCall := "POST http://" + f.address + croftv1.ControllerServiceListModelsProcedure
	secureCall := "POST https://" + f.address + croftv1.ControllerServiceListModelsProcedure
	pprof := "GET https://" + f.address + "/debug/pprof/"

	for _, test := range []struct {
		request, secret string

		// host and site are the headers Host and Sec-Fetch-Site, as a browser would send them.
		host, site string
		want       int
	}{
		{request: plainCall, secret: session, site: "same-origin", want: http.StatusOK},
		{request: plainCall, secret: adminSecret, want: http.StatusForbidden},
		{request: plainCall, secret: session, host: "rebound.example", want: http.StatusMisdirectedRequest},
		{request: plainCall, secret: session, site: "cross-site", want: http.StatusForbidden},
		{request: secureCall, secret: session, site: "same-site", want: http.StatusForbidden},
		{request: pprof + "heap", secret: adminSecret, want: http.StatusOK},
		{request: pprof + "heap", secret: session, want: http.StatusForbidden},
		{request: pprof + "cmdline", secret: adminSecret, want: http.StatusNotFound},
	} {
		method, url, _ := strings.Cut(test.request, " ")
		request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader("{}"))
		require.NoError(t, err)
		request.Host = test.host
		request.Header.Set("Authorization", "Bearer "+test.secret)
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Sec-Fetch-Site", test.site)

		response, err := client.Do(request)
		require.NoError(t, err)
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, test.want, response.StatusCode, "%+v got %.200s", test, body)
	}
}

func TestAClientRefusesAnotherController(t *testing.T) {
	login := newFixture(t).login(adminSecret)
	login.CAFingerprint = pki.Fingerprint(parts.NewCA(t).CertPEM())

	_, err := api.NewClient(login).ListModels(t.Context(), &croftv1.ListModelsRequest{})
	assert.ErrorIs(t, err, pki.ErrWrongCA)
	assert.True(t, api.Unreachable(err))
}

func TestInputPastALimitIsRefused(t *testing.T) {
	admin := newFixture(t).user(adminSecret)

	_, err := admin.AddMachines(t.Context(), &croftv1.AddMachinesRequest{Model: "default", Count: state.MaxBatch + 1})
	requireCode(t, connect.CodeInvalidArgument, err)
	_, err = admin.GetCloud(t.Context(), &croftv1.GetCloudRequest{Name: strings.Repeat("x", 5<<20)})
	requireCode(t, connect.CodeResourceExhausted, err)

	for limit, valid := range map[int32]bool{-1: false, 0: true, state.MaxStarts: true, state.MaxStarts + 1: false} {
		_, err = admin.ListStarts(t.Context(), &croftv1.ListStartsRequest{Model: "default", Limit: limit})
		assert.Equal(t, valid, err == nil, "a limit of %d: %v", limit, err)
	}
}

func TestManyFailedLoginsAreLimitedAndLockNobodyOut(t *testing.T) {
	f := newFixture(t)
	stranger := f.user("wrong")

	_, err := stranger.ListModels(t.Context(), &croftv1.ListModelsRequest{})
	requireCode(t, connect.CodeUnauthenticated, err)
	for tries := 0; tries < 5000 && connect.CodeOf(err) == connect.CodeUnauthenticated; tries++ {
		_, err = stranger.ListModels(t.Context(), &croftv1.ListModelsRequest{})
	}
	requireCode(t, connect.CodeResourceExhausted, err)

	_, err = f.user(adminSecret).ListModels(t.Context(), &croftv1.ListModelsRequest{})
	require.NoError(t, err)
}

func TestALimitedTokenUsesOnlyItsModelAndEachOutcomeIsAudited(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	_, err := f.user(adminSecret).AddModel(ctx, &croftv1.AddModelRequest{Name: "lab", Cloud: "local"})
	require.NoError(t, err)
	limited := f.user(f.CreateToken(access.Token{Name: "ci", Role: access.Operator, Models: []string{"lab"}}))

	models, err := limited.ListModels(ctx, &croftv1.ListModelsRequest{})
	require.NoError(t, err)
	require.Len(t, models.GetModels(), 1)

	_, err = limited.AddMachines(ctx, &croftv1.AddMachinesRequest{Model: models.GetModels()[0].GetUuid(), Count: 2})
	require.NoError(t, err)
	entry := f.lastAuditEntry()
	assert.Equal(t, "ci", entry.GetToken())
	assert.Equal(t, "127.0.0.1", entry.GetFrom())
	assert.Equal(t, "machine add", entry.GetAction())
	assert.Equal(t, "lab", entry.GetModel(), "a model that was named by its UUID")
	assert.Contains(t, entry.GetDetail(), "count=2")

	_, err = limited.SetModelPaused(ctx, &croftv1.SetModelPausedRequest{Model: "default", Paused: true})
	requireCode(t, connect.CodePermissionDenied, err)
	entry = f.lastAuditEntry()
	assert.Equal(t, "model pause (refused)", entry.GetAction())
	assert.Equal(t, "default", entry.GetModel())
	assert.Equal(t, `token "ci" is limited to model lab; choose with -m; paused=true`, entry.GetDetail())
}

func TestOnlyAnAdminsFleetAddsOrChangesACloud(t *testing.T) {
	f := newFixture(t)
	admin := f.user(adminSecret)
	operator := f.user(f.CreateToken(access.Token{Name: "o", Role: access.Operator}))
	limited := f.user(f.CreateToken(access.Token{Name: "l", Role: access.Admin, Models: []string{"default"}}))
	apply := func(client *api.Client, modelName, flavour string) error {
		cloud := &croftv1.Cloud{Name: "far", Type: "sim", Settings: map[string]string{"flavour": flavour}}
		_, err := client.Apply(t.Context(), &croftv1.ApplyRequest{Fleet: &croftv1.Fleet{Model: modelName, Cloud: cloud}})
		return err
	}
	const refusal = `permission_denied: cannot add or change cloud "far"`

	require.ErrorContains(t, apply(operator, "lab", "small"), refusal)
	require.NoError(t, apply(admin, "lab", "small"))
	require.NoError(t, apply(operator, "lab", "small"), "the cloud is as it is declared")
	require.ErrorContains(t, apply(operator, "lab", "large"), refusal)
	require.ErrorContains(t, apply(limited, "default", "small"), refusal, "the cloud is another model's")
	require.NoError(t, apply(admin, "lab", "large"))
}
