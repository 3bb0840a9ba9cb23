package server_test

import (
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/croftworks/croft/api/internal/transport"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/state"
)

// The routes of users, written down apart from the server's own table. A call is given by its name,
// and a plain HTTP route by its path. Each role also has the routes of the roles before it.
const (
	anyModelRoutes = ` GetController ListControllers ListBinaries ListCloudTypes ListModels InviteToDashboard
		CloseSession ListTemplates GetTemplate ListExecutors `
	viewerRoutes = anyModelRoutes + ` GetControllerReport GetStatus StreamStatus WatchStatus GetModelConfig GetMachine
		GetMachineHistory GetMachineReport GetMachineLogs ListStarts Harvest ListStacks GetStack GetStackOutputs
		GetPool PreviewScalePool ListPoolSamples ListRemovedMachines GetUsage ListStates ListJobs GetJob WatchJob /metrics `
	plannerRoutes  = viewerRoutes + ` PlanStack CancelJob DiscardJob `
	operatorRoutes = plannerRoutes + claimRoutes + ` AddModel RemoveModel Apply SetModelConfig SetModelPaused EmptyModel
		AddMachines EnlistMachine RemoveMachines RetryMachines UpgradeMachines Exec ScalePool RollPool RemovePool
		SetPoolDemand DestroyInstances ForgetInstances PushTemplate RemoveTemplate AddStack SetStack RemoveStack
		ApplyPlan ApplyStack PullState PushState RollbackState UnlockStack ForgetUnrecorded GetJobPlan ApproveJob `
	adminRoutes = operatorRoutes + ` AddCloud ListClouds GetCloud SetCloud RemoveCloud CheckCloud DiagnoseCloud
		SetCredential ListCredentials RemoveCredential GrantCredential RevokeCredential CreateToken ListTokens
		RevokeToken ListAudit AddBinary Backup RemoveController SetStackSandbox ClaimForUsers GetIssuer SetIssuer RotateIssuerKeys
		GetSSO SetSSO RemoveSSO /debug/pprof/ /debug/pprof/profile /debug/pprof/trace `

	// A member stands beside the other roles: it may do more than a viewer, and sees less.
	claimRoutes  = ` ClaimMachine RunCommand ExtendClaim RebuildMachine SetPower GetSSHAuthority `
	memberRoutes = claimRoutes + ` GetController ListModels InviteToDashboard CloseSession GetStatus StreamStatus WatchStatus GetMachine
		GetMachineHistory GetMachineLogs ListRemovedMachines RemoveMachines Exec `

	publicRoutes = `/{$} /assets/{name} /agent/{sha256} /healthz /readyz
		/.well-known/openid-configuration /.well-known/jwks.json
		/.well-known/terraform.json /app/settings/tokens /app/{model}/{stack}/runs/{run}
		/oauth/authorize /oauth/token /sso/login /sso/begin /sso/callback`
)

// routesByCaller says who gets past the checks of each route. A new route fails the test until it
// is here. The test's other callers get past none but publicRoutes.
var routesByCaller = map[string]string{
	"an admin":    adminRoutes,
	"an operator": operatorRoutes,
	"a planner":   plannerRoutes,
	"a viewer":    viewerRoutes,
	"a member":    memberRoutes,
	// The test's requests are empty, and an empty job id is refused as malformed, not as forbidden.
	"another model's admin": anyModelRoutes + `GetJob WatchJob GetJobPlan CancelJob ApproveJob DiscardJob`,
	"an executor":           `Serve Claim`,
	"a job":                 `BeginApply Report GetIdentityToken`,
	"a joining agent":       `Join`,
	"an agent": `Attend GetSelf GetKit SetStatus SetStopped AppendLog ServeExec GetSettings ListContainers
		GetContainers Commit GetUpgrade EndUpgrade`,
	// The test has no such caller. Without a code, everybody is refused by the handler.
	"a guest with a code": `OpenSession`,
}

