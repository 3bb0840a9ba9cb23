package server_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/state"
)

// The routes of the plain engines, written down apart from the server's own table, by the least role that has
// each. A job's token has those that are marked. A signed route takes no token at all.
var engineRoutes = map[access.Role]string{
	access.Viewer: `
		GET organizations/{organization}
		GET organizations/{organization}/entitlement-set job
		GET organizations/{organization}/projects
		GET organizations/{organization}/workspaces
		GET organizations/{organization}/workspaces/{name} job
		GET workspaces/{workspace}
		GET workspaces/{workspace}/vars
		GET workspaces/{workspace}/all-vars
		GET workspaces/{workspace}/current-state-version job
		GET workspaces/{workspace}/current-state-version-outputs
		GET state-versions/{version}
		GET state-versions/{version}/download job
		GET state-version-outputs/{output}
		GET runs/{run}
		GET runs/{run}/run-events
		GET plans/{run}
		GET applies/{run}`,
	access.Planner: `
		POST workspaces/{workspace}/configuration-versions
		GET configuration-versions/{upload}
		POST runs
		POST runs/{run}/actions/discard
		POST runs/{run}/actions/cancel
		POST runs/{run}/actions/force-cancel`,
	access.Operator: `
		POST organizations/{organization}/workspaces
		PATCH organizations/{organization}/workspaces/{name}
		DELETE organizations/{organization}/workspaces/{name}
		POST organizations/{organization}/workspaces/{name}/actions/safe-delete
		PATCH workspaces/{workspace}
		POST workspaces/{workspace}/relationships/tags
		POST workspaces/{workspace}/actions/lock
		POST workspaces/{workspace}/actions/unlock
		POST workspaces/{workspace}/actions/force-unlock
		POST workspaces/{workspace}/state-versions
		POST runs/{run}/actions/apply
		GET plans/{run}/json-output
		GET plans/{run}/json-output-redacted`,
}

const enginePath = "/api/v2/"

// isAboutNoModel has the other routes of the engines.
var isAboutNoModel = []string{"GET /api/v2/ping", "GET /api/v2/account/details", enginePath}

// An engineRoute is one line of engineRoutes.
type engineRoute struct {
	role      access.Role
	admitsJob bool
}

func parseEngineRoutes() map[string]engineRoute {
	routes := map[string]engineRoute{}
	for role, lines := range engineRoutes {
		for line := range strings.Lines(strings.TrimSpace(lines)) {
			words := strings.Fields(line)
			routes[words[0]+" "+enginePath+words[1]] = engineRoute{role: role, admitsJob: len(words) > 2}
		}
	}
	return routes
}

// refusedAtTheDoor matches the refusals that come before a handler runs.
var refusedAtTheDoor = regexp.MustCompile(`needs the role|is limited to|may not make this call|its own model|"status":"(401|429)"`)

// signInWith returns the secret of a person who has some grants.
func (f *fixture) signInWith(grants ...access.Grant) string {
	ctx := f.t.Context()
	secrets := model.Secrets{access.ClientSecretKey: "secret"}
	require.NoError(f.t, f.State.SetCredential(ctx, "sso", state.CredentialChange{Secrets: secrets}))
	settings := &access.SSO{Issuer: "https://id.example.com", ClientID: "c", Credential: "sso", Lifetime: time.Hour, Grants: grants}
	_, err := f.State.SetSSO(ctx, settings)
	require.NoError(f.t, err)

	code, err := f.State.SignIn(ctx, access.Person{Issuer: settings.Issuer, Subject: "1", Groups: []string{"g"}}, "challenge", "")
	require.NoError(f.t, err)
	secret, _, err := f.State.OpenLogin(ctx, code, "challenge")
	require.NoError(f.t, err)
	return secret
}

