package server_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/juju/errors"
	"github.com/juju/loggo"
	"github.com/juju/worker/v3"
	"go.uber.org/goleak"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/agentclient"
	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/transport"
	"github.com/croftworks/croft/api/pki"
	"github.com/croftworks/croft/api/server"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/report"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/presence"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/parts"
	"github.com/croftworks/croft/testing/simcloud"
	"github.com/croftworks/croft/worker/controller/binaries"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	adminSecret = "the-admins-secret"
	credential  = "an-agents-credential-of-some-length"
)

// A fixture is a server with no workers, and two machines that have a container each.
type fixture struct {
	t      *testing.T
	config server.Config
	server *server.Server
	model  *state.Model
	login  api.Login
	agents map[machine.ID]launch.Agent
}

func newFixture(t *testing.T) *fixture {
	ctx, ca := t.Context(), parts.NewCA(t)
	f := &fixture{t: t, agents: map[machine.ID]launch.Agent{}}
	st, err := state.Open(ctx, state.Config{
		Location: state.Location{Path: t.TempDir() + "/croft.db"}, Key: make([]byte, state.KeySize), Self: peer.Controller{Name: "a"},
		Reach: func() (peer.Discovery, error) {
			return peer.Discovery{Controller: launch.Controller{Addresses: f.login.Addresses, CACert: ca.CertPEM()}}, nil
		},
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, st.Close()) })
	require.NoError(t, st.Initialize(ctx, func() inventory.Cloud { return inventory.Cloud{Name: model.LocalCloud, Type: simcloud.Type} }))
	require.NoError(t, st.SetToken(ctx, "admin", access.Admin, adminSecret))
	m, err := st.FindModel(ctx, model.DefaultName)
	require.NoError(t, err)
	f.model = st.Model(m.UUID)
	agents, err := binaries.Open(t.TempDir(), "/bin/sh", binaries.Version())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, agents.Close()) })
	f.config = server.Config{
		TLS: ca.ServerConfig("a", nil), State: st, Presence: presence.NewTracker(st.Clock()), Executors: &presence.Executors{}, Logger: loggo.NewContext(loggo.ERROR).GetLogger("api"),
		Providers: environs.Providers{simcloud.Provider{Cloud: simcloud.New(simcloud.Config{})}},
		Binaries:  agents, Report: func() report.Worker { return report.Worker{} },
		Reach: func() peer.Discovery { return peer.Discovery{} }, Monitor: http.NotFoundHandler(),
		Backup: func(context.Context, io.Writer) error { return nil },
	}
	f.login = api.Login{Addresses: []string{f.serve("127.0.0.1:0")}, CAFingerprint: pki.Fingerprint(ca.CertPEM()), Secret: adminSecret}
	t.Cleanup(func() { require.NoError(t, worker.Stop(f.server)) })

	f.add(2, "")
	for _, id := range []machine.ID{"0", "1"} {
		results, err := f.model.Provisioner(machine.CloudOwner).Commit(ctx, []provision.Change{
			provision.Begin{Machine: id, Attempt: inventory.Attempt{Token: instance.NewToken()}},
		})
		require.NoError(t, err)
		f.agents[id] = results[0].Params.Agent
		require.NoError(t, f.model.Join(ctx, id, f.agents[id].JoinSecret, credential+string(id)))
	}
	return f
}

func (f *fixture) serve(address string) string {
	var err error
	f.config.Listener, err = net.Listen("tcp", address)
	require.NoError(f.t, err)
	f.server, err = server.New(f.config)
	require.NoError(f.t, err)
	return f.config.Listener.Addr().String()
}

func (f *fixture) add(count int, host machine.ID) {
	_, err := f.model.AddMachines(f.t.Context(), "", state.NewMachines{Count: count, Placement: machine.Placement{Type: simcloud.Type, Host: host}})
	require.NoError(f.t, err)
}

func (f *fixture) http(secret string, id machine.ID, joinSecret string) *transport.Client {
	headers := http.Header{}
	if secret != "" {
		headers.Set(transport.AuthorizationHeader, transport.BearerPrefix+secret)
	}
	if id != "" {
		headers.Set(transport.AgentHeader, fmt.Sprint(f.model.UUID(), "/", id))
	}
	headers.Set(transport.JoinHeader, joinSecret)
	return f.client(headers)
}

// holder claims to hold job 1.
func (f *fixture) holder(secret string) *transport.Client {
	return f.client(http.Header{transport.AuthorizationHeader: {transport.BearerPrefix + secret}, transport.JobHeader: {"1"}})
}

func (f *fixture) client(headers http.Header) *transport.Client {
	client := transport.NewClient(f.login.Addresses, f.login.CAFingerprint, headers)
	f.t.Cleanup(client.Close)
	return client
}

func (f *fixture) connect(id machine.ID) *agentclient.Connection {
	conn, err := agentclient.New(agentclient.Config{Agent: f.agents[id], Credential: credential + string(id), Report: f.config.Report, Logger: f.config.Logger})
	require.NoError(f.t, err)
	f.t.Cleanup(func() { require.NoError(f.t, worker.Stop(conn)) })
	return conn
}