// newCallers returns the headers of every kind of caller, with right and with wrong secrets.
func (f *fixture) newCallers() map[string]http.Header {
	token := func(token access.Token) http.Header { return transport.BearerHeader(f.CreateToken(token)) }
	asJobOne := func(secret string) http.Header {
		headers := transport.BearerHeader(secret)
		headers.Set(transport.JobHeader, "1")
		return headers
	}
	executorSecret := f.CreateToken(access.Token{Name: "lab", Role: access.Executor})
	jobOneSecret := f.claimNewJob("one")
	jobTwoSecret := f.claimNewJob("two")
	joinSecret := f.identities["0"].JoinSecret

	return map[string]http.Header{
		"an admin":              transport.BearerHeader(adminSecret),
		"an operator":           token(access.Token{Name: "o", Role: access.Operator}),
		"a planner":             token(access.Token{Name: "p", Role: access.Planner}),
		"a viewer":              token(access.Token{Name: "v", Role: access.Viewer}),
		"a member":              token(access.Token{Name: "ada", Role: access.Member}),
		"another model's admin": token(access.Token{Name: "m", Role: access.Admin, Models: []string{"other"}}),
		"an executor":           transport.BearerHeader(executorSecret),
		"a job":                 asJobOne(jobOneSecret),
		"an agent":              f.agentHeaders("0", credentialOf("0"), ""),
		"a joining agent":       f.agentHeaders("0", credentialOf("0"), joinSecret),

		"nobody":        {},
		"a wrong token": transport.BearerHeader("guess"),
		"an expired token": token(
			access.Token{Name: "e", Role: access.Admin, Expires: time.Now().Add(-time.Second)}),
		"a job's secret as a token":         transport.BearerHeader(jobOneSecret),
		"an agent's credential as a token":  transport.BearerHeader(credentialOf("0")),
		"another job's secret":              asJobOne(jobTwoSecret),
		"an executor's token as a job's":    asJobOne(executorSecret),
		"the admin's token as a job's":      asJobOne(adminSecret),
		"the admin's token as a credential": f.agentHeaders("0", adminSecret, ""),
		"another agent's credential":        f.agentHeaders("0", credentialOf("1"), ""),
		"a join secret as a credential":     f.agentHeaders("0", joinSecret, ""),
		"a second agent that joins":         f.agentHeaders("0", credentialOf("9"), joinSecret),
		"another machine's join secret":     f.agentHeaders("1", credentialOf("1"), joinSecret),
		"an agent of no machine":            f.agentHeaders("7", credentialOf("0"), ""),
	}
}

// queueImport queues the job that imports a template.
func (f *fixture) queueImport(name string) job.ID {
	push := state.Push{Name: name, Source: template.Source{Archive: []byte{0}, Workdir: "."}}
	id, err := f.State.PushTemplate(f.t.Context(), "", push)
	require.NoError(f.t, err)
	return id
}

// claimNewJob returns the secret of a new job, which an executor has claimed.
func (f *fixture) claimNewJob(name string) string {
	f.queueImport(name)
	secret := "a-job's-secret-of-some-length-" + name
	_, err := f.State.ClaimJob(f.t.Context(), job.Executor{Offer: job.Offer{Kinds: job.Kinds()}}, secret)
	require.NoError(f.t, err)
	return secret
}

func TestSecretsStayPutBehindARuleForEveryRoute(t *testing.T) {
	f := newFixture(t)
	for caller, headers := range f.newCallers() {
		client := f.rawClient(headers)
		allowed := strings.Fields(routesByCaller[caller] + " " + publicRoutes)
		for _, pattern := range f.ownRoutes() {
			want := slices.Contains(allowed, routeName(pattern))
			assert.Equal(t, want, isAdmitted(t, client, pattern), "%s uses %s", caller, pattern)
		}
	}
}

func TestEveryCallHasARouteAndEveryRouteHasACaller(t *testing.T) {
	patterns := newFixture(t).ownRoutes()
	protoregistry.GlobalFiles.RangeFilesByPackage("croft.v1", func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			service := file.Services().Get(i)
			for j := range service.Methods().Len() {
				method := service.Methods().Get(j)
				assert.Contains(t, patterns, "/"+string(service.FullName())+"/"+string(method.Name()))
			}
		}
		return true
	})

	var served []string
	for _, pattern := range patterns {
		served = append(served, routeName(pattern))
	}
	expected := strings.Fields(publicRoutes)
	for _, routes := range routesByCaller {
		expected = append(expected, strings.Fields(routes)...)
	}
	slices.Sort(expected)
	assert.ElementsMatch(t, slices.Compact(expected), served)
}

