// Package server serves the API. It checks who calls and what they send, and
// leaves every rule about machines to state. It is not offered to other programs.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/pprof"
	"strings"
	"sync"
	"time"

	"connectrpc.com/connect"
	"github.com/juju/errors"
	"github.com/juju/loggo"
	"gopkg.in/tomb.v2"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/transport"
	"github.com/croftworks/croft/api/pki"
	"github.com/croftworks/croft/api/server/internal/dashboard"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/report"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/presence"
	"github.com/croftworks/croft/state"
)

const (
	maxRequest = 4 << 20

	// maxUpload is for the calls that carry a template, a plan, a state, a fleet or an agent. It has
	// room for the largest, in JSON too.
	maxUpload = 200 << 20

	streamBuffer = 256 << 10

	headerPatience = 10 * time.Second

	// stopPatience is how long the calls under way get to answer.
	stopPatience = 2 * time.Second
)

// Config is what a server needs.
type Config struct {
	// Listener is closed when the server stops.
	Listener net.Listener
	TLS      *tls.Config

	// Public, if set, is served to whoever asks for one of its names.
	Public *pki.Public

	State     *state.State
	Presence  *presence.Tracker
	Executors *presence.Executors

	// Providers and InstancesDir are those of the provisioners. The server opens
	// environs of its own to check what users ask for.
	Providers    environs.Providers
	InstancesDir string

	Binaries Binaries

	// InspectTemplate, if set, finds the secrets that an executor of release 0.1.0 misses when it imports a template.
	InspectTemplate state.Inspector

	// Reach returns the addresses of all the controllers.
	Reach         func() peer.Discovery
	CAFingerprint string
	Version       string

	Report func() report.Worker
	Backup func(context.Context, io.Writer) error

	// Monitor serves the routes for metrics, health and readiness.
	Monitor http.Handler

	Logger loggo.Logger
}

// Validate reports what is missing from the config.
func (c Config) Validate() error {
	switch {
	case c.Listener == nil || c.TLS == nil:
		return errors.NotValidf("nil Listener or TLS")
	case c.State == nil || c.Presence == nil || c.Executors == nil:
		return errors.NotValidf("nil State, Presence or Executors")
	case c.Binaries == nil || c.Reach == nil || c.Report == nil || c.Backup == nil || c.Monitor == nil:
		return errors.NotValidf("nil Binaries, Reach, Report, Backup or Monitor")
	}
	return nil
}

// Server is the worker that serves the API.
type Server struct {
	tomb   tomb.Tomb
	config Config
	agents switchboard
	execs  execs

	// handlers is held for reading by every handler that runs.
	handlers sync.RWMutex
}

// New starts a server.
func New(config Config) (*Server, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	s := &Server{config: config}
	s.tomb.Go(s.loop)
	return s, nil
}

// Kill asks the server to stop.
func (s *Server) Kill() { s.tomb.Kill(nil) }

// Wait returns once the server and all its handlers have stopped.
func (s *Server) Wait() error { return s.tomb.Wait() }

// Describe returns how many agents are connected.
func (s *Server) Describe() report.Worker {
	return report.Worker{Gauges: map[string]int{"agents": s.agents.count()}}
}

func (s *Server) loop() error {
	secure := s.config.Public.Before(s.config.TLS)
	secure.NextProtos = []string{"h2", "http/1.1"}
	listener := newListener(s.config.Listener, secure)
	server := &http.Server{
		Handler:           s.routes(),
		ReadHeaderTimeout: headerPatience, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 16 << 10,
		HTTP2: &http.HTTP2Config{
			SendPingTimeout: transport.Silence, WriteByteTimeout: transport.Silence,
			// Commands whose output nobody reads must leave room for their agent's heartbeats.
			MaxReceiveBufferPerStream: streamBuffer, MaxReceiveBufferPerConnection: (maxExecs + 3) * streamBuffer,
		},
		BaseContext: func(net.Listener) context.Context { return s.tomb.Context(context.Background()) },
		ErrorLog:    log.New(debugLog{logger: s.config.Logger}, "", 0),
	}
	s.tomb.Go(func() error {
		if err := server.Serve(listener); s.tomb.Alive() {
			return errors.Trace(err)
		}
		return nil
	})
	<-s.tomb.Dying()
	// The handlers' contexts have ended, so they return at once. Waiting for the
	// clients to hang up as well would only make a restart slower.
	_ = listener.Close()
	cutOff := time.AfterFunc(stopPatience, func() { _ = server.Close() })
	defer cutOff.Stop()
	s.handlers.Lock()
	defer s.handlers.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), 50*time.Millisecond)
	defer cancel()
	_ = server.Shutdown(ctx)
	_ = server.Close()
	return nil
}

func (s *Server) routes() http.Handler {
	refusals := newRefusalLog(s.config)
	options := connect.WithHandlerOptions(
		connect.WithConditionalHandlerOptions(func(spec connect.Spec) []connect.HandlerOption {
			return []connect.HandlerOption{connect.WithReadMaxBytes(sizeLimit(spec.Procedure))}
		}),
		connect.WithCompressMinBytes(64<<10),
		connect.WithInterceptors(errorCodes{}, warden{state: s.config.State, refusals: refusals}),
	)
	rpcs := http.NewServeMux()
	rpcs.Handle(croftv1.NewControllerServiceHandler(controllerService{Server: s}, options))
	rpcs.Handle(croftv1.NewModelServiceHandler(modelService{Server: s}, options))
	rpcs.Handle(croftv1.NewAgentServiceHandler(agentService{Server: s}, options))
	rpcs.Handle(croftv1.NewStackServiceHandler(stackService{Server: s}, options))
	rpcs.Handle(croftv1.NewJobServiceHandler(jobService{Server: s}, options))
	rpcs.Handle(croftv1.NewExecutorServiceHandler(executorService{Server: s}, options))
	rpcs.Handle(croftv1.NewDeliveryServiceHandler(deliveryService{Server: s}, options))

	rpcs.Handle("GET "+metricsPath, s.config.Monitor)
	rpcs.HandleFunc("GET "+pprofPath+"/", pprof.Index)
	rpcs.HandleFunc("GET "+pprofPath+"/profile", pprof.Profile)
	rpcs.HandleFunc("GET "+pprofPath+"/trace", pprof.Trace)

	mux := http.NewServeMux()
	mux.Handle("/", http.NewCrossOriginProtection().Handler(newGate(s.config, refusals, rpcs)))
	mux.HandleFunc("GET "+launch.BinaryPath+"{sha256}", s.serveBinary)
	mux.Handle("GET /healthz", s.config.Monitor)
	mux.Handle("GET /readyz", s.config.Monitor)
	dashboard.Mount(mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A page from elsewhere can have its own name lead to loopback.
		if host, _, _ := net.SplitHostPort(r.Host); r.TLS == nil && !isLoopback(cmp.Or(host, r.Host)) {
			http.Error(w, "use https", http.StatusMisdirectedRequest)
			return
		}
		if !s.handlers.TryRLock() {
			http.Error(w, errStopping.Message(), http.StatusServiceUnavailable)
			return
		}
		defer s.handlers.RUnlock()
		mux.ServeHTTP(w, r)
	})
}

// debugLog takes the log of net/http, which is mostly strangers' failed handshakes.
type debugLog struct{ logger loggo.Logger }

func (l debugLog) Write(line []byte) (int, error) {
	level := loggo.DEBUG
	if strings.Contains(string(line), "panic") {
		level = loggo.ERROR
	}
	l.logger.Logf(level, "%s", strings.TrimSpace(string(line)))
	return len(line), nil
}
