package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/catacomb"
	"github.com/juju/worker/v3/dependency"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/pki"
	"github.com/croftworks/croft/api/server"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/presence"
	"github.com/croftworks/croft/core/report"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/lockfile"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/worker/agent/binaries"
	"github.com/croftworks/croft/worker/executor"
	"github.com/croftworks/croft/worker/internal/engine"
	"github.com/croftworks/croft/worker/internal/loop"
	"github.com/croftworks/croft/worker/jobkeeper"
)

// The files in a controller's directory.
const (
	ControllerLock = "lock"

	databaseFile = "croft.db"
	keyFile      = "key"
	caFile       = "ca.pem"
	caCertFile   = "ca.crt"
	networkFile  = "network.json"
	binariesDir  = "agents"
	executorDir  = "executor"
)

// ControllerConfig is what a controller agent needs.
type ControllerConfig struct {
	// Dir has the controller's data, and InstancesDir its local instances.
	Dir, InstancesDir string

	// Network is remembered. What it leaves empty is as it was the last time.
	Network Network

	// AdminSecret is the secret of the admin's token.
	AdminSecret string

	Providers environs.Providers

	// LocalCloud returns the first cloud of a new controller.
	LocalCloud func() model.Cloud

	// Executor has the settings of the built-in executor, or is nil for none. Its
	// sandbox hides the Hidden directories.
	Executor *executor.Settings
	Hidden   []string

	// Executable is the agent for this host's system and architecture.
	Executable string
	Version    string

	Log io.Writer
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

	network   Network
	addresses []string
	listener  atomic.Pointer[net.Listener] // until the API server takes it
	ca        *pki.CA
	binaries  *binaries.Store
	state     *state.State
	presence  *presence.Tracker
	executors presence.Executors
	engine    *engine.Engine

	// executor is a client of the API server, and so stops before the engine does.
	executor *Executor
}

// StartController returns a controller agent that accepts connections. If its
// address or its directory is in use, it changes nothing.
func StartController(ctx context.Context, config ControllerConfig) (*Controller, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	c := &Controller{config: config, logs: newLogs(config.Log, "controller"), presence: presence.NewTracker()}
	for _, step := range []func(context.Context) error{c.claim, c.openState, c.startExecutor, c.startWorkers} {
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
		})()
		return c.engine.Wait()
	})
}

