// Package server serves the API. It is not offered to other programs.
//
// Its handlers only translate: each decodes a request, calls whatever decides, and encodes the
// answer. The deciding is done elsewhere:
//
//   - state has every rule about machines, stacks and jobs.
//   - internal/auth decides who calls, what they may do, and what the audit log says.
//   - internal/preflight checks a request against its cloud.
//   - internal/agentconn serves the streams of agents, and the tunnels to them.
//   - internal/sweeps waits for provisioners.
//   - internal/tfe serves the plain engines, and internal/signin has people sign in.
//
// Begin with routes.go. The handlers are in files by subject. They are documented by the files in
// api/proto, and return plain errors, to which internal/apierror gives their codes.
package server

import (
	"context"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	"gopkg.in/tomb.v2"

	"github.com/croftworks/croft/api/internal/transport"
	"github.com/croftworks/croft/api/server/internal/agentconn"
	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/api/server/internal/auth"
	"github.com/croftworks/croft/api/server/internal/listener"
	"github.com/croftworks/croft/api/server/internal/preflight"
	"github.com/croftworks/croft/api/server/internal/signin"
	"github.com/croftworks/croft/core/report"
	"github.com/croftworks/croft/environs/forge"
	"github.com/croftworks/croft/state"
)

const (
	// streamBufferSize is how much a client may send on one stream before its handler reads.
	streamBufferSize = 256 << 10

	// connectionBufferSize has room for three streams more than an agent can have tunnels. So
	// commands whose output nobody reads cannot hold up their agent's heartbeats.
	connectionBufferSize = (agentconn.MaxTunnels + 3) * streamBufferSize

	// handlerStopTimeout is how long handlers get to return at a stop, before their connections
	// are closed under them.
	handlerStopTimeout = 2 * time.Second

	// flushTimeout is how long the last answers then get to reach their clients.
	flushTimeout = 50 * time.Millisecond
)

// Server is the worker that serves the API.
type Server struct {
	tomb   tomb.Tomb
	config Config

	// state is config.State, which nearly every handler uses.
	state *state.State

	router    *auth.Router
	preflight *preflight.Checker
	hub       *agentconn.Hub
	signIn    *signin.Service

	// handlers is held for reading by each handler that runs. A stop takes it for writing, which
	// waits for those and keeps new ones out.
	handlers sync.RWMutex
}

// New starts a server.
func New(config Config) (*Server, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	s := &Server{
		config: config,
		state:  config.State,
		preflight: &preflight.Checker{
			State:          config.State,
			Providers:      config.Providers,
			InstancesDir:   config.InstancesDir,
			Binaries:       config.Binaries,
			Forges:         &forge.Opener{},
			AgentAddresses: func() []string { return config.Discovery().Addresses },
			CallerIsAdmin:  auth.IsAdmin,
			Logger:         config.Logger,
		},
		hub: agentconn.NewHub(agentconn.Config{
			State:     config.State,
			Presence:  config.Agents,
			Discovery: config.Discovery,
		}),
	}
	s.signIn = s.newSignIn()
	s.router = s.newRouter()
	s.tomb.Go(s.loop)
	return s, nil
}

// Kill asks the server to stop.
func (s *Server) Kill() { s.tomb.Kill(nil) }

// Wait returns once the server and all its handlers have stopped.
func (s *Server) Wait() error { return s.tomb.Wait() }

// Describe returns how many agents are connected.
func (s *Server) Describe() report.Worker {
	return report.Worker{Gauges: map[string]int{"agents": s.hub.Count()}}
}

func (s *Server) loop() error {
	tlsConfig := s.config.PublicCert.ExtendConfig(s.config.TLS)
	tlsConfig.NextProtos = []string{"h2", "http/1.1"}
	connections := listener.New(s.config.Listener, tlsConfig)
	httpServer := s.newHTTPServer()

	s.tomb.Go(func() error {
		err := httpServer.Serve(connections)
		if !s.tomb.Alive() {
			// Serve always returns an error, even for a stop that was asked for.
			return nil
		}
		return errors.Trace(err)
	})

	<-s.tomb.Dying()
	_ = connections.Close()
	s.stopServing(httpServer)
	return nil
}

func (s *Server) newHTTPServer() *http.Server {
	return &http.Server{
		Handler:           http.HandlerFunc(s.serveUnlessStopping),
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    16 << 10,
		HTTP2: &http.HTTP2Config{
			SendPingTimeout:               transport.SilenceTimeout,
			WriteByteTimeout:              transport.SilenceTimeout,
			MaxReceiveBufferPerStream:     streamBufferSize,
			MaxReceiveBufferPerConnection: connectionBufferSize,
		},
		// The context of every request ends when the server is killed.
		BaseContext: func(net.Listener) context.Context { return s.tomb.Context(context.Background()) },
		ErrorLog:    log.New(httpErrorLog{logger: s.config.Logger}, "", 0),
	}
}

func (s *Server) serveUnlessStopping(w http.ResponseWriter, r *http.Request) {
	if locked := s.handlers.TryRLock(); !locked {
		http.Error(w, apierror.ErrStopping.Error(), http.StatusServiceUnavailable)
		return
	}
	defer s.handlers.RUnlock()
	s.router.ServeHTTP(w, r)
}

// stopServing waits for the handlers, whose contexts have ended, and closes every connection. It
// does not wait for the clients to hang up, which would only make a restart slower.
func (s *Server) stopServing(httpServer *http.Server) {
	// A handler that is blocked on its client returns only when the connection closes.
	forceClose := time.AfterFunc(handlerStopTimeout, func() { _ = httpServer.Close() })
	defer forceClose.Stop()
	s.handlers.Lock()
	defer s.handlers.Unlock()

	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	_ = httpServer.Shutdown(ctx)
	_ = httpServer.Close()
}

// httpErrorLog takes the log of net/http. That is mostly strangers' failed handshakes, so all but a
// handler's panic is logged only for debugging.
type httpErrorLog struct{ logger loggo.Logger }

func (l httpErrorLog) Write(line []byte) (int, error) {
	message := strings.TrimSpace(string(line))
	level := loggo.DEBUG
	if strings.Contains(message, "panic") {
		level = loggo.ERROR
	}
	l.logger.Logf(level, "%s", message)
	return len(line), nil
}