func TestAPathWithoutARouteIsRefusedUnlessALaterAgentMayKnowIt(t *testing.T) {
	f := newFixture(t)
	admin := f.rawClient(transport.BearerHeader(adminSecret))
	agent := f.rawClient(f.agentHeaders("0", credentialOf("0"), ""))
	call := func(client *transport.Client, procedure string) error {
		rpc := connect.NewClient[emptypb.Empty, emptypb.Empty](client, transport.BaseURL+procedure)
		_, err := rpc.CallUnary(t.Context(), connect.NewRequest(&emptypb.Empty{}))
		return err
	}

	requireCode(t, connect.CodeUnauthenticated, call(f.rawClient(nil), "/nowhere"))
	requireCode(t, connect.CodePermissionDenied, call(admin, "/nowhere"))
	requireCode(t, connect.CodePermissionDenied, call(admin, "/croft.v1.ModelService/Later"))
	requireCode(t, connect.CodePermissionDenied, call(admin, "/croft.v1.AgentService/Later"))
	requireCode(t, connect.CodeUnimplemented, call(agent, "/croft.v1.AgentService/Later"))
}

// ownRoutes returns the patterns of all routes but those of the plain engines, which have a test of their own.
func (f *fixture) ownRoutes() []string {
	return slices.DeleteFunc(f.server.RoutePatterns(), func(pattern string) bool { return strings.Contains(pattern, enginePath) })
}

// routeName returns the path of a plain HTTP route, or the name of a call.
func routeName(pattern string) string {
	if _, urlPath, isHTTP := strings.Cut(pattern, " "); isHTTP {
		return urlPath
	}
	return path.Base(pattern)
}

// isAdmitted sends an empty request on a route, and reports whether it got past the checks.
func isAdmitted(t *testing.T, client *transport.Client, pattern string) bool {
	method, urlPath, isHTTP := strings.Cut(pattern, " ")
	if !isHTTP {
		// ResourceExhausted takes the place of Unauthenticated, since this test fails many logins.
		refusals := []connect.Code{
			connect.CodeUnauthenticated, connect.CodePermissionDenied, connect.CodeResourceExhausted,
		}
		return !slices.Contains(refusals, callWithEmptyMessage(t, client, pattern))
	}

	// The query keeps a trace short. A profile lasts for at least a second.
	query := "?seconds=0.01"
	if strings.HasSuffix(urlPath, "/profile") {
		query = "?seconds=1"
	}
	urlPath = strings.NewReplacer("{$}", "", "{", "", "}", "").Replace(urlPath)
	request, err := http.NewRequestWithContext(t.Context(), method, transport.BaseURL+urlPath+query, nil)
	require.NoError(t, err)
	response, err := client.Do(request)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	refusals := []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests}
	return !slices.Contains(refusals, response.StatusCode)
}

// callWithEmptyMessage returns the code of the server's answer, or 0 for a success.
func callWithEmptyMessage(t *testing.T, client *transport.Client, procedure string) connect.Code {
	fullName := strings.ReplaceAll(strings.TrimPrefix(procedure, "/"), "/", ".")
	method, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(fullName))
	require.NoError(t, err)

	rpc := connect.NewClient[emptypb.Empty, emptypb.Empty](client, transport.BaseURL+procedure)
	if method.(protoreflect.MethodDescriptor).IsStreamingServer() {
		// If sending fails, it is Receive that learns why.
		stream := rpc.CallBidiStream(t.Context())
		_ = stream.Send(&emptypb.Empty{})
		_ = stream.CloseRequest()
		_, err = stream.Receive()
		_ = stream.CloseResponse()
	} else {
		_, err = rpc.CallUnary(t.Context(), connect.NewRequest(&emptypb.Empty{}))
	}

	if err == nil || errors.Is(err, io.EOF) {
		return 0
	}
	require.True(t, connect.IsWireError(err), "%s: %v", procedure, err)
	return connect.CodeOf(err)
}
