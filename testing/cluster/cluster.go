// Package cluster runs the real state and the real workers of a controller and of its agents in one
// process, on a simulated cloud. It has no network, so it can run in the virtual time of
// testing/synctest. It is not offered to other programs.
//
// Begin with [Run], which gives a test a [Harness]. The harness has a user's verbs, and embeds the
// [Cluster], which has the faults: crashes, agents that stop, and commits that fail.
package cluster

import (
	"context"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	"github.com/juju/names/v5"
	"github.com/juju/worker/v3"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/environs/forge"
	"github.com/croftworks/croft/internal/presence"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/simcloud"
	"github.com/croftworks/croft/testing/simforge"
	"github.com/croftworks/croft/worker/agentmonitor"
	"github.com/croftworks/croft/worker/pool"
	"github.com/croftworks/croft/worker/provisioner"
	"github.com/croftworks/croft/worker/scaler"
)

// Address is where agents are told that the controller is. Nothing listens there.
const Address = "controller.test:17170"

const databaseFile = "croft.db"

// Config is what a cluster needs.
type Config struct {
	// Dir is where the database is kept.
	Dir   string
	Cloud *simcloud.Cloud

	// Agents gives each instance of the cloud an agent.
	Agents bool

	Logs *loggo.Context

	// caller is the name under which the cloud records this cluster's calls.
	caller string
}

func (c Config) stateConfig() state.Config {
	controller := launch.Controller{Addresses: []string{Address}, Binaries: []launch.Binary{{Platform: launch.Here()}}}
	return state.Config{
		Location:  state.Location{Path: filepath.Join(c.Dir, databaseFile)},
		Key:       make([]byte, state.KeySize),
		Self:      peer.Controller{Name: "cluster"},
		Discovery: func() (peer.Discovery, error) { return peer.Discovery{Controller: controller}, nil },
	}
}

// Cluster is a controller, which can be stopped and started, and its agents.
type Cluster struct {
	config Config
	agents *agents

	// planObserver is nil until WitnessPools is called.
	planObserver atomic.Pointer[func(inventory.PoolSnapshot, inventory.PoolStep)]

	// forge is nil until AddForge is called.
	forge atomic.Pointer[simforge.Forge]

	// closed is closed when the cluster has been.
	closed    chan struct{}
	closeOnce sync.Once

	// mu guards the fields below.
	mu          sync.Mutex
	current     *Controller
	commitFault CommitFault

	// thawed is nil unless the controller is frozen, and is closed when the controller wakes.
	thawed chan struct{}
}

// Controller is one run of the controller, from a start to a crash.
type Controller struct {
	State    *state.State
	Presence *presence.Tracker

	workers *worker.Runner
	forges  forge.Opener

	// ctx ends when the run crashes.
	ctx   context.Context
	crash context.CancelFunc

	// stateUsers counts the goroutines beside the workers that use State, such as connected agents.
	stateUsers sync.WaitGroup

	// stopClock is nil until the run has been frozen once.
	stopClock context.CancelFunc
}

// Crashed reports whether the run has ended.
func (run *Controller) Crashed() bool {
	return run.ctx.Err() != nil
}

// New starts a cluster. A new database gets the cloud and the model of a new controller.
func New(config Config) (*Cluster, error) {
	if config.Logs == nil {
		config.Logs = loggo.NewContext(loggo.INFO)
	}
	c := &Cluster{config: config, closed: make(chan struct{})}
	c.agents = newAgents(c)
	if config.Agents {
		config.Cloud.OnBoot(c.agents.boot)
		config.Cloud.OnHalt(c.agents.halt)
	}
	if err := c.Start(); err != nil {
		return nil, err
	}
	return c, nil
}

// Controller returns the controller's latest run.
func (c *Cluster) Controller() *Controller {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.current
}

// Start starts the controller, which must not be running.
func (c *Cluster) Start() error {
	run := &Controller{}
	run.ctx, run.crash = context.WithCancel(context.Background())

	var err error
	run.State, err = state.Open(run.ctx, c.config.stateConfig())
	if err != nil {
		return err
	}
	localCloud := func() inventory.Cloud { return inventory.Cloud{Name: model.LocalCloud, Type: simcloud.Type} }
	if err := run.State.Initialize(run.ctx, localCloud); err != nil {
		return err
	}
	run.Presence = presence.NewTracker(run.State.Clock())
	run.workers = newRunner()
	run.forges.Transport = forgeTransport{cluster: c, run: run}

	c.mu.Lock()
	c.current = run
	c.mu.Unlock()
	return c.startModelWorkers()
}

// Crash ends the controller's run at once. Nothing that its workers do afterwards is stored.
func (c *Cluster) Crash() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.current.crash()
	c.current.workers.Kill()
}

// Stop crashes the controller, waits until it is gone, and closes its database.
func (c *Cluster) Stop() error {
	c.Crash()
	run := c.Controller()
	workersErr := run.workers.Wait()
	run.stateUsers.Wait()
	closeErr := run.State.Close()
	if workersErr != nil {
		return workersErr
	}
	return closeErr
}

// Close stops every agent, and the controller.
func (c *Cluster) Close() error {
	if c.config.Agents {
		c.config.Cloud.OnBoot(nil)
		c.config.Cloud.OnHalt(nil)
	}
	c.closeOnce.Do(func() { close(c.closed) })
	c.agents.stopAll()
	return c.Stop()
}

// newRunner returns a runner that restarts every worker which fails.
func newRunner() *worker.Runner {
	return worker.NewRunner(worker.RunnerParams{
		IsFatal:      func(error) bool { return false },
		RestartDelay: 100 * time.Millisecond,
	})
}

// startModelWorkers starts the workers of each model that has none yet.
func (c *Cluster) startModelWorkers() error {
	run := c.Controller()
	models, err := run.State.Models(context.Background())
	if err != nil {
		return err
	}
	for _, m := range models {
		for name, start := range c.workersOfModel(run, m.UUID) {
			err := run.workers.StartWorker(string(m.UUID)+name, start)
			if err != nil && !errors.Is(err, errors.AlreadyExists) && !run.Crashed() {
				return err
			}
		}
	}
	return nil
}

func (c *Cluster) workersOfModel(run *Controller, modelUUID model.UUID) map[string]func() (worker.Worker, error) {
	backend := c.faultyModel(run, modelUUID)
	return map[string]func() (worker.Worker, error){
		"provisioner": func() (worker.Worker, error) {
			return provisioner.NewEnvironProvisioner(provisioner.Config{
				Agent:     names.NewControllerAgentTag("0"),
				Backend:   backend.provisionerOf(machine.CloudOwner),
				Providers: environs.Providers{simcloud.Provider{Cloud: c.config.Cloud, Caller: c.config.caller}},
				Logger:    c.config.Logs.GetLogger("provisioner"),
			})
		},
		"agent-monitor": func() (worker.Worker, error) {
			return agentmonitor.New(agentmonitor.Config{Backend: backend, Presence: run.Presence.Model(modelUUID)})
		},
		"scaler": func() (worker.Worker, error) {
			return scaler.New(scaler.Config{
				Backend:     run.State.Model(modelUUID),
				Forges:      &run.forges,
				HoldsLease:  func() bool { return true },
				ObserveWait: func(ci.Wait) {},
				Logger:      c.config.Logs.GetLogger("scaler"),
			})
		},
		"pools": func() (worker.Worker, error) {
			return pool.NewReconciler(pool.Config{Backend: backend, Presence: run.Presence.Model(modelUUID)})
		},
	}
}
