package server_test

import (
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"github.com/juju/worker/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/transport"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/remote"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/testing/simcloud"
)

func (f *fixture) hasJoined(id machine.ID) bool {
	record, err := f.Model.Machine(f.t.Context(), id)
	require.NoError(f.t, err)
	return record.Agent.Joined
}

// joiner returns a client with the headers of an agent that wants to join.
func (f *fixture) joiner(id machine.ID, joinSecret string) croftv1.AgentServiceClient {
	client := f.rawClient(f.agentHeaders(id, credentialOf(id), joinSecret))
	return croftv1.NewAgentServiceClient(client, transport.BaseURL)
}

func TestOnlyTheHandlerOfJoinJoinsAnAgent(t *testing.T) {
	f := newFixture(t)
	id := f.AddMachine(machine.Placement{})
	joiner := f.joiner(id, f.beginStart(id).JoinSecret)

	_, err := joiner.GetSelf(t.Context(), &croftv1.GetSelfRequest{})
	requireCode(t, connect.CodePermissionDenied, err)
	require.False(t, f.hasJoined(id), "another call with the same headers")

	// This request has the right path and headers, but never reaches the handler.
	joinWithBody := connect.NewClient[croftv1.GetCloudRequest, croftv1.JoinResponse](
		f.rawClient(f.agentHeaders(id, credentialOf(id), f.identities[id].JoinSecret)),
		transport.BaseURL+croftv1.AgentServiceJoinProcedure)
	tooLarge := &croftv1.GetCloudRequest{Name: strings.Repeat("x", 2048)}
	_, err = joinWithBody.CallUnary(t.Context(), connect.NewRequest(tooLarge))
	requireCode(t, connect.CodeResourceExhausted, err)
	require.False(t, f.hasJoined(id), "a request that is too large")

	for range 2 {
		_, err = joiner.Join(t.Context(), &croftv1.JoinRequest{})
		require.NoError(t, err)
		require.True(t, f.hasJoined(id))
	}
}

func TestAWrongJoinSecretIsRefusedAndLimitedAndLocksNobodyOut(t *testing.T) {
	f := newFixture(t)
	id := f.AddMachine(machine.Placement{})
	joinSecret := f.beginStart(id).JoinSecret
	wrong := f.joiner(id, "wrong")

	_, err := wrong.Join(t.Context(), &croftv1.JoinRequest{})
	require.EqualError(t, err, "unauthenticated: the controller does not know this agent")
	for tries := 0; tries < 5000 && connect.CodeOf(err) == connect.CodeUnauthenticated; tries++ {
		_, err = wrong.Join(t.Context(), &croftv1.JoinRequest{})
	}
	require.EqualError(t, err, "resource_exhausted: more than 20 logins a second are failing")
	require.False(t, f.hasJoined(id))

	_, err = f.joiner(id, joinSecret).Join(t.Context(), &croftv1.JoinRequest{})
	require.NoError(t, err)
}

func TestSecretsStayPutSinceAnAgentActsOnlyForItsOwnContainers(t *testing.T) {
	f := newFixture(t)
	backend := f.agent("0").Provisioner(simcloud.Type)
	beginStart := func(id machine.ID) ([]provision.Result, error) {
		begin := provision.Begin{Machine: id, Attempt: inventory.Attempt{Token: instance.NewToken()}}
		return backend.Commit(t.Context(), []provision.Change{begin})
	}
	for _, id := range []machine.ID{"0", "1", "1/sim/0", "0/oci/0"} {
		_, err := backend.Machines(t.Context(), []machine.ID{id})
		requireCode(t, connect.CodePermissionDenied, err)
		_, err = beginStart(id)
		requireCode(t, connect.CodePermissionDenied, err)
	}

	results, err := beginStart("0/sim/0")
	require.NoError(t, err)
	container := results[0].Params.Agent
	assert.NotEmpty(t, container.JoinSecret)
	assert.Equal(t, []string{f.address}, container.Controller.Addresses, "it dials where its host does")
}

func TestAgentsWatchersAndCallsOutlastTheServersRestart(t *testing.T) {
	f := newFixture(t)
	conn := f.agent("0")
	containers, err := conn.Provisioner(simcloud.Type).WatchMachines(t.Context())
	require.NoError(t, err)
	defer containers.Kill()
	<-containers.Changes()

	require.NoError(t, worker.Stop(f.server))
	added := f.AddMachine(machine.Placement{Type: simcloud.Type, Host: "0"})
	reported := make(chan error)
	go func() {
		reported <- conn.Report(t.Context(), inventory.Report{Version: "1.0", Status: machine.AgentStarted})
	}()
	f.serve(f.address)

	require.NoError(t, <-reported)
	for event := range containers.Changes() {
		if event.Full && slices.Contains(event.Keys, added) {
			return
		}
	}
	t.Error("the watcher closed")
}

