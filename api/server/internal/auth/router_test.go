package auth

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/transport"
	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/api/server/internal/servertest"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/state"
)

// These tests give a router rules of their own. The tests of package server walk the real routes.

type routerFixture struct {
	*servertest.Database
	t      *testing.T
	router *Router
}

func newRouterFixture(t *testing.T, rules map[string]rule) *routerFixture {
	database := servertest.NewDatabase(t, inventory.FallbackCloudType)
	config := Config{
		State:             database.State,
		FailoverAddresses: func() []string { return []string{"a:1", "b:1"} },
		Logger:            loggo.NewContext(loggo.ERROR).GetLogger("api"),
	}
	return &routerFixture{Database: database, t: t, router: newRouter(config, rules)}
}

// post sends a request from the address 192.0.2.1.
func (f *routerFixture) post(path string, header http.Header, body io.Reader) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodPost, transport.BaseURL+path, body)
	request.Header = header
	response := httptest.NewRecorder()
	f.router.ServeHTTP(response, request)
	return response
}

func (f *routerFixture) headerOf(name string, role access.Role, models ...string) http.Header {
	return transport.BearerHeader(f.CreateToken(access.Token{Name: name, Role: role, Models: models}))
}

func (f *routerFixture) lastAuditEntry() access.AuditEntry {
	entries, err := f.State.Audit(f.t.Context(), state.AuditFilter{Limit: 1})
	require.NoError(f.t, err)
	require.Len(f.t, entries, 1)
	return entries[0]
}

func TestARouteWithoutARuleCannotBeAdded(t *testing.T) {
	router := newRouter(Config{}, map[string]rule{croftv1.JobServiceGetJobProcedure: viewers(namedJob)})
	assert.PanicsWithValue(t, `the route "GET /new" has no rule; add one to routeRules in package auth`, func() {
		router.Handle("GET /new", nil)
	})
	assert.Panics(t, func() {
		var service croftv1.JobServiceHandler = croftv1.UnimplementedJobServiceHandler{}
		HandleService(router, croftv1.NewJobServiceHandler, service)
	})
}

func TestAPlainRouteHasRolesModelsAndAuditEntriesAsACallHas(t *testing.T) {
	const pattern = "POST /models/{model}/pause"
	f := newRouterFixture(t, map[string]rule{pattern: operators(namedModel).audited("model pause")})
	f.router.Handle(pattern, func(_ http.ResponseWriter, r *http.Request) error {
		return f.Model.SetPaused(r.Context(), true)
	})
	const path = "/models/default/pause"

	assert.Equal(t, http.StatusUnauthorized, f.post(path, http.Header{}, nil).Code)

	assert.Equal(t, http.StatusForbidden, f.post(path, f.headerOf("viewer", access.Viewer), nil).Code)
	assert.Equal(t, "model pause (refused)", f.lastAuditEntry().Action)

	assert.Equal(t, http.StatusForbidden, f.post(path, f.headerOf("other", access.Admin, "lab"), nil).Code)
	assert.Equal(t, `token "other" is limited to model lab; choose with -m; POST `+path, f.lastAuditEntry().Detail)

	response := f.post(path+"?key=hunter2", f.headerOf("own", access.Operator, "default"), nil)
	assert.Equal(t, http.StatusOK, response.Code)
	entry := f.lastAuditEntry()
	want := access.AuditEntry{
		Time:   entry.Time,
		Token:  "own",
		From:   "192.0.2.1",
		Action: "model pause",
		Model:  "default",
		Detail: "POST " + path,
	}
	assert.Equal(t, want, entry)
}

func TestAPlainHandlersErrorGetsItsStatusAndItsRefusalIsLogged(t *testing.T) {
	f := newRouterFixture(t, map[string]rule{"POST /picky": viewers(anyModel)})
	f.router.Handle("POST /picky", func(http.ResponseWriter, *http.Request) error {
		return apierror.Forbiddenf("not today")
	})

	response := f.post("/picky", f.headerOf("viewer", access.Viewer), nil)
	assert.Equal(t, http.StatusForbidden, response.Code)
	assert.Contains(t, response.Body.String(), "not today")
	assert.Equal(t, "picky (refused)", f.lastAuditEntry().Action)
}

func TestABodyIsLimitedWhetherOrNotItsLengthIsKnown(t *testing.T) {
	f := newRouterFixture(t, map[string]rule{"POST /upload": viewers(anyModel).upTo(4)})
	f.router.Handle("POST /upload", func(_ http.ResponseWriter, r *http.Request) error {
		_, err := io.ReadAll(r.Body)
		return apierror.Invalid(err)
	})
	viewer := f.headerOf("viewer", access.Viewer)

	assert.Equal(t, http.StatusOK, f.post("/upload", viewer, strings.NewReader("1234")).Code)
	assert.Equal(t, http.StatusTooManyRequests, f.post("/upload", viewer, strings.NewReader("12345")).Code)
	ofUnknownLength := io.MultiReader(strings.NewReader("12345"))
	assert.Equal(t, http.StatusBadRequest, f.post("/upload", viewer, ofUnknownLength).Code)
}

