package controller

import (
	"context"
	"io"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/juju/errors"
	"github.com/juju/worker/v3/dependency"

	"github.com/croftworks/croft/api/pki"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/internal/lockfile"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/worker/controller/binaries"
	"github.com/croftworks/croft/worker/controller/internal/telemetry"
	"github.com/croftworks/croft/worker/internal/engine"
	"github.com/croftworks/croft/worker/internal/tracing"
)

// startUp brings the controller up, step by step. Each step adds what it opens to c.resources.
func (c *Controller) startUp(ctx context.Context) error {
	// This comes before listening, so that a second controller is told of the first, and not
	// that its port is in use.
	if err := c.config.Dir.checkNotRunning(); err != nil {
		return err
	}
	if err := c.openListeners(ctx); err != nil {
		return err
	}
	// Up to here nothing on disk has changed.
	if err := c.takeDir(); err != nil {
		return err
	}
	if err := c.openState(ctx); err != nil {
		return err
	}
	c.startDiskReserve()
	c.completeTemplates(ctx)
	if err := c.startExecutor(ctx); err != nil {
		return err
	}
	return c.startWorkers(ctx)
}

// openListeners settles the network settings, and binds their addresses.
func (c *Controller) openListeners(ctx context.Context) error {
	network, err := c.config.Dir.completeNetwork(c.config.Network)
	if err != nil {
		return err
	}

	listener, err := listen(ctx, network.Listen, "--listen")
	if err != nil {
		return err
	}
	c.closeAtEnd(listener)
	c.firstListener.Store(&listener)
	network.Listen = withBoundPort(network.Listen, listener)

	c.self, err = network.controllerAddresses()
	if err != nil {
		return err
	}
	if network.TLSCert != "" {
		c.publicCert, err = pki.LoadPublic(network.TLSCert, network.TLSKey)
		if err != nil {
			return errors.Errorf(
				"%v; give another with --tls-cert and --tls-key, or drop it with --tls-cert none", err)
		}
	}
	if network.Metrics != "" {
		c.metricsListener, err = listen(ctx, network.Metrics, "--metrics-listen")
		if err != nil {
			return err
		}
		c.closeAtEnd(c.metricsListener)
		network.Metrics = withBoundPort(network.Metrics, c.metricsListener)
	}

	c.network = network
	return nil
}

// takeDir makes and locks the controller's directory, and records the network settings in it.
func (c *Controller) takeDir() error {
	dir := c.config.Dir
	if err := os.MkdirAll(string(dir), 0o700); err != nil {
		return errors.Errorf(
			"cannot make the controller's directory: %v; set CROFT_HOME to a place that this user may write", err)
	}
	lock, err := lockfile.Acquire(dir.path(LockFile))
	if errors.Is(err, lockfile.ErrHeld) {
		pid, _ := lockfile.Holder(dir.path(LockFile)) // The pid is only for the message.
		return dir.alreadyRunningError(pid)
	}
	if err != nil {
		return err
	}
	// The lock is released last, so that whoever waits for it finds the ports free as well.
	c.resources = slices.Insert(c.resources, 0, io.Closer(lock))

	dir.removeScratchDirs()
	return dir.rememberNetwork(c.network)
}

