package cluster

import (
	"context"
	"crypto/rand"
	"sync"
	"testing/synctest"
	"time"

	"github.com/juju/worker/v3"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/simcloud"
	"github.com/croftworks/croft/worker/containers"
	"github.com/croftworks/croft/worker/machiner"
	"github.com/croftworks/croft/worker/provisioner"
)

const (
	// bootTime is how long after its instance is made an agent first dials.
	bootTime = time.Second

	// maxDialDelay is the longest pause between an agent's tries to connect.
	maxDialDelay = 10 * time.Second
)

// agents runs an agent for each instance of the cloud. Only an agent's connection is simulated: its
// machiner and its container provisioners are the real ones, and call state directly.
type agents struct {
	cluster *Cluster

	// ctx ends when the cluster is closed.
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	// mu guards the fields below.
	mu sync.Mutex

	// startStopped is set if the agents of new instances begin stopped.
	startStopped bool

	// stopped has the instances whose agents may not connect, and joined those whose agents the
	// controller has ever accepted.
	stopped map[instance.ID]bool
	joined  map[instance.ID]bool

	// hangUp has, for each instance, what ends its agent's latest connection.
	hangUp map[instance.ID]context.CancelFunc

	hosts map[instance.ID]*Host
}

func newAgents(c *Cluster) *agents {
	ctx, cancel := context.WithCancel(context.Background())
	return &agents{
		cluster: c,
		ctx:     ctx,
		cancel:  cancel,
		stopped: map[instance.ID]bool{},
		joined:  map[instance.ID]bool{},
		hangUp:  map[instance.ID]context.CancelFunc{},
		hosts:   map[instance.ID]*Host{},
	}
}

func (a *agents) locked(fn func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	fn()
}

// boot starts the agent of an instance that the cloud has just made.
func (a *agents) boot(in simcloud.Instance) {
	a.locked(func() {
		a.stopped[in.ID] = a.startStopped
		delete(a.hosts, in.ID) // The id may have been an earlier instance's.
	})
	a.running.Go(func() { a.dialUntilGone(in) })
}

// halt ends the agent and the work of an instance that the cloud has powered off.
func (a *agents) halt(id instance.ID) {
	a.disconnect(id)
	a.cluster.Host(id).powerOff()
}

func (a *agents) stopAll() {
	a.cancel()
	a.running.Wait()
}

// disconnect ends the present connection of an instance's agent, which then dials again.
func (a *agents) disconnect(id instance.ID) {
	a.locked(func() {
		if hangUp := a.hangUp[id]; hangUp != nil {
			hangUp()
		}
	})
}

// MuteNewAgents says whether the agents of new instances begin stopped.
func (c *Cluster) MuteNewAgents(mute bool) {
	c.agents.locked(func() { c.agents.startStopped = mute })
}

// StopAgent kills an instance's agent, and keeps it from starting again. Its scripts keep running.
func (c *Cluster) StopAgent(id instance.ID) {
	c.agents.locked(func() { c.agents.stopped[id] = true })
	c.agents.disconnect(id)
}

// StartAgent lets an instance's agent run again.
func (c *Cluster) StartAgent(id instance.ID) {
	c.agents.locked(func() { c.agents.stopped[id] = false })
}

// Joined reports whether the controller has ever accepted an instance's agent.
func (c *Cluster) Joined(id instance.ID) bool {
	c.agents.mu.Lock()
	defer c.agents.mu.Unlock()
	return c.agents.joined[id]
}

// PowerOff powers off an instance and the containers in it. Their work ends, and their agents stay
// away until they are booted again.
func (c *Cluster) PowerOff(id instance.ID) {
	for _, in := range c.config.Cloud.Instances() {
		if in.ID != id && in.Host != id {
			continue
		}
		c.config.Cloud.SetPower(in.ID, instance.Off)

		// The agent must be gone before its work ends, or it would tell the controller of that.
		c.agents.disconnect(in.ID)
		synctest.Wait()
		c.Host(in.ID).powerOff()
	}
}

