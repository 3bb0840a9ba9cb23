// Package controller is the controller agent: it opens the database, and runs the API server and
// the workers of each model. It also looks after the controller's directory, with its keys and its
// backups. It is not offered to other programs.
//
// Begin with Start, whose steps are in startup.go. The controller's workers are listed in
// workers.go, and those of each model in model.go.
package controller

import (
	"context"
	"io"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	"github.com/juju/worker/v3/catacomb"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/pki"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/report"
	"github.com/croftworks/croft/environs/forge"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/worker/controller/binaries"
	"github.com/croftworks/croft/worker/controller/internal/telemetry"
	"github.com/croftworks/croft/worker/executoragent"
	"github.com/croftworks/croft/worker/internal/engine"
	"github.com/croftworks/croft/worker/internal/loop"
)

// metricsHeaderTimeout is how long a client of --metrics-listen has to send its request.
const metricsHeaderTimeout = 5 * time.Second

// Controller is a running controller agent.
type Controller struct {
	catacomb catacomb.Catacomb
	config   Config
	logs     *loggo.Context

	// resources outlive every worker, and are closed from the last to the first.
	resources []io.Closer

	// lifetime ends when the workers are told to stop. It is for their constructors, which are
	// given no context of their own.
	lifetime    context.Context
	endLifetime context.CancelFunc

	// network is config.Network, completed with what was remembered and with the real ports.
	network Network

	// self is this controller, as the other controllers know it.
	self peer.Controller

	// discovery has the addresses of all controllers. It is replaced when they change.
	discovery atomic.Pointer[peer.Discovery]

	ca *pki.CA

	// publicCert is nil unless the user gave a certificate from another authority.
	publicCert *pki.PublicCertificate

	binaries  *binaries.Store
	state     *state.State
	telemetry *telemetry.Telemetry
	engine    *engine.Engine

	// forges is shared by the scalers of all models, so that they take turns at each forge.
	forges forge.Opener

	// monitoring serves /metrics, /healthz and /readyz.
	monitoring http.Handler

	// metricsListener is nil without --metrics-listen.
	metricsListener net.Listener

	// currentLease is the latest lease worker. It stays set after that worker has stopped.
	currentLease atomic.Pointer[leaseWorker]

	// firstListener and firstTerm are made by Start, so that their errors make the start fail.
	// The first API server and the first lease worker take them. Later ones make their own.
	firstListener atomic.Pointer[net.Listener]
	firstTerm     atomic.Pointer[state.Term]

	// executor is the built-in executor, or nil. It is a client of the API server, and so is
	// stopped before the engine is.
	executor *executoragent.Agent
}

// Start returns a controller that accepts connections. If its address or its directory is in use,
// Start changes nothing.
func Start(ctx context.Context, config Config) (*Controller, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}

	c := &Controller{config: config, logs: config.LogFormat.NewContext(config.Log, "controller")}
	c.lifetime, c.endLifetime = context.WithCancel(context.Background())
	if err := c.startUp(ctx); err != nil {
		c.releaseResources()
		return nil, err
	}
	c.logger().Infof("version %s listens on %s", config.Version, c.network.Listen)

	if err := loop.Start(&c.catacomb, c.run); err != nil {
		return nil, err
	}
	return c, nil
}

// run waits until the workers have stopped, because ctx has ended or because one has failed for
// good. Every worker stops before the database closes, and that closes before the lock is released.
func (c *Controller) run(ctx context.Context) error {
	defer c.releaseResources()
	cancelStop := context.AfterFunc(ctx, c.stopWorkers)
	defer cancelStop()

	err := c.engine.Wait()
	c.resignLease()
	return err
}

func (c *Controller) stopWorkers() {
	c.stopExecutor()
	c.engine.Kill()
	c.endLifetime()
}

// releaseResources undoes as much of startUp as has been done.
func (c *Controller) releaseResources() {
	c.stopExecutor()
	for _, resource := range slices.Backward(c.resources) {
		_ = resource.Close() // The rest must be closed all the same.
	}
	c.endLifetime()
}

// closeAtEnd adds a resource, which is closed before all that were added earlier.
func (c *Controller) closeAtEnd(resource io.Closer) {
	c.resources = append(c.resources, resource)
}

// closerFunc lets a function stand among the controller's resources.
type closerFunc func()

func (f closerFunc) Close() error {
	f()
	return nil
}

// logger returns the logger for what the controller says outside its workers.
func (c *Controller) logger() loggo.Logger {
	return c.logs.GetLogger("croft.agent")
}

// describeWorkers returns the tree that `croft controller report` shows.
func (c *Controller) describeWorkers() report.Worker {
	tree := c.engine.Describe()
	tree.Name = "controller"
	tree.State = "started"
	if c.executor != nil {
		tree.Workers = append(tree.Workers, c.executor.Describe().Workers...)
	}
	return tree
}

// AdminLogin returns the login with which a client on this host is the admin. It tries this
// controller first, and then any others.
func (c *Controller) AdminLogin() api.Login {
	login := c.localLogin(c.config.AdminSecret)
	discovery := c.discovery.Load()
	if len(discovery.Peers) > 1 {
		ownFirst := [][]string{login.Addresses, discovery.Addresses}
		login.Addresses = peer.NewDiscovery(discovery.Controller, ownFirst).Addresses
	}
	return login
}

// localLogin returns a login with which a client on this host reaches only this controller.
func (c *Controller) localLogin(secret string) api.Login {
	return api.Login{
		Addresses:     []string{c.network.localAddress()},
		CAFingerprint: pki.Fingerprint(c.ca.CertPEM()),
		Secret:        secret,
	}
}

// Kill asks the controller to stop. Its machines keep running.
func (c *Controller) Kill() { c.catacomb.Kill(nil) }

// Wait returns once the controller has stopped.
func (c *Controller) Wait() error { return c.catacomb.Wait() }