// The calls of users. Each role also has those of the ones before it.
const (
	limitedViewers = `GetController ListControllers ListBinaries ListCloudTypes ListModels InviteToDashboard CloseSession ListTemplates GetTemplate ListExecutors `
	viewers        = limitedViewers + `GetControllerReport GetStatus WatchStatus GetModelConfig GetMachine GetMachineHistory GetMachineReport GetMachineLogs ListStarts
		Harvest ListStacks GetStack GetStackOutputs ListStates ListJobs GetJob WatchJob `
	operators = viewers + `AddModel RemoveModel Apply SetModelConfig SetModelPaused EmptyModel AddMachines EnlistMachine RemoveMachines RetryMachines UpgradeMachines Exec
		ScalePool RollPool RemovePool DestroyInstances ForgetInstances PushTemplate RemoveTemplate AddStack SetStack RemoveStack PlanStack ApplyPlan
		ApplyStack PullState PushState RollbackState UnlockStack ForgetUnrecorded GetJobPlan CancelJob `
	admins = operators + `AddCloud ListClouds GetCloud SetCloud RemoveCloud CheckCloud DiagnoseCloud SetCredential ListCredentials RemoveCredential
		GrantCredential RevokeCredential
		CreateToken ListTokens RevokeToken ListAudit AddBinary Backup RemoveController SetStackSandbox`
)

// callers says who may make each call. A new RPC fails the test until it is here.
var callers = map[string]string{
	"admin": admins, "operator": operators, "viewer": viewers,
	// An empty id is refused as that, before its job's model is known.
	"another model's admin": limitedViewers + `GetJob WatchJob GetJobPlan CancelJob`,
	"executor":              `Serve Claim`,
	"job":                   `BeginApply Report`,
	"agent":                 `Attend GetSelf GetKit SetStatus SetStopped AppendLog ServeExec GetSettings ListContainers GetContainers Commit GetUpgrade EndUpgrade`,
	"joiner":                `Join`,
	"a guest with a code":   `OpenSession`,
}

func (f *fixture) token(token access.Token) string {
	secret, err := f.config.State.CreateToken(f.t.Context(), token)
	require.NoError(f.t, err)
	return secret
}

func TestSecretsStayPutBehindARuleForEveryRPC(t *testing.T) {
	f := newFixture(t)
	joinSecret := f.agents["0"].JoinSecret
	executorSecret := f.token(access.Token{Name: "lab", Role: access.Executor})
	for _, secret := range []string{credential + "job 1", credential + "job 2"} {
		_, err := f.config.State.PushTemplate(t.Context(), "", state.Push{Name: "t", Source: template.Source{Archive: []byte{0}, Workdir: "."}})
		require.NoError(t, err)
		_, err = f.config.State.Claim(t.Context(), job.Executor{Offer: job.Offer{Kinds: job.Kinds()}}, secret)
		require.NoError(t, err)
	}
	clients := map[string]*transport.Client{
		"executor": f.http(executorSecret, "", ""), "job": f.holder(credential + "job 1"),
		"another job's secret": f.holder(credential + "job 2"), "an executor's token as a job's": f.holder(executorSecret),
		"the admin's token as a job's": f.holder(adminSecret), "a job's secret as a token": f.http(credential+"job 1", "", ""),
		"admin": f.http(adminSecret, "", ""), "agent": f.http(credential+"0", "0", ""), "joiner": f.http(credential+"0", "0", joinSecret),

		"operator": f.http(f.token(access.Token{Name: "o", Role: access.Operator}), "", ""), "viewer": f.http(f.token(access.Token{Name: "v", Role: access.Viewer}), "", ""),
		"another model's admin": f.http(f.token(access.Token{Name: "m", Role: access.Admin, Models: []string{"other"}}), "", ""),
		"an expired token":      f.http(f.token(access.Token{Name: "e", Role: access.Admin, Expires: time.Now().Add(-time.Second)}), "", ""),

		"nobody": f.http("", "", ""), "a wrong token": f.http("guess", "", ""), "an agent's credential as a token": f.http(credential+"0", "", ""),
		"the admin's token as a credential": f.http(adminSecret, "0", ""), "another agent's credential": f.http(credential+"1", "0", ""),
		"a join secret as a credential": f.http(joinSecret, "0", ""), "a second joiner": f.http(credential+"9", "0", joinSecret),
		"a joiner with another's secret": f.http(credential+"1", "1", joinSecret), "an agent of no machine": f.http(credential+"0", "7", ""),
	}
	rpcs := 0
	protoregistry.GlobalFiles.RangeFilesByPackage("croft.v1", func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			service := file.Services().Get(i)
			for j := range service.Methods().Len() {
				method, admitted := service.Methods().Get(j), 0
				rpcs++
				for who, client := range clients {
					code := callEmpty(t, client, method)
					got := code != connect.CodeUnauthenticated && code != connect.CodePermissionDenied && code != connect.CodeResourceExhausted
					if want := slices.Contains(strings.Fields(callers[who]), string(method.Name())); got != want {
						t.Errorf("%s calls %s, and gets %v", who, method.Name(), code)
					} else if got {
						admitted++
					}
				}
				if admitted == 0 && method.Name() != "OpenSession" {
					t.Errorf("%s has no rule", method.Name())
				}
			}
		}
		return true
	})
	if want := len(slices.Compact(slices.Sorted(strings.FieldsSeq(strings.Join(slices.Collect(maps.Values(callers)), " "))))); rpcs != want {
		t.Errorf("there are %d RPCs, and %d rules", rpcs, want)
	}
}

