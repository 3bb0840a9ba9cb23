package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/catacomb"
	"github.com/juju/worker/v3/dependency"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/pki"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/report"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/lockfile"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/worker/agent/binaries"
	"github.com/croftworks/croft/worker/agent/internal/telemetry"
	"github.com/croftworks/croft/worker/executor"
	"github.com/croftworks/croft/worker/internal/engine"
	"github.com/croftworks/croft/worker/internal/loop"
)

// ControllerConfig is what a controller agent needs.
type ControllerConfig struct {
	// Dir has the controller's data, and InstancesDir its local instances.
	Dir          ControllerDir
	InstancesDir string

	// Network and Database are remembered. What they leave empty is as it was the last time.
	Network  Network
	Database Database

	// AdminSecret is the secret of the admin's token.
	AdminSecret string

	Providers environs.Providers

	// LocalCloud returns the first cloud of a new controller.
	LocalCloud func() inventory.Cloud

	// Executor has the settings of the built-in executor, or is nil for none. Its
	// sandbox hides the Hidden directories.
	Executor *executor.Settings
	Hidden   []string

	// Executable is the agent for this host's system and architecture.
	Executable string
	Version    string

	Log       io.Writer
	LogFormat LogFormat
}

// Validate reports what is missing from the config.
func (c ControllerConfig) Validate() error {
	switch {
	case c.Dir == "" || c.InstancesDir == "" || c.Executable == "":
		return errors.NotValidf("empty Dir, InstancesDir or Executable")
	case c.AdminSecret == "":
		return errors.NotValidf("empty AdminSecret")
	case c.LocalCloud == nil || c.Log == nil:
		return errors.NotValidf("nil LocalCloud or Log")
	}
	return nil
}

// Controller is the controller agent.
type Controller struct {
	catacomb catacomb.Catacomb
	config   ControllerConfig
	logs     *loggo.Context

	// resources outlive every worker, and are closed last to first.
	resources []io.Closer

	// running ends when the engine is told to stop.
	running context.Context
	stop    context.CancelFunc

	network   Network
	self      peer.Controller
	reach     atomic.Pointer[peer.Discovery]
	ca        *pki.CA
	public    *pki.Public
	binaries  *binaries.Store
	state     *state.State
	room      diskRoom
	telemetry *telemetry.Telemetry
	monitor   http.Handler
	engine    *engine.Engine
	tenure    atomic.Pointer[tenure]

	// These are made first, so that a start fails with their errors, and wait for their workers.
	listener  atomic.Pointer[net.Listener]
	metrics   net.Listener
	firstTerm atomic.Pointer[state.Term]

	// executor is a client of the API server, and so stops before the engine does.
	executor *Executor
}

// StartController returns a controller agent that accepts connections. If its
// address or its directory is in use, it changes nothing.
func StartController(ctx context.Context, config ControllerConfig) (*Controller, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	paceCollector()
	c := &Controller{config: config, logs: config.LogFormat.newLogs(config.Log, "controller")}
	c.running, c.stop = context.WithCancel(context.Background())
	for _, step := range []func(context.Context) error{c.claim, c.openState, c.keepRoom, c.checkTemplates, c.startExecutor, c.startWorkers} {
		if err := step(ctx); err != nil {
			c.release()
			return nil, err
		}
	}
	c.logs.GetLogger("croft.agent").Infof("version %s listens on %s", config.Version, c.network.Listen)
	return c, loop.Start(&c.catacomb, func(ctx context.Context) error {
		// Every worker stops before the database closes, and that before the lock goes.
		defer c.release()
		defer context.AfterFunc(ctx, func() {
			c.stopExecutor()
			c.engine.Kill()
			c.stop()
		})()
		defer c.resign()
		return c.engine.Wait()
	})
}

