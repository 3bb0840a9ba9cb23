// Package cluster runs the real state and the real workers of a controller and of
// its agents in one process, on a simulated cloud. It has no network, so it can
// run in virtual time. It is not offered to other programs.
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

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/presence"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/simcloud"
	"github.com/croftworks/croft/worker/agentmonitor"
	"github.com/croftworks/croft/worker/pool"
	"github.com/croftworks/croft/worker/provisioner"
)

// Address is where agents are told that the controller is.
const Address = "controller.test:17170"

// Config is what a cluster needs.
type Config struct {
	Dir   string
	Cloud *simcloud.Cloud

	// Agents gives each instance of the cloud an agent.
	Agents bool

	Logs *loggo.Context

	// caller is who its calls to the cloud come from.
	caller string
}

const databaseFile = "croft.db"

func (c Config) state() state.Config {
	return state.Config{
		Location: state.Location{Path: filepath.Join(c.Dir, databaseFile)},
		Key:      make([]byte, state.KeySize),
		Self:     peer.Controller{Name: "cluster"},
		Reach: func() (peer.Discovery, error) {
			return peer.Discovery{Controller: launch.Controller{Addresses: []string{Address}, Binaries: []launch.Binary{{Platform: launch.Here()}}}}, nil
		},
	}
}

// Cluster is a controller, which can be stopped and started, and its agents.
type Cluster struct {
	poolWitness atomic.Pointer[func(inventory.PoolSnapshot, inventory.PoolStep)]

	config Config
	agents agents

	mu      sync.Mutex
	current *Controller
	fault   CommitFault

	// thawed is nil unless the controller is frozen, and is closed when it wakes.
	thawed chan struct{}
}

// Controller is one run of the controller.
type Controller struct {
	State    *state.State
	Presence *presence.Tracker

	runner *worker.Runner

	// ctx ends with the run, and users counts the agents that are connected to it.
	ctx   context.Context
	crash context.CancelFunc
	users sync.WaitGroup

	// stopClock is nil until the run has been frozen once.
	stopClock context.CancelFunc
}

// New starts a cluster that has the cloud and the model of a new controller.
func New(config Config) (*Cluster, error) {
	if config.Logs == nil {
		config.Logs = loggo.NewContext(loggo.INFO)
	}
	c := &Cluster{config: config}
	c.agents.init(c)
	return c, c.Start()
}

// Controller returns the controller's latest run.
func (c *Cluster) Controller() *Controller {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.current
}

// Crash ends the controller's run at once. Nothing that it does afterwards is stored.
func (c *Cluster) Crash() {
	run := c.Controller()
	c.mu.Lock()
	defer c.mu.Unlock()
	run.crash()
	run.runner.Kill()
}

// Crashed reports whether the run has ended.
func (run *Controller) Crashed() bool { return run.ctx.Err() != nil }

// Stop crashes the controller, and waits until it is gone.
func (c *Cluster) Stop() error {
	c.Crash()
	run := c.Controller()
	err := run.runner.Wait()
	run.users.Wait()
	if closed := run.State.Close(); err == nil {
		err = closed
	}
	return err
}

// Start starts the controller, which must not be running.
func (c *Cluster) Start() (err error) {
	run := &Controller{}
	run.ctx, run.crash = context.WithCancel(context.Background())
	if run.State, err = state.Open(run.ctx, c.config.state()); err != nil {
		return err
	}
	run.Presence = presence.NewTracker(run.State.Clock())
	if err := run.State.Initialize(run.ctx, func() inventory.Cloud { return inventory.Cloud{Name: model.LocalCloud, Type: simcloud.Type} }); err != nil {
		return err
	}
	run.runner = newRunner()
	c.mu.Lock()
	c.current = run
	c.mu.Unlock()
	return c.startModels()
}

func newRunner() *worker.Runner {
	return worker.NewRunner(worker.RunnerParams{IsFatal: func(error) bool { return false }, RestartDelay: 100 * time.Millisecond})
}

// startModels starts the workers of each model that has none.
func (c *Cluster) startModels() error {
	run := c.Controller()
	models, err := run.State.Models(context.Background())
	if err != nil {
		return err
	}
	for _, m := range models {
		backend := modelBackend{Model: run.State.Model(m.UUID), gate: gate{cluster: c, run: run}}
		for name, start := range map[string]func() (worker.Worker, error){
			"provisioner": func() (worker.Worker, error) {
				return provisioner.NewEnvironProvisioner(provisioner.Config{
					Agent: names.NewControllerAgentTag("0"), Backend: backend.provisioner(machine.CloudOwner),
					Providers: environs.Providers{simcloud.Provider{Cloud: c.config.Cloud, Caller: c.config.caller}},
					Logger:    c.config.Logs.GetLogger("provisioner"),
				})
			},
			"keeper": func() (worker.Worker, error) {
				return agentmonitor.New(agentmonitor.Config{Backend: backend, Presence: run.Presence.Model(m.UUID)})
			},
			"pools": func() (worker.Worker, error) {
				return pool.NewReconciler(pool.Config{Backend: backend, Presence: run.Presence.Model(m.UUID)})
			},
		} {
			if err := run.runner.StartWorker(string(m.UUID)+name, start); err != nil && !errors.Is(err, errors.AlreadyExists) && !run.Crashed() {
				return err
			}
		}
	}
	return nil
}

// Close stops the controller and every agent.
func (c *Cluster) Close() error {
	c.agents.close()
	return c.Stop()
}