func TestSecretsStayPutBehindARuleForEveryRouteOfTheEngines(t *testing.T) {
	routes := parseEngineRoutes()
	withRole := func(role access.Role, models ...string) func(*fixture, *job.Order) string {
		return func(f *fixture, _ *job.Order) string {
			return f.CreateToken(access.Token{Name: "t", Role: role, Models: models})
		}
	}
	const isJob = access.Role("job")
	callers := map[string]struct {
		secret func(*fixture, *job.Order) string
		actsAs access.Role
	}{
		"an operator":           {secret: withRole(access.Operator, "default"), actsAs: access.Operator},
		"a planner":             {secret: withRole(access.Planner), actsAs: access.Planner},
		"a viewer":              {secret: withRole(access.Viewer), actsAs: access.Viewer},
		"a member":              {secret: withRole(access.Member)},
		"an executor":           {secret: withRole(access.Executor)},
		"another model's admin": {secret: withRole(access.Admin, "other")},
		"a job":                 {secret: func(_ *fixture, order *job.Order) string { return order.StateAccess.Token }, actsAs: isJob},
		"a viewer who is another model's admin": {actsAs: access.Viewer, secret: func(f *fixture, _ *job.Order) string {
			return f.signInWith(access.Grant{Group: "g", Role: access.Viewer}, access.Grant{Group: "g", Role: access.Admin, Models: []string{"other"}})
		}},
	}

	for name, caller := range callers {
		f := newFixture(t)
		wildcards, body, order := f.fillWorkspace()
		secret := caller.secret(f, order)
		client := f.httpClient()

		for _, pattern := range f.server.RoutePatterns() {
			if !strings.Contains(pattern, enginePath) || slices.Contains(isAboutNoModel, pattern) {
				continue
			}
			route, isListed := routes[pattern]
			require.True(t, isListed || strings.HasSuffix(pattern, "{ticket}"), "%s is not in engineRoutes", pattern)
			want := isListed && (caller.actsAs.Covers(route.role) || (caller.actsAs == isJob && route.admitsJob))

			method, path, _ := strings.Cut(wildcards.Replace(pattern), " ")
			_, answer := f.request(client, method, "https://"+f.address+path, secret, body)
			assert.Equal(t, want, !refusedAtTheDoor.MatchString(answer), "%s uses %s: %s", name, pattern, answer)
		}
	}
}

// fillWorkspace makes one of each thing that a route can name. It returns their ids, a body that every route
// can read, and the order of a running job. The name is of no stack, so that nothing is deleted.
func (f *fixture) fillWorkspace() (*strings.Replacer, []byte, *job.Order) {
	client, workspace := f.newWorkspace()
	version := f.uploadState(client, workspace, 1)
	run, order := f.startRun(client, workspace)
	outputs, err := client.StateVersionOutputs.ReadCurrent(f.t.Context(), workspace.ID)
	require.NoError(f.t, err)
	upload, err := f.Model.Stack("net").AnnounceUpload(f.t.Context(), true)
	require.NoError(f.t, err)

	wildcards := strings.NewReplacer("{organization}", organization, "{workspace}", workspace.ID, "{version}", version.ID,
		"{output}", outputs.Items[0].ID, "{upload}", upload.ID, "{run}", run.ID, "{", "", "}", "")
	body := fmt.Appendf(nil, `{"data": {"relationships": {"workspace": {"data": {"id": %q}}}}}`, workspace.ID)
	return wildcards, body, order
}

func TestAPersonsRoleInOneModelCountsInNoOther(t *testing.T) {
	f := newFixture(t)
	person := f.user(f.signInWith(
		access.Grant{Group: "g", Role: access.Admin, Models: []string{"other"}},
		access.Grant{Group: "g", Role: access.Viewer, Models: []string{"default"}},
	))

	_, err := person.GetStatus(t.Context(), &croftv1.GetStatusRequest{Model: "default"})
	assert.NoError(t, err)
	models, err := person.ListModels(t.Context(), &croftv1.ListModelsRequest{})
	require.NoError(t, err)
	assert.Len(t, models.GetModels(), 1)

	_, err = person.AddMachines(t.Context(), &croftv1.AddMachinesRequest{Model: "default", Count: 1})
	requireCode(t, connect.CodePermissionDenied, err)
	_, err = person.ListAudit(t.Context(), &croftv1.ListAuditRequest{Model: "default"})
	requireCode(t, connect.CodePermissionDenied, err)
	_, err = person.ListTokens(t.Context(), &croftv1.ListTokensRequest{})
	requireCode(t, connect.CodePermissionDenied, err)
}