// claim takes the address and the directory.
func (c *Controller) claim(ctx context.Context) error {
	lockPath := c.config.Dir.path(ControllerLock)
	if pid, err := lockfile.Holder(lockPath); pid != 0 || err != nil {
		return cmp.Or(err, runningError(c.config.Dir, pid))
	}
	var err error
	if c.network, err = c.config.Network.orRemembered(c.config.Dir.path(networkFile)); err != nil {
		return err
	}
	listener, err := listen(ctx, &c.network.Listen, "--listen")
	if err != nil {
		return err
	}
	c.listener.Store(&listener)
	c.resources = append(c.resources, listener)
	if c.self, err = c.network.describe(); err != nil {
		return err
	}
	if c.network.TLSCert != "" {
		if c.public, err = pki.LoadPublic(c.network.TLSCert, c.network.TLSKey); err != nil {
			return errors.Errorf("%v; give another with --tls-cert and --tls-key, or drop it with --tls-cert none", err)
		}
	}
	if c.network.Metrics != "" {
		if c.metrics, err = listen(ctx, &c.network.Metrics, "--metrics-listen"); err != nil {
			return err
		}
		c.resources = append(c.resources, c.metrics)
	}

	if err := os.MkdirAll(string(c.config.Dir), 0o700); err != nil {
		return errors.Errorf("cannot make the controller's directory: %v; set CROFT_HOME to a place that this user may write", err)
	}
	lock, err := lockfile.Acquire(lockPath)
	if errors.Is(err, lockfile.ErrHeld) {
		pid, _ := lockfile.Holder(lockPath)
		return runningError(c.config.Dir, pid)
	}
	if err != nil {
		return err
	}
	c.resources = append([]io.Closer{lock}, c.resources...)
	c.config.Dir.dropSnapshots()
	c.room = diskRoom{dir: c.config.Dir}
	return c.network.remember(c.config.Dir.path(networkFile))
}

func runningError(dir ControllerDir, pid int) error {
	return errors.Errorf("a controller already runs on %s, as process %d; stop it with: croft down", dir, pid)
}

func (c *Controller) openState(ctx context.Context) error {
	dir, local := c.config.Dir, sync.OnceValue(c.config.LocalCloud)
	if !dir.has(keyFile) && c.config.Database == "" {
		// Trying this host takes as long as making the database.
		var trying sync.WaitGroup
		defer trying.Wait()
		trying.Go(func() { local() })
	}
	var id identity
	err := c.room.open(func() (err error) {
		id, err = dir.identify(ctx, c.config.Database)
		return err
	})
	if err != nil {
		return err
	}
	c.ca, c.self.Name, c.self.Version = id.ca, id.name, c.config.Version
	if c.binaries, err = binaries.Open(dir.path(binariesDir), c.config.Executable, c.config.Version); err != nil {
		return err
	}
	c.resources = append(c.resources, c.binaries)

	err = c.room.open(func() error {
		if err := c.room.lendLog(); err != nil {
			return errors.Annotate(err, "cannot give the database room on a full disk")
		}
		c.state, err = state.Open(ctx, state.Config{Location: id.location, Key: id.key, Self: c.self, Reach: c.reachWithAgents})
		return err
	})
	if errors.Is(err, state.ErrWrongKey) {
		return dir.disown(id, err)
	}
	if err != nil {
		return err
	}
	c.resources = append(c.resources, c.state)
	if err := dir.settle(id); err != nil {
		return err
	}
	if err := c.findPeers(ctx); err != nil {
		return err
	}
	if err := c.state.Initialize(ctx, local); err != nil {
		return errors.Annotate(err, "cannot create the first cloud and model")
	}
	return c.state.SetToken(ctx, access.AdminName, access.Admin, c.config.AdminSecret)
}

// reachWithAgents returns how new machines find the controllers, and which agents they are to fetch.
func (c *Controller) reachWithAgents() (peer.Discovery, error) {
	reach := *c.reach.Load()
	binaries, err := c.binaries.Current()
	reach.Binaries = binaries
	return reach, err
}

// keepRoom looks after the room on the disk until the controller stops. It is no worker, since it
// must go on when those fail for want of room.
func (c *Controller) keepRoom(context.Context) error {
	ctx, stop := context.WithCancel(context.Background())
	var keeping sync.WaitGroup
	keeping.Go(func() { c.room.keep(ctx, c.state, c.logs.GetLogger("croft.agent")) })
	c.resources = append(c.resources, closer(keeping.Wait), closer(stop))
	return nil
}