// dialUntilGone connects an instance's agent again and again, until the instance is destroyed.
func (a *agents) dialUntilGone(in simcloud.Instance) {
	credential := rand.Text()
	delay := bootTime
	for {
		select {
		case <-time.After(delay):
		case <-in.Gone:
			return
		case <-a.ctx.Done():
			return
		}

		wasConnected := a.connect(in, credential)
		if wasConnected {
			delay = bootTime
		} else {
			delay = min(2*delay, maxDialDelay)
		}
	}
}

// connect serves as an instance's agent until its connection ends. It reports whether it had one.
func (a *agents) connect(in simcloud.Instance, credential string) bool {
	present, exists := a.cluster.config.Cloud.Instance(in.ID)
	if !exists || present.Serial != in.Serial || present.Power == instance.Off {
		return false
	}
	run := a.cluster.useReachableController()
	if run == nil {
		return false
	}
	defer run.stateUsers.Done()

	ctx, hangUp := context.WithCancel(run.ctx)
	defer hangUp()
	var stopped bool
	a.locked(func() {
		stopped = a.stopped[in.ID]
		a.hangUp[in.ID] = hangUp
	})
	if stopped {
		return false
	}

	identity := in.Params.Agent
	m := a.cluster.faultyModel(run, identity.Model)
	if err := m.Join(ctx, identity.Machine, identity.JoinSecret, credential); err != nil {
		return false
	}
	a.locked(func() { a.joined[in.ID] = true })

	leave := run.Presence.Model(identity.Model).Connect(identity.Machine)
	defer leave()
	a.serve(ctx, in, m, m.Agent(identity.Machine, credential))
	return true
}

// useReachableController returns the present run, counted among its stateUsers. It returns nil if
// that run has crashed or is frozen.
func (c *Cluster) useReachableController() *Controller {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current.Crashed() || c.thawed != nil {
		return nil
	}
	c.current.stateUsers.Add(1)
	return c.current
}

// serve runs an agent's workers until ctx ends, the instance is gone, or the controller no longer
// knows the agent.
func (a *agents) serve(ctx context.Context, in simcloud.Instance, m faultyModel, backend *state.Agent) {
	self := backend.WatchSelf()
	defer func() { _ = worker.Stop(self) }()
	workers := a.startWorkers(in, m, backend)
	defer func() { _ = worker.Stop(workers) }()

	for backend.Check(ctx) == nil {
		select {
		case <-self.Changes():
		case <-in.Gone:
			return
		case <-a.ctx.Done():
			return
		case <-ctx.Done():
			return
		}
	}
}

func (a *agents) startWorkers(in simcloud.Instance, m faultyModel, backend *state.Agent) *worker.Runner {
	c := a.cluster
	newMachiner := func() (worker.Worker, error) {
		// There is nothing to uninstall, so stopping only tells the controller.
		stop := func(ctx context.Context, _ bool, tell func(context.Context) error) error { return tell(ctx) }
		return machiner.New(machiner.Config{Backend: backend, Host: c.Host(in.ID), Stop: stop})
	}
	newProvisioner := func(containerType machine.ContainerType) (worker.Worker, error) {
		return provisioner.NewContainerProvisioner(provisioner.Config{
			Agent:     backend.ID().Tag(),
			Backend:   m.provisionerOf(machine.ContainerOwner(backend.ID(), containerType)),
			Providers: environs.Providers{simcloud.Provider{Cloud: c.config.Cloud, Host: in.ID}},
			Logger:    c.config.Logs.GetLogger("provisioner"),
		}, containerType)
	}
	newContainerManager := func() (worker.Worker, error) {
		return containers.NewManager(containers.Config{
			Backend:        backend,
			Logger:         c.config.Logs.GetLogger("engine"),
			NewProvisioner: newProvisioner,
		})
	}

	// A new runner has no worker of either name, so it refuses neither.
	workers := newRunner()
	_ = workers.StartWorker("machiner", newMachiner)
	_ = workers.StartWorker("containers", newContainerManager)
	return workers
}
