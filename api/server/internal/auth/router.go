package auth

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"

	"connectrpc.com/connect"
	"github.com/juju/loggo"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/croftworks/croft/api/internal/transport"
	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/state"
)

// Config is what a Router needs.
type Config struct {
	State *state.State

	// FailoverAddresses returns the addresses of all controllers, or nil if there is only one. They
	// are added to the answers to users who have been admitted.
	FailoverAddresses func() []string

	Logger loggo.Logger
}

// Router is the API server's only http.Handler. It has no way to add a route without a rule.
type Router struct {
	config Config
	rules  map[string]rule

	mux *http.ServeMux

	// protectedMux is mux, behind the check that no page of another site has sent the request.
	protectedMux http.Handler

	// patterns are those of the routes that have been added.
	patterns []string

	refusals     *refusalLog
	failedLogins *failedLoginLimiter
	errorWriter  *connect.ErrorWriter
}

// NewRouter returns a router that has no routes yet, and so refuses every request.
func NewRouter(config Config) *Router {
	return newRouter(config, allRules())
}

func newRouter(config Config, rules map[string]rule) *Router {
	mux := http.NewServeMux()
	r := &Router{
		config:       config,
		rules:        rules,
		mux:          mux,
		protectedMux: http.NewCrossOriginProtection().Handler(mux),
		refusals:     newRefusalLog(config.State, config.Logger),
		failedLogins: newFailedLoginLimiter(config.Logger),
		errorWriter:  connect.NewErrorWriter(),
	}
	// A path or a method without a route is refused like one that the caller has no right to.
	mux.Handle("/", r.guard(only(nobody), http.NotFoundHandler()))
	return r
}

// ServeHTTP implements http.Handler.
func (r *Router) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	// Plain HTTP is accepted only on loopback. But a foreign page can have its own DNS name lead to
	// loopback, so the request must also be addressed to loopback by name.
	if request.TLS == nil && !transport.IsLoopback(withoutPort(request.Host)) {
		http.Error(w, "use https", http.StatusMisdirectedRequest)
		return
	}
	r.protectedMux.ServeHTTP(w, request)
}

func withoutPort(address string) string {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return address
	}
	return host
}

// A Handler serves a plain HTTP route. If it returns an error, it must have written nothing. The
// error is then answered, and logged, as that of a call would be.
type Handler func(http.ResponseWriter, *http.Request) error

// Handle adds a plain HTTP route, with a pattern as http.ServeMux takes it. Like a malformed
// pattern, one that has no rule is a mistake in the program, and makes Handle panic.
func (r *Router) Handle(pattern string, handler Handler) {
	r.addHTTPRoute(pattern, func(w http.ResponseWriter, request *http.Request) error {
		return r.serveRequest(request.Context(), httpContent{request: request}, func(ctx context.Context) error {
			return handler(w, request.WithContext(ctx))
		})
	})
}

// addHTTPRoute adds a route whose handler gets the callers that have been admitted, and authorizes them.
func (r *Router) addHTTPRoute(pattern string, authorizing Handler) {
	routeRule, found := r.rules[pattern]
	if !found {
		panicForMissingRule(pattern)
	}
	r.add(pattern, routeRule, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		request.Body = http.MaxBytesReader(w, request.Body, int64(routeRule.maxBytes))
		if err := authorizing(w, request); err != nil {
			r.writeError(w, request, routeRule, err)
		}
	}))
}

// HandleService adds a route for each call of a service, given the service's generated constructor
// and its implementation. It panics if a call has no rule.
func HandleService[Service any](
	r *Router,
	newHandler func(Service, ...connect.HandlerOption) (string, http.Handler),
	service Service,
	options ...connect.HandlerOption,
) {
	servicePath, handler := newHandler(service,
		connect.WithInterceptors(interceptor{router: r}),
		connect.WithConditionalHandlerOptions(func(spec connect.Spec) []connect.HandlerOption {
			return []connect.HandlerOption{connect.WithReadMaxBytes(r.ruleOfCall(spec.Procedure).maxBytes)}
		}),
		connect.WithHandlerOptions(options...),
	)
	for _, procedure := range proceduresOf(servicePath) {
		r.add(procedure, r.ruleOfCall(procedure), handler)
	}

	// An agent or an executor of a later release may make a call that this one lacks. It is then
	// told that the call is not implemented, and not that it may not make it.
	if serviceRule, found := r.rules[servicePath]; found {
		r.mux.Handle(servicePath, r.guard(serviceRule, http.NotFoundHandler()))
	}
}

// Patterns returns those of all routes, in the order in which they were added. The pattern of a
// call is its path.
func (r *Router) Patterns() []string {
	return slices.Clone(r.patterns)
}

func (r *Router) add(pattern string, routeRule rule, handler http.Handler) {
	r.mux.Handle(pattern, r.guard(routeRule, handler))
	r.patterns = append(r.patterns, pattern)
}

// ruleOfCall returns the rule of the call with a path /SERVICE/METHOD, or else that of its service.
func (r *Router) ruleOfCall(procedure string) rule {
	if callRule, found := r.rules[procedure]; found {
		return callRule
	}
	servicePath := procedure[:strings.LastIndex(procedure, "/")+1]
	serviceRule, found := r.rules[servicePath]
	if !found {
		panicForMissingRule(procedure)
	}
	return serviceRule
}

func panicForMissingRule(pattern string) {
	panic(fmt.Sprintf("the route %q has no rule; add one to routeRules in package auth", pattern))
}

// proceduresOf returns the paths of all calls of the service with a path /SERVICE/.
func proceduresOf(servicePath string) []string {
	name := protoreflect.FullName(strings.Trim(servicePath, "/"))
	descriptor, err := protoregistry.GlobalFiles.FindDescriptorByName(name)
	if err != nil {
		// The generated code of a service registers its descriptor.
		panic(err)
	}
	methods := descriptor.(protoreflect.ServiceDescriptor).Methods()

	var procedures []string
	for i := range methods.Len() {
		procedures = append(procedures, servicePath+string(methods.Get(i).Name()))
	}
	return procedures
}

// writeError answers a request with an error, in whichever protocol the request uses.
func (r *Router) writeError(w http.ResponseWriter, request *http.Request, routeRule rule, err error) {
	if routeRule.forEngines {
		apierror.WriteJSONAPI(w, err)
		return
	}

	// Write fails only if the client has gone.
	_ = r.errorWriter.Write(w, request, apierror.WithCode(err))
}