func (c *Controller) startExecutor(ctx context.Context) error {
	if c.config.Executor == nil {
		return c.state.SetToken(ctx, access.BuiltInName, access.Executor, "")
	}
	login := api.Login{Addresses: []string{c.network.local()}, CAFingerprint: pki.Fingerprint(c.ca.CertPEM()), Secret: rand.Text()}
	if err := c.state.SetToken(ctx, access.BuiltInName, access.Executor, login.Secret); err != nil {
		return err
	}
	var err error
	c.executor, err = StartExecutor(ExecutorConfig{
		Login: login, Settings: *c.config.Executor, Dir: c.config.Dir.path(executorDir),
		Hidden: append([]string{string(c.config.Dir)}, c.config.Hidden...), Executable: c.config.Executable, Version: c.config.Version,
		Log: c.config.Log, LogFormat: c.config.LogFormat,
	})
	if err != nil {
		return errors.WithType(errors.Annotate(err, ErrBuiltInExecutor.Error()), ErrBuiltInExecutor)
	}
	return nil
}

// ErrBuiltInExecutor is the kind of error of a controller whose executor's settings do not work on its host.
const ErrBuiltInExecutor = errors.ConstError("cannot start the built-in executor")

func (c *Controller) stopExecutor() {
	if c.executor != nil {
		_ = worker.Stop(c.executor) // it has logged what it could not deliver
	}
}

func (c *Controller) startWorkers(ctx context.Context) error {
	term, err := c.state.BeginTerm(ctx)
	if err != nil {
		return errors.Annotate(err, "cannot take a lease")
	}
	c.firstTerm.Store(term)
	if c.engine, err = engine.New(c.logs.GetLogger("croft.engine")); err != nil {
		return err
	}
	tracer, stopTracing := telemetry.NewTracer(c.config.Version, c.logs.GetLogger("croft.tracing"))
	c.resources, c.telemetry = append(c.resources, closer(stopTracing)), telemetry.New(tracer)
	c.monitor = c.telemetry.Monitor(telemetry.Subject{State: c.state, Version: c.config.Version, Report: c.describe, Ready: c.ready})
	if c.metrics != nil {
		// It is no worker, since it must answer when they have stopped.
		plain := &http.Server{Handler: c.monitor, ReadHeaderTimeout: stopPatience, IdleTimeout: time.Minute}
		var serving sync.WaitGroup
		serving.Go(func() { _ = plain.Serve(c.metrics) })
		c.resources = append(c.resources, closer(serving.Wait), plain)
	}
	return dependency.Install(c.engine, c.manifolds())
}

type closer func()

func (c closer) Close() error {
	c()
	return nil
}

func (c *Controller) describe() report.Worker {
	tree := describe("controller", c.engine)
	if c.executor != nil {
		tree.Workers = append(tree.Workers, c.executor.Describe().Workers...)
	}
	return tree
}

func describe(name string, e *engine.Engine) report.Worker {
	tree := e.Describe()
	tree.Name, tree.State = name, "started"
	return tree
}

func (c *Controller) release() {
	defer c.stop()
	c.stopExecutor()
	for i := len(c.resources) - 1; i >= 0; i-- {
		_ = c.resources[i].Close()
	}
}

// AdminLogin returns the login with which a client on this host is the admin.
func (c *Controller) AdminLogin() api.Login {
	login := api.Login{Addresses: []string{c.network.local()}, CAFingerprint: pki.Fingerprint(c.ca.CertPEM()), Secret: c.config.AdminSecret}
	if reach := c.reach.Load(); len(reach.Peers) > 1 {
		login.Addresses = peer.NewDiscovery(reach.Controller, [][]string{login.Addresses, reach.Addresses}).Addresses
	}
	return login
}

// Kill asks the controller to stop. Its machines keep running.
func (c *Controller) Kill() { c.catacomb.Kill(nil) }

// Wait returns once the controller has stopped.
func (c *Controller) Wait() error { return c.catacomb.Wait() }