// callEmpty sends an empty message, and returns the code of the answer, or 0.
func callEmpty(t *testing.T, client *transport.Client, method protoreflect.MethodDescriptor) connect.Code {
	rpc := connect.NewClient[emptypb.Empty, emptypb.Empty](client, fmt.Sprintf("%s/%s/%s", transport.BaseURL, method.Parent().FullName(), method.Name()))
	var err error
	if method.IsStreamingServer() {
		stream := rpc.CallBidiStream(t.Context())
		_, _ = stream.Send(&emptypb.Empty{}), stream.CloseRequest()
		_, err = stream.Receive()
		_ = stream.CloseResponse()
	} else {
		_, err = rpc.CallUnary(t.Context(), connect.NewRequest(&emptypb.Empty{}))
	}
	if err == nil || errors.Is(err, io.EOF) {
		return 0
	}
	if !connect.IsWireError(err) {
		t.Fatalf("%s: %v", method.Name(), err)
	}
	return connect.CodeOf(err)
}

func TestSecretsStayPutSinceAnAgentActsOnlyForItsOwnContainers(t *testing.T) {
	backend := newFixture(t).connect("0").Provisioner(simcloud.Type)
	begin := func(id machine.ID) ([]provision.Result, error) {
		return backend.Commit(t.Context(), []provision.Change{provision.Begin{Machine: id, Attempt: inventory.Attempt{Token: instance.NewToken()}}})
	}
	for _, id := range []machine.ID{"0", "1", "1/sim/0", "0/oci/0"} {
		_, readErr := backend.Machines(t.Context(), []machine.ID{id})
		if _, err := begin(id); connect.CodeOf(err) != connect.CodePermissionDenied || connect.CodeOf(readErr) != connect.CodePermissionDenied {
			t.Errorf("machine 0 acts for %s: %v, %v", id, readErr, err)
		}
	}
	if results, err := begin("0/sim/0"); err != nil || results[0].Params.Agent.JoinSecret == "" {
		t.Errorf("machine 0 cannot start its own container: %v", err)
	}
}

func TestAgentsWatchersAndCallsOutlastTheServersRestart(t *testing.T) {
	f := newFixture(t)
	conn := f.connect("0")
	w, err := conn.Provisioner(simcloud.Type).WatchMachines(t.Context())
	require.NoError(t, err)
	defer func() { require.NoError(t, worker.Stop(w)) }()
	<-w.Changes()

	require.NoError(t, worker.Stop(f.server))
	f.add(1, "0")
	started := make(chan error)
	go func() {
		started <- conn.Report(t.Context(), inventory.Report{Version: "1.0", Status: machine.AgentStarted})
	}()
	f.serve(f.login.Addresses[0])
	require.NoError(t, <-started)
	for event := range w.Changes() {
		if event.Full && slices.Contains(event.Keys, "0/sim/1") {
			return
		}
	}
	t.Error("the watcher closed")
}

func TestClientRefusesAnotherController(t *testing.T) {
	login := newFixture(t).login
	login.CAFingerprint = pki.Fingerprint(parts.NewCA(t).CertPEM())
	if _, err := api.NewClient(login).ListModels(t.Context(), &croftv1.ListModelsRequest{}); !errors.Is(err, pki.ErrWrongCA) || !api.Unreachable(err) {
		t.Error(err)
	}
}

func TestInputPastALimitIsRefused(t *testing.T) {
	f := newFixture(t)
	client := api.NewClient(f.login)
	defer client.Close()
	_, err := client.AddMachines(t.Context(), &croftv1.AddMachinesRequest{Model: "default", Count: state.MaxBatch + 1})
	if connect.CodeOf(err) != connect.CodeInvalidArgument {
		t.Errorf("too many machines: %v", err)
	}
	_, err = client.GetCloud(t.Context(), &croftv1.GetCloudRequest{Name: string(bytes.Repeat([]byte("x"), 5<<20))})
	if connect.CodeOf(err) != connect.CodeResourceExhausted {
		t.Errorf("a request of 5 MiB: %v", err)
	}

	stranger := croftv1.NewControllerServiceClient(f.http("guess", "", ""), transport.BaseURL)
	for guesses := 0; connect.CodeOf(err) != connect.CodeResourceExhausted || guesses == 0; guesses++ {
		_, err = stranger.ListModels(t.Context(), &croftv1.ListModelsRequest{})
		if guesses == 5000 {
			t.Fatalf("the last of many failed logins got %v", err)
		}
	}
	_, err = client.ListModels(t.Context(), &croftv1.ListModelsRequest{})
	require.NoError(t, err)
}