func TestAStrangersCallIsNotReadToItsEnd(t *testing.T) {
	f := newRouterFixture(t, routeRules)
	var service croftv1.ControllerServiceHandler = croftv1.UnimplementedControllerServiceHandler{}
	HandleService(f.router, croftv1.NewControllerServiceHandler, service)

	const size = 1 << 20
	body := strings.NewReader(strings.Repeat(" ", size))
	response := f.post(croftv1.ControllerServiceOpenSessionProcedure, http.Header{"Content-Type": {"application/json"}}, body)

	assert.Equal(t, http.StatusTooManyRequests, response.Code)
	assert.LessOrEqual(t, size-body.Len(), strangerMaxBytes+1, "the bytes that were read")
}

func TestOnlyUsersWhoAreAdmittedLearnTheControllersAddresses(t *testing.T) {
	rules := map[string]rule{"POST /user": operators(anyModel), "POST /executor": executors(), "POST /open": public()}
	f := newRouterFixture(t, rules)
	for pattern := range rules {
		f.router.Handle(pattern, func(http.ResponseWriter, *http.Request) error { return nil })
	}
	addresses := func(path string, header http.Header) []string {
		return f.post(path, header, nil).Header()[transport.AddressesHeader]
	}

	assert.Equal(t, []string{"a:1", "b:1"}, addresses("/user", f.headerOf("operator", access.Operator)))
	assert.Empty(t, addresses("/user", f.headerOf("viewer", access.Viewer)))
	assert.Empty(t, addresses("/executor", f.headerOf("executor", access.Executor)))
	assert.Empty(t, addresses("/open", http.Header{}))
}

func TestAForwardedCallIsTheUsersOwn(t *testing.T) {
	const pattern = "POST /forward"
	f := newRouterFixture(t, map[string]rule{pattern: operators(anyModel).audited("exec")})
	f.router.Handle(pattern, func(_ http.ResponseWriter, r *http.Request) error {
		if WasForwarded(r.Context()) {
			return f.State.AuditRead(r.Context())
		}
		assert.Equal(t, http.StatusOK, f.post("/forward", ForwardingHeaders(r.Context()), nil).Code)
		return nil
	})

	require.Equal(t, http.StatusOK, f.post("/forward", f.headerOf("ci", access.Operator), nil).Code)
	entry := f.lastAuditEntry()
	assert.Equal(t, "ci", entry.Token)
	assert.Equal(t, "192.0.2.1 for 192.0.2.1", entry.From)
}

func TestAHandlerCannotTakeAGuestForAToken(t *testing.T) {
	ctx := withCall(t.Context(), &call{rule: public()})
	assert.Panics(t, func() { Token(ctx) })
}

func asToken(ctx context.Context, token access.Token) context.Context {
	return withCall(ctx, &call{rule: viewers(anyModel), token: token})
}

func TestOnlyAnAdminRunsCommandsOnTheControllersHost(t *testing.T) {
	admin := asToken(t.Context(), access.Token{Name: "ada", Role: access.Admin})
	operator := asToken(t.Context(), access.Token{Name: "otto", Role: access.Operator})
	at := func(id machine.ID) state.Destination { return state.Destination{Machine: inventory.Machine{ID: id}} }

	processes := servertest.NewDatabase(t, inventory.FallbackCloudType)
	container := processes.AddMachine(machine.Placement{Type: "oci"})
	for _, id := range []machine.ID{container, container.Host()} {
		assert.NoError(t, CheckMayExec(admin, processes.State, processes.Model, at(id)))
		assert.ErrorIs(t, CheckMayExec(operator, processes.State, processes.Model, at(id)), errors.Forbidden)
	}

	isolated := servertest.NewDatabase(t, "oci")
	assert.NoError(t, CheckMayExec(operator, isolated.State, isolated.Model, at(isolated.AddMachine(machine.Placement{}))))
}

func TestRightsWithinACallFollowTheToken(t *testing.T) {
	admin := asToken(t.Context(), access.Token{Role: access.Admin})
	limitedAdmin := asToken(t.Context(), access.Token{Role: access.Admin, Models: []string{"default"}})
	operator := asToken(t.Context(), access.Token{Role: access.Operator})
	viewer := asToken(t.Context(), access.Token{Role: access.Viewer})

	assert.True(t, MayRevealOutputs(operator))
	assert.False(t, MayRevealOutputs(viewer))

	assert.NoError(t, CheckMayPushCloudTemplate(admin))
	assert.ErrorIs(t, CheckMayPushCloudTemplate(limitedAdmin), errors.Forbidden)
	assert.ErrorIs(t, CheckMayPushCloudTemplate(operator), errors.Forbidden)

	st := servertest.NewDatabase(t, "oci").State
	assert.NoError(t, CheckMayDeclareCloud(operator, st, "default", "other"))
	assert.NoError(t, CheckMayDeclareCloud(limitedAdmin, st, "default", "local"))
	assert.ErrorIs(t, CheckMayDeclareCloud(limitedAdmin, st, "default", "other"), errors.Forbidden)
}