func TestAUserGetsTheReportOfAConnectedAgentOnly(t *testing.T) {
	f := newFixture(t)
	f.connectedAgent("0")
	admin := f.user(adminSecret)
	assert.Equal(t, 1, f.server.Describe().Gauges["agents"])

	response, err := admin.GetMachineReport(t.Context(), &croftv1.GetMachineReportRequest{Model: "default", Machine: "0"})
	require.NoError(t, err)
	assert.Equal(t, "agent 0", response.GetWorker().GetName())

	_, err = admin.GetMachineReport(t.Context(), &croftv1.GetMachineReportRequest{Model: "default", Machine: "1"})
	assert.EqualError(t, err, "failed_precondition: the agent of machine 1 is not connected; its status says why")
}

func TestWhatAnAgentLogsAUserReads(t *testing.T) {
	f := newFixture(t)
	line := work.Line{Source: work.Agent, Number: 1, Text: "hello"}
	require.NoError(t, f.agent("0").AppendLog(t.Context(), []work.Line{line}))

	request := &croftv1.GetMachineLogsRequest{Model: "default", Machine: "0"}
	stream, err := f.user(adminSecret).GetMachineLogs(t.Context(), request)
	require.NoError(t, err)
	defer func() { require.NoError(t, stream.Close()) }()
	require.True(t, stream.Receive(), stream.Err())
	require.Len(t, stream.Msg().GetLines(), 1)
	assert.Equal(t, "hello", stream.Msg().GetLines()[0].GetText())
	assert.False(t, stream.Receive(), "without follow, the stream ends")
}

type userExecStream = connect.BidiStreamForClientSimple[croftv1.ExecRequest, croftv1.ExecResponse]

// openTunnel has the admin run a command on machine 0, and returns both ends of the tunnel.
func (f *fixture) openTunnel(args ...string) (*userExecStream, remote.AgentStream) {
	t := f.t
	conn := f.connectedAgent("0")
	calls := conn.WatchCalls()
	defer calls.Kill()
	<-calls.Changes()

	user, err := f.user(adminSecret).Exec(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() {
		_ = user.CloseRequest()
		_ = user.CloseResponse()
	})
	require.NoError(t, user.Send(&croftv1.ExecRequest{
		Model:   "default",
		Machine: "0",
		Command: &croftv1.ExecCommand{Args: args},
	}))
	call := (<-calls.Changes()).Keys[0]

	_, _, err = f.connectedAgent("1").Answer(t.Context(), call)
	requireCode(t, connect.CodeNotFound, err)

	command, agent, err := conn.Answer(t.Context(), call)
	require.NoError(t, err)
	t.Cleanup(agent.Close)
	require.Equal(t, args, command.Args)
	return user, agent
}

func TestATunnelCarriesInputAndOutputUntilTheCommandExits(t *testing.T) {
	f := newFixture(t)
	user, agent := f.openTunnel("cat", "a-secret-argument")

	require.NoError(t, user.Send(&croftv1.ExecRequest{Input: &croftv1.ExecInput{Data: []byte("hello")}}))
	input, err := agent.Receive()
	require.NoError(t, err)
	require.NoError(t, agent.Send(remote.Output{Stdout: input.Data, ExitCode: new(int32(3))}))

	response, err := user.Receive()
	require.NoError(t, err)
	assert.Equal(t, "hello", string(response.GetOutput().GetStdout()))
	assert.EqualValues(t, 3, response.GetOutput().GetExitCode())
	_, err = agent.Receive()
	assert.Error(t, err, "the agent's end closes with the user's")

	entry := f.lastAuditEntry()
	assert.Equal(t, "exec", entry.GetAction())
	assert.Equal(t, "machine=0 command=cat", entry.GetDetail())
}

func TestAUserIsToldIfTheAgentLeavesBeforeTheCommandExits(t *testing.T) {
	user, agent := newFixture(t).openTunnel("sleep")
	agent.Close()
	_, err := user.Receive()
	assert.EqualError(t, err, "failed_precondition: lost the agent of machine 0 before the command ended")
}