// openState reads or makes the controller's keys, and opens its store of agents and its database.
// A new database gets its first cloud and model.
func (c *Controller) openState(ctx context.Context) error {
	dir := c.config.Dir
	localCloud := sync.OnceValue(c.config.LocalCloud)
	isNew := !dir.has(keyFile) && c.config.Database == ""
	if isNew {
		// Finding the local cloud takes as long as making the database, so the two overlap.
		var finding sync.WaitGroup
		defer finding.Wait()
		finding.Go(func() { localCloud() })
	}

	id, err := c.loadIdentity(ctx)
	if err != nil {
		return err
	}
	c.ca = id.ca
	c.self.Name = id.name
	c.self.Version = c.config.Version

	c.binaries, err = binaries.Open(dir.path(binariesDir), c.config.Executable, c.config.Version, c.logger())
	if err != nil {
		return err
	}
	c.closeAtEnd(c.binaries)

	if err := c.openDatabase(ctx, id); err != nil {
		return err
	}
	if err := dir.confirmIdentity(id); err != nil {
		return err
	}
	if err := c.refreshDiscovery(ctx); err != nil {
		return err
	}
	if err := c.state.Initialize(ctx, localCloud); err != nil {
		return errors.Annotate(err, "cannot create the first cloud and model")
	}
	return c.state.SetToken(ctx, access.AdminName, access.Admin, c.config.AdminSecret)
}

// loadIdentity looks into the database too, and so may need the disk reserve.
func (c *Controller) loadIdentity(ctx context.Context) (identity, error) {
	var id identity
	err := diskReserve{dir: c.config.Dir}.retryOpen(func() error {
		var err error
		id, err = c.config.Dir.loadIdentity(ctx, c.config.Database)
		return err
	})
	return id, err
}

func (c *Controller) openDatabase(ctx context.Context, id identity) error {
	reserve := diskReserve{dir: c.config.Dir}
	err := reserve.retryOpen(func() error {
		if err := reserve.lendWAL(); err != nil {
			return errors.Annotate(err, "cannot give the database room on a full disk")
		}
		var err error
		c.state, err = state.Open(ctx, state.Config{
			Location:  id.location,
			Key:       id.key,
			Self:      c.self,
			Discovery: c.discoveryWithBinaries,
		})
		return err
	})
	if errors.Is(err, state.ErrWrongKey) && id.keysAreNew {
		return c.config.Dir.discardNewKeys(id)
	}
	if err != nil {
		return err
	}
	c.closeAtEnd(c.state)
	return nil
}

// startDiskReserve maintains the disk reserve until the controller stops. That is not left to a
// worker, since it must go on when the workers fail for want of room.
func (c *Controller) startDiskReserve() {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		diskReserve{dir: c.config.Dir}.maintain(ctx, c.state, c.logger())
	})
	c.closeAtEnd(closerFunc(func() {
		cancel()
		running.Wait()
	}))
}

// startWorkers takes the first lease, and starts the engine with all the controller's workers.
func (c *Controller) startWorkers(ctx context.Context) error {
	term, err := c.state.BeginTerm(ctx)
	if err != nil {
		return errors.Annotate(err, "cannot take a lease")
	}
	c.firstTerm.Store(term)

	// The engine is made before it has workers, since monitoring and the API server report on it.
	c.engine, err = engine.New(c.logs.GetLogger("croft.engine"))
	if err != nil {
		return err
	}
	c.startTelemetry()
	return dependency.Install(c.engine, c.manifolds())
}

func (c *Controller) startTelemetry() {
	tracer, stopTracing := tracing.NewTracer(c.config.Version, c.logs.GetLogger("croft.tracing"))
	c.closeAtEnd(closerFunc(stopTracing))

	c.telemetry = telemetry.New(tracer)
	c.monitoring = c.telemetry.Handler(telemetry.Controller{
		State:   c.state,
		Version: c.config.Version,
		Report:  c.describeWorkers,
		Ready:   c.checkReady,
	})
	if c.metricsListener != nil {
		c.serveMonitoring()
	}
}

// serveMonitoring serves the monitoring routes on --metrics-listen, with no TLS and no token.
// That is not left to a worker, since the routes must answer when the workers have stopped.
func (c *Controller) serveMonitoring() {
	server := &http.Server{
		Handler:           c.monitoring,
		ReadHeaderTimeout: metricsHeaderTimeout,
		IdleTimeout:       time.Minute,
	}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(c.metricsListener) })
	c.closeAtEnd(closerFunc(func() {
		_ = server.Close()
		serving.Wait()
	}))
}
