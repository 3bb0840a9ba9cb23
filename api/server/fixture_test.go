package server_test

import (
	"context"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"testing"

	"connectrpc.com/connect"
	"github.com/juju/loggo"
	"github.com/juju/worker/v3"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/agentclient"
	"github.com/croftworks/croft/api/internal/transport"
	"github.com/croftworks/croft/api/pki"
	"github.com/croftworks/croft/api/server"
	"github.com/croftworks/croft/api/server/internal/servertest"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/report"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/archive"
	"github.com/croftworks/croft/internal/presence"
	"github.com/croftworks/croft/internal/release"
	"github.com/croftworks/croft/testing/parts"
	"github.com/croftworks/croft/testing/simcloud"
	"github.com/croftworks/croft/worker/controller/binaries"
	"github.com/croftworks/croft/worker/pool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const adminSecret = "the-admins-secret"

// credentialOf returns the credential that a machine's agent has made for itself.
func credentialOf(id machine.ID) string { return "an-agents-credential-of-some-length-" + string(id) }

// A fixture is a server on loopback, with a real database and no workers. It has the machines 0 and
// 1, whose agents have joined, and each of which has one container that is not started.
type fixture struct {
	*servertest.Database
	t *testing.T

	ca      *pki.CA
	config  server.Config
	server  *server.Server
	address string

	// identities has what each machine's user data would tell its agent.
	identities map[machine.ID]launch.Agent
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{
		Database:   servertest.NewDatabase(t, simcloud.Type),
		t:          t,
		ca:         parts.NewCA(t),
		identities: map[machine.ID]launch.Agent{},
	}
	require.NoError(t, f.State.SetToken(t.Context(), access.AdminName, access.Admin, adminSecret))
	store, err := binaries.Open(t.TempDir(), "/bin/sh", release.Version(), loggo.NewContext(loggo.WARNING).GetLogger(""))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })

	f.config = server.Config{
		NextPoolRemovals: pool.NextRemovals,

		TLS:           f.ca.ServerConfig(servertest.ControllerName, nil),
		CAFingerprint: pki.Fingerprint(f.ca.CertPEM()),
		State:         f.State,
		Agents:        presence.NewTracker(f.State.Clock()),
		Executors:     &presence.Executors{},
		Providers:     environs.Providers{simcloud.Provider{Cloud: simcloud.New(simcloud.Config{})}},
		Binaries:      store,
		WithUnpacked: func(packed []byte, use func(fs.FS) error) error {
			dir := t.TempDir()
			if err := archive.Unpack(packed, dir); err != nil {
				return err
			}
			return use(os.DirFS(dir))
		},
		Discovery:  func() peer.Discovery { return peer.Discovery{} },
		Report:     func() report.Worker { return report.Worker{} },
		Backup:     func(context.Context, io.Writer) error { return nil },
		Monitoring: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}),
		Logger:     loggo.NewContext(loggo.ERROR).GetLogger("api"),
	}
	f.serve("127.0.0.1:0")
	t.Cleanup(func() { require.NoError(t, worker.Stop(f.server)) })

	for range 2 {
		id := f.AddMachine(machine.Placement{Type: simcloud.Type}).Host()
		joinSecret := f.beginStart(id).JoinSecret
		require.NoError(t, f.Model.Join(t.Context(), id, joinSecret, credentialOf(id)))
	}
	return f
}

// serve starts a new server.
func (f *fixture) serve(address string) {
	listener, err := net.Listen("tcp", address)
	require.NoError(f.t, err)
	f.address = listener.Addr().String()
	f.config.Listener = listener
	f.server, err = server.New(f.config)
	require.NoError(f.t, err)
}

// beginStart begins a machine's start, and returns the identity of its agent, which has not joined.
func (f *fixture) beginStart(id machine.ID) launch.Agent {
	identity := f.BeginStart(id).Agent
	identity.Controller = launch.Controller{Addresses: []string{f.address}, CACert: f.ca.CertPEM()}
	f.identities[id] = identity
	return identity
}

func (f *fixture) login(secret string) api.Login {
	return api.Login{Addresses: []string{f.address}, CAFingerprint: f.config.CAFingerprint, Secret: secret}
}

// user returns a user's client.
func (f *fixture) user(secret string) *api.Client {
	client := api.NewClient(f.login(secret))
	f.t.Cleanup(client.Close)
	return client
}

// agent returns the connection of a machine's agent.
func (f *fixture) agent(id machine.ID) *agentclient.Connection {
	conn, err := agentclient.New(agentclient.Config{
		Agent:      f.identities[id],
		Credential: credentialOf(id),
		Report:     func() report.Worker { return report.Worker{Name: "agent " + string(id)} },
		Logger:     f.config.Logger,
	})
	require.NoError(f.t, err)
	f.t.Cleanup(func() { require.NoError(f.t, worker.Stop(conn)) })
	return conn
}

// connectedAgent returns once the controller has the agent's stream.
func (f *fixture) connectedAgent(id machine.ID) *agentclient.Connection {
	conn := f.agent(id)
	_, err := conn.Self(f.t.Context()) // Every call waits for the stream.
	require.NoError(f.t, err)
	return conn
}

// rawClient returns an HTTP client that sends these headers with each request.
func (f *fixture) rawClient(headers http.Header) *transport.Client {
	client := transport.NewClient([]string{f.address}, f.config.CAFingerprint, headers)
	f.t.Cleanup(client.Close)
	return client
}

// agentHeaders are those of a machine's agent. With a join secret, they are those of its Join.
func (f *fixture) agentHeaders(id machine.ID, credential, joinSecret string) http.Header {
	headers := transport.BearerHeader(credential)
	headers.Set(transport.AgentHeader, string(f.Model.UUID())+"/"+string(id))
	headers.Set(transport.JoinHeader, joinSecret)
	return headers
}

func requireCode(t *testing.T, want connect.Code, err error) {
	t.Helper()
	require.Error(t, err)
	require.Equal(t, want, connect.CodeOf(err), "the error is: %v", err)
}
