package server_test

import (
	"bufio"
	"bytes"
	"crypto/md5"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	tfe "github.com/hashicorp/go-tfe"
	"github.com/juju/worker/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api/internal/transport"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/testfiles"
)

// These tests use go-tfe, the API's own client. They play the executor themselves.

const organization = "default"

// httpClient trusts the fixture's authority, as an engine does.
func (f *fixture) httpClient() *http.Client {
	authorities := x509.NewCertPool()
	require.True(f.t, authorities.AppendCertsFromPEM([]byte(f.ca.CertPEM())))
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: authorities}}}
	f.t.Cleanup(client.CloseIdleConnections)
	return client
}

func (f *fixture) tfeClient(secret string) *tfe.Client {
	client, err := tfe.NewClient(&tfe.Config{Address: "https://" + f.address, Token: f.login(secret).Encode(), HTTPClient: f.httpClient()})
	require.NoError(f.t, err)
	return client
}

// newWorkspace has the admin create the workspace "net".
func (f *fixture) newWorkspace() (*tfe.Client, *tfe.Workspace) {
	client := f.tfeClient(adminSecret)
	options := tfe.WorkspaceCreateOptions{Name: new("net"), Tags: []*tfe.Tag{{Name: "app"}}}
	workspace, err := client.Workspaces.Create(f.t.Context(), organization, options)
	require.NoError(f.t, err)
	return client, workspace
}

func stateWithSecret(serial int64) []byte {
	return fmt.Appendf(nil, `{"version": 4, "lineage": "l", "serial": %d,
		"outputs": {"id": {"value": "i-1", "type": "string"}, "key": {"value": "hunter2", "type": "string", "sensitive": true}},
		"resources": [{"mode": "managed", "type": "vm", "name": "a", "instances": [{"attributes": {"id": "only-in-the-state"}}]}]}`, serial)
}

func announcementOf(serial int64) tfe.StateVersionCreateOptions {
	checksum := fmt.Sprintf("%x", md5.Sum(stateWithSecret(serial)))
	return tfe.StateVersionCreateOptions{Lineage: new("l"), Serial: &serial, MD5: &checksum}
}

func (f *fixture) uploadState(client *tfe.Client, workspace *tfe.Workspace, serial int64) *tfe.StateVersion {
	options := tfe.StateVersionUploadOptions{StateVersionCreateOptions: announcementOf(serial), RawState: stateWithSecret(serial)}
	version, err := client.StateVersions.Upload(f.t.Context(), workspace.ID, options)
	require.NoError(f.t, err)
	return version
}

// startRun uploads a module, and claims the plan of its run.
func (f *fixture) startRun(client *tfe.Client, workspace *tfe.Workspace) (*tfe.Run, *job.Order) {
	ctx := f.t.Context()
	dir := f.t.TempDir()
	testfiles.Write(f.t, filepath.Join(dir, "main.tf"), `variable "names" { type = list(string) }`)
	upload, err := client.ConfigurationVersions.Create(ctx, workspace.ID, tfe.ConfigurationVersionCreateOptions{})
	require.NoError(f.t, err)
	require.NoError(f.t, client.ConfigurationVersions.Upload(ctx, upload.UploadURL, dir))

	variables := []*tfe.RunVariable{{Key: "names", Value: `["$${a}"]`}}
	options := tfe.RunCreateOptions{Workspace: workspace, ConfigurationVersion: upload, Variables: variables}
	run, err := client.Runs.Create(ctx, options)
	require.NoError(f.t, err)
	repeated, err := client.Runs.Create(ctx, options)
	require.NoError(f.t, err)
	require.Equal(f.t, run.ID, repeated.ID)

	executor := job.Executor{Offer: job.Offer{Kinds: job.Kinds(), Downloads: true, Workspaces: true}}
	order, err := f.State.ClaimJob(ctx, executor, rand.Text())
	require.NoError(f.t, err)
	return run, order
}

// request sends one request, and returns the status and the body of its answer.
func (f *fixture) request(client *http.Client, method, url, bearer string, body []byte) (int, string) {
	request, err := http.NewRequestWithContext(f.t.Context(), method, url, bytes.NewReader(body))
	require.NoError(f.t, err)
	if bearer != "" {
		request.Header = transport.BearerHeader(bearer)
	}
	response, err := client.Do(request)
	require.NoError(f.t, err)
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	require.NoError(f.t, err)
	return response.StatusCode, string(answer)
}

func TestGoTFELocksWritesAndReadsAWorkspace(t *testing.T) {
	f := newFixture(t)
	ctx := t.Context()
	client, workspace := f.newWorkspace()
	other := f.tfeClient(f.CreateToken(access.Token{Name: "ada", Role: access.Operator}))
	listed, err := client.Workspaces.List(ctx, organization, &tfe.WorkspaceListOptions{Tags: "app"})
	require.NoError(t, err)
	assert.Len(t, listed.Items, 1)

	locked, err := client.Workspaces.Lock(ctx, workspace.ID, tfe.WorkspaceLockOptions{})
	require.NoError(t, err)
	assert.Equal(t, "admin", locked.LockedBy.User.Username)
	_, err = other.Workspaces.Lock(ctx, workspace.ID, tfe.WorkspaceLockOptions{})
	assert.ErrorIs(t, err, tfe.ErrWorkspaceLocked)
	_, err = other.Workspaces.Unlock(ctx, workspace.ID)
	assert.ErrorIs(t, err, tfe.ErrWorkspaceLockedByUser)

	version := f.uploadState(client, workspace, 2)
	file, err := client.StateVersions.Download(ctx, version.DownloadURL)
	require.NoError(t, err)
	assert.Equal(t, stateWithSecret(2), file)
	unlocked, err := other.Workspaces.ForceUnlock(ctx, workspace.ID)
	require.NoError(t, err)
	assert.False(t, unlocked.Locked)

	stale := announcementOf(1)
	stale.State = new(base64.StdEncoding.EncodeToString(stateWithSecret(1)))
	_, err = client.StateVersions.Create(ctx, workspace.ID, stale)
	assert.ErrorContains(t, err, "older than the current state")

	assert.ErrorIs(t, client.Workspaces.SafeDelete(ctx, organization, "net"), tfe.ErrWorkspaceNotSafeToDelete)

	entries, err := f.State.Audit(ctx, state.AuditFilter{Model: organization, Limit: 100})
	require.NoError(t, err)
	var actions []string
	for _, entry := range entries {
		actions = append(actions, entry.Token+": "+entry.Action)
	}
	assert.Equal(t, []string{
		"admin: stack add", "admin: stack lock", "admin: stack state push", "admin: stack state pull",
		"ada: stack unlock", "admin: stack state push",
	}, actions)
}