// claim takes the address and the directory.
func (c *Controller) claim(ctx context.Context) error {
	lockPath := filepath.Join(c.config.Dir, ControllerLock)
	if pid, err := lockfile.Holder(lockPath); pid != 0 || err != nil {
		return cmp.Or(err, runningError(c.config.Dir, pid))
	}
	var err error
	if c.network, err = c.config.Network.orRemembered(filepath.Join(c.config.Dir, networkFile)); err != nil {
		return err
	}
	listener, err := c.network.listen(ctx)
	if err != nil {
		return err
	}
	c.listener.Store(&listener)
	c.resources = append(c.resources, listener)
	if c.addresses, err = c.network.addresses(); err != nil {
		return err
	}

	if err := os.MkdirAll(c.config.Dir, 0o700); err != nil {
		return errors.Trace(err)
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
	return c.network.remember(filepath.Join(c.config.Dir, networkFile))
}

func runningError(dir string, pid int) error {
	return errors.Errorf("a controller already runs on %s, as process %d; stop it with: croft down", dir, pid)
}

// secret reads a file that is made with the database and cannot be made again.
func (c *Controller) secret(name string, create func() ([]byte, error)) ([]byte, error) {
	path := filepath.Join(c.config.Dir, name)
	return readOrCreate(path, func() ([]byte, error) {
		if _, err := os.Stat(filepath.Join(c.config.Dir, databaseFile)); err == nil {
			return nil, errors.Errorf("%s is missing, and the database is of no use without it; put it back", path)
		}
		return create()
	})
}

func (c *Controller) openState(ctx context.Context) error {
	key, err := c.secret(keyFile, func() ([]byte, error) {
		key := make([]byte, state.KeySize)
		_, err := rand.Read(key)
		return key, err
	})
	if err != nil {
		return err
	}
	caPEM, err := c.secret(caFile, pki.NewCA)
	if err != nil {
		return err
	}
	if c.ca, err = pki.LoadCA(caPEM); err != nil {
		return err
	}
	caCert := c.ca.CertPEM()
	if _, err := readOrCreate(filepath.Join(c.config.Dir, caCertFile), func() ([]byte, error) { return []byte(caCert), nil }); err != nil {
		return err
	}
	if c.binaries, err = binaries.Open(filepath.Join(c.config.Dir, binariesDir), c.config.Executable, c.config.Version); err != nil {
		return err
	}
	c.resources = append(c.resources, c.binaries)

	c.state, err = state.Open(ctx, state.Config{
		Path: filepath.Join(c.config.Dir, databaseFile), Key: key,
		Controller: func() (launch.Controller, error) {
			current, err := c.binaries.Current()
			return launch.Controller{Addresses: c.addresses, CACert: caCert, Binaries: current}, err
		},
	})
	if err != nil {
		return err
	}
	c.resources = append(c.resources, c.state)
	c.config.Providers = withStacks(c.config.Providers, c.state)
	if err := c.state.Initialize(ctx, c.config.LocalCloud); err != nil {
		return errors.Annotate(err, "cannot create the first cloud and model")
	}
	return c.state.SetToken(ctx, access.AdminName, access.Admin, c.config.AdminSecret)
}

func (c *Controller) startExecutor(ctx context.Context) error {
	if c.config.Executor == nil {
		return nil
	}
	login := c.AdminLogin()
	login.Secret = rand.Text()
	if err := c.state.SetToken(ctx, access.BuiltInName, access.Executor, login.Secret); err != nil {
		return err
	}
	var err error
	c.executor, err = StartExecutor(ExecutorConfig{
		Login: login, Settings: *c.config.Executor, Dir: filepath.Join(c.config.Dir, executorDir),
		Hidden: append([]string{c.config.Dir}, c.config.Hidden...), Executable: c.config.Executable, Version: c.config.Version, Log: c.config.Log,
	})
	return errors.Annotate(err, "cannot start the built-in executor")
}

func (c *Controller) stopExecutor() {
	if c.executor != nil {
		_ = worker.Stop(c.executor) // it has logged what it could not deliver
	}
}

func (c *Controller) startWorkers(context.Context) (err error) {
	if c.engine, err = engine.New(c.logs.GetLogger("croft.engine")); err != nil {
		return err
	}
	return dependency.Install(c.engine, dependency.Manifolds{
		"api-server":    engine.Alone(c.newServer),
		"model-manager": engine.Alone(c.newModelManager),
		"job-keeper": engine.Alone(func() (*jobkeeper.Keeper, error) {
			return jobkeeper.New(jobkeeper.Config{Backend: c.state, Executors: &c.executors})
		}),
	})
}

func (c *Controller) newServer() (*server.Server, error) {
	listener := c.listener.Swap(nil)
	if listener == nil {
		again, err := c.network.listen(context.Background())
		listener = &again
		if err != nil {
			return nil, err
		}
	}
	return server.New(server.Config{
		Listener: *listener, TLS: c.ca.ServerConfig(c.addresses), State: c.state, Presence: c.presence, Executors: &c.executors,
		Providers: c.config.Providers, InstancesDir: c.config.InstancesDir, Binaries: c.binaries,
		Addresses: c.addresses, CAFingerprint: pki.Fingerprint(c.ca.CertPEM()), Version: c.config.Version, Logger: c.logs.GetLogger("croft.api"),
		Report: c.describe,
	})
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
	c.stopExecutor()
	for i := len(c.resources) - 1; i >= 0; i-- {
		_ = c.resources[i].Close()
	}
}

// AdminLogin returns the login with which a client on this host is the admin.
func (c *Controller) AdminLogin() api.Login {
	return api.Login{Addresses: []string{c.network.local()}, CAFingerprint: pki.Fingerprint(c.ca.CertPEM()), Secret: c.config.AdminSecret}
}

// Kill asks the controller to stop. Its machines keep running.
func (c *Controller) Kill() { c.catacomb.Kill(nil) }

// Wait returns once the controller has stopped.
func (c *Controller) Wait() error { return c.catacomb.Wait() }
