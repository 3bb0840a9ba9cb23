package server

import (
	"net/http"
	"net/http/pprof"

	"connectrpc.com/connect"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/server/internal/auth"
	"github.com/croftworks/croft/api/server/internal/dashboard"
	"github.com/croftworks/croft/api/server/internal/signin"
	"github.com/croftworks/croft/api/server/internal/tfe"
	"github.com/croftworks/croft/core/identity"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/state"
)

// minCompressedSize is the size below which an answer is not worth compressing.
const minCompressedSize = 64 << 10

// Each of these types implements one service of the API.
type (
	controllerService struct{ *Server }
	modelService      struct{ *Server }
	stackService      struct{ *Server }
	jobService        struct{ *Server }
	agentService      struct{ *Server }
	executorService   struct{ *Server }
	deliveryService   struct{ *Server }
)

// newRouter gives each route its handler. Who may use a route is in the table of package auth, and
// the router takes no route that is missing there.
func (s *Server) newRouter() *auth.Router {
	router := auth.NewRouter(auth.Config{
		State:             s.state,
		FailoverAddresses: s.failoverAddresses,
		Logger:            s.config.Logger,
	})

	compression := connect.WithCompressMinBytes(minCompressedSize)
	auth.HandleService[croftv1.ControllerServiceHandler](
		router, croftv1.NewControllerServiceHandler, controllerService{Server: s}, compression)
	auth.HandleService[croftv1.ModelServiceHandler](
		router, croftv1.NewModelServiceHandler, modelService{Server: s}, compression)
	auth.HandleService[croftv1.StackServiceHandler](
		router, croftv1.NewStackServiceHandler, stackService{Server: s}, compression)
	auth.HandleService[croftv1.JobServiceHandler](
		router, croftv1.NewJobServiceHandler, jobService{Server: s}, compression)
	auth.HandleService[croftv1.AgentServiceHandler](
		router, croftv1.NewAgentServiceHandler, agentService{Server: s}, compression)
	auth.HandleService[croftv1.ExecutorServiceHandler](
		router, croftv1.NewExecutorServiceHandler, executorService{Server: s}, compression)
	auth.HandleService[croftv1.DeliveryServiceHandler](
		router, croftv1.NewDeliveryServiceHandler, deliveryService{Server: s}, compression)

	router.Handle("GET /{$}", writesOwnErrors(dashboard.ServePage))
	router.Handle("GET /assets/{name}", writesOwnErrors(dashboard.ServeAsset))
	router.Handle("GET "+launch.BinaryPath+"{sha256}", writesOwnErrors(s.serveBinary))

	router.Handle("GET "+identity.ConfigurationPath, s.publishing(configurationOf))
	router.Handle("GET "+identity.KeySetPath, s.publishing(state.Issuer.KeySet))

	tfe.Register(router, tfe.Config{State: s.state, Executors: s.config.Executors, Inspect: s.inspectUpload})
	signin.Register(router, s.signIn)

	monitoring := writesOwnErrors(s.config.Monitoring.ServeHTTP)
	router.Handle("GET /healthz", monitoring)
	router.Handle("GET /readyz", monitoring)
	router.Handle("GET /metrics", monitoring)

	// There is no route for pprof.Cmdline, since the command line may have a database's password.
	router.Handle("GET /debug/pprof/", writesOwnErrors(pprof.Index))
	router.Handle("GET /debug/pprof/profile", writesOwnErrors(pprof.Profile))
	router.Handle("GET /debug/pprof/trace", writesOwnErrors(pprof.Trace))
	return router
}

// writesOwnErrors adapts a standard handler, which has no error to return.
func writesOwnErrors(handler http.HandlerFunc) auth.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		handler(w, r)
		return nil
	}
}

// failoverAddresses returns the addresses of all controllers, or nil if there is no other
// controller that a client could fail over to.
func (s *Server) failoverAddresses() []string {
	discovery := s.config.Discovery()
	if len(discovery.Peers) < 2 {
		return nil
	}
	return discovery.Addresses
}