func TestGoTFEFollowsALogThatGrowsWhileItIsRead(t *testing.T) {
	f := newFixture(t)
	client, workspace := f.newWorkspace()
	run, order := f.startRun(client, workspace)
	assert.JSONEq(t, `{"names": ["${a}"]}`, string(order.Variables))
	log, err := client.Plans.Logs(t.Context(), run.Plan.ID)
	require.NoError(t, err)
	lines := bufio.NewScanner(log)
	require.True(t, lines.Scan())
	assert.Contains(t, lines.Text(), "no executor is connected")

	delivery := f.State.Delivery(order.Pass)
	for i := range 40 {
		line := strings.Repeat(strconv.Itoa(i)+" ", 100*i+2)
		_, err := delivery.Report(t.Context(), job.Report{From: i, Lines: []job.Line{{Text: line}}})
		require.NoError(t, err)
		require.True(t, lines.Scan())
		require.Equal(t, line, lines.Text())
	}
	plan := &job.SavedPlan{Changes: job.Changes{Any: true}, Text: "the plan", Files: []byte{0}}
	_, err = delivery.Report(t.Context(), job.Report{From: 40, Result: &job.Result{Status: job.Succeeded, Plan: plan}})
	require.NoError(t, err)
	var last string
	for lines.Scan() {
		last = lines.Text()
	}
	assert.Equal(t, "the plan", last)

	require.NoError(t, client.Runs.Discard(t.Context(), run.ID, tfe.RunDiscardOptions{}))
	run, err = client.Runs.Read(t.Context(), run.ID)
	require.NoError(t, err)
	assert.Equal(t, tfe.RunDiscarded, run.Status)
	assert.ErrorContains(t, client.Runs.Apply(t.Context(), run.ID, tfe.RunApplyOptions{}), "was discarded by admin")
}

func TestSecretsStayPutFromAViewersEngineAndAJobs(t *testing.T) {
	f := newFixture(t)
	client, workspace := f.newWorkspace()
	version := f.uploadState(client, workspace, 1)
	_, order := f.startRun(client, workspace)
	viewer := f.CreateToken(access.Token{Name: "v", Role: access.Viewer})

	for _, bearer := range []string{viewer, order.StateAccess.Token} {
		_, file := f.request(f.httpClient(), http.MethodGet, version.DownloadURL, bearer, nil)
		assert.Contains(t, file, `"i-1"`)
		assert.NotRegexp(t, "hunter2|only-in-the-state", file)
	}

	outputs, err := client.StateVersionOutputs.ReadCurrent(t.Context(), workspace.ID)
	require.NoError(t, err)
	key := outputs.Items[1]
	assert.Nil(t, key.Value)
	hidden, err := f.tfeClient(viewer).StateVersionOutputs.Read(t.Context(), key.ID)
	require.NoError(t, err)
	assert.Nil(t, hidden.Value)
	revealed, err := client.StateVersionOutputs.Read(t.Context(), key.ID)
	require.NoError(t, err)
	assert.Equal(t, "hunter2", revealed.Value)
}

func TestASignedURLOutlivesItsControllerButNotItsToken(t *testing.T) {
	f := newFixture(t)
	_, workspace := f.newWorkspace()
	client := f.tfeClient(f.CreateToken(access.Token{Name: "ada", Role: access.Operator}))
	announced, err := client.StateVersions.Create(t.Context(), workspace.ID, announcementOf(1))
	require.NoError(t, err)
	put := func(url string, file []byte) int {
		status, _ := f.request(f.httpClient(), http.MethodPut, url, "", file)
		return status
	}

	require.NoError(t, worker.Stop(f.server))
	f.serve(f.address)
	assert.Equal(t, http.StatusUnauthorized, put(strings.Replace(announced.UploadURL, "/checked/", "/forced/", 1), stateWithSecret(1)))
	assert.Equal(t, http.StatusUnprocessableEntity, put(announced.UploadURL, stateWithSecret(2)))
	assert.Equal(t, http.StatusOK, put(announced.UploadURL, stateWithSecret(1)))

	require.NoError(t, f.State.RevokeToken(t.Context(), "ada"))
	assert.Equal(t, http.StatusUnauthorized, put(announced.UploadURL, stateWithSecret(1)))
}

func TestACallThatCroftLacksGetsAnErrorInTheAPIsOwnForm(t *testing.T) {
	f := newFixture(t)
	status, answer := f.request(f.httpClient(), http.MethodGet, "https://"+f.address+"/api/v2/policy-sets/p", adminSecret, nil)
	assert.Equal(t, http.StatusNotFound, status)
	assert.Regexp(t, `^\{"errors":\[\{"title":"Croft has no GET /api/v2/policy-sets/p`, answer)
}
