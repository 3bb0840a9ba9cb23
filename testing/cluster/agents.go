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
	"github.com/croftworks/croft/testing/simcloud"
	"github.com/croftworks/croft/worker/containers"
	"github.com/croftworks/croft/worker/machiner"
	"github.com/croftworks/croft/worker/provisioner"
)

// bootTime is how long after its instance is made an agent first dials.
const bootTime = time.Second

// agents stand in for the connection of each instance's agent. The workers behind
// it are the real ones.
type agents struct {
	cluster *Cluster
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	mute    bool
	stopped map[instance.ID]bool
	hangUp  map[instance.ID]context.CancelFunc
	joined  map[instance.ID]bool
	hosts   map[instance.ID]*Host
}

func (a *agents) init(c *Cluster) {
	a.cluster = c
	a.ctx, a.cancel = context.WithCancel(context.Background())
	a.stopped, a.hangUp, a.joined = map[instance.ID]bool{}, map[instance.ID]context.CancelFunc{}, map[instance.ID]bool{}
	a.hosts = map[instance.ID]*Host{}
	if c.config.Agents {
		c.config.Cloud.OnBoot(func(in simcloud.Instance) {
			a.change(func() {
				a.stopped[in.ID] = a.mute
				delete(a.hosts, in.ID) // the id may have been another's
			})
			a.running.Go(func() { a.run(in) })
		})
	}
}

func (a *agents) change(fn func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	fn()
}

func (a *agents) close() {
	if a.cluster.config.Agents {
		a.cluster.config.Cloud.OnBoot(nil)
	}
	a.cancel()
	a.running.Wait()
}

// MuteNewAgents says whether the agents of new instances begin stopped.
func (c *Cluster) MuteNewAgents(mute bool) { c.agents.change(func() { c.agents.mute = mute }) }

// StopAgent kills an instance's agent, and keeps it from starting again.
func (c *Cluster) StopAgent(id instance.ID) {
	c.agents.change(func() {
		c.agents.stopped[id] = true
		if c.agents.hangUp[id] != nil {
			c.agents.hangUp[id]()
		}
	})
}

// StartAgent lets an instance's agent run again.
func (c *Cluster) StartAgent(id instance.ID) {
	c.agents.change(func() { c.agents.stopped[id] = false })
}

// PowerOff powers off an instance and the containers in it. Their work ends, and their agents
// stay away until they are booted again.
func (c *Cluster) PowerOff(id instance.ID) {
	for _, in := range c.config.Cloud.Instances() {
		if in.ID == id || in.Host == id {
			c.config.Cloud.SetPower(in.ID, instance.Off)
			c.agents.drop(in.ID)
			synctest.Wait() // so that its agent does not tell of the end of its work
			c.Host(in.ID).powerOff()
		}
	}
}

// drop ends the present connection of an instance's agent.
func (a *agents) drop(id instance.ID) {
	a.change(func() {
		if hangUp := a.hangUp[id]; hangUp != nil {
			hangUp()
		}
	})
}

// Joined reports whether the controller has ever accepted an instance's agent.
func (c *Cluster) Joined(id instance.ID) (joined bool) {
	c.agents.change(func() { joined = c.agents.joined[id] })
	return joined
}

func (a *agents) run(in simcloud.Instance) {
	credential := rand.Text()
	for delay := bootTime; ; delay = min(2*delay, 10*time.Second) {
		select {
		case <-time.After(delay):
		case <-in.Gone:
			return
		case <-a.ctx.Done():
			return
		}
		if a.connect(in, credential) {
			delay = bootTime / 2
		}
	}
}

// connect serves as the agent until its connection ends, and reports whether it had one.
func (a *agents) connect(in simcloud.Instance, credential string) bool {
	c := a.cluster
	if now, exists := c.config.Cloud.Instance(in.ID); !exists || now.Serial != in.Serial || now.Power == instance.Off {
		return false
	}
	c.mu.Lock()
	run := c.current
	if run.Crashed() || c.thawed != nil {
		c.mu.Unlock()
		return false
	}
	run.users.Add(1)
	c.mu.Unlock()
	defer run.users.Done()

	ctx, hangUp := context.WithCancel(run.ctx)
	defer hangUp()
	var stopped bool
	a.change(func() { stopped, a.hangUp[in.ID] = a.stopped[in.ID], hangUp })
	agent := in.Params.Agent
	m := modelBackend{Model: run.State.Model(agent.Model), gate: gate{cluster: c, run: run}}
	if stopped || m.Join(ctx, agent.Machine, agent.JoinSecret, credential) != nil {
		return false
	}
	a.change(func() { a.joined[in.ID] = true })
	defer run.Presence.Model(agent.Model).Connect(agent.Machine)()

	backend, workers := m.Agent(agent.Machine, credential), newRunner()
	self := backend.WatchSelf()
	defer func() { _, _ = worker.Stop(workers), worker.Stop(self) }()
	_ = workers.StartWorker("machiner", func() (worker.Worker, error) {
		stop := func(ctx context.Context, _ bool, tell func(context.Context) error) error { return tell(ctx) }
		return machiner.New(machiner.Config{Backend: backend, Host: c.Host(in.ID), Stop: stop})
	})
	_ = workers.StartWorker("containers", func() (worker.Worker, error) {
		return containers.NewManager(containers.Config{
			Backend: backend, Logger: c.config.Logs.GetLogger("engine"),
			NewProvisioner: func(kind machine.ContainerType) (worker.Worker, error) {
				return provisioner.NewContainerProvisioner(provisioner.Config{
					Agent: agent.Machine.Tag(), Backend: m.provisioner(machine.ContainerOwner(agent.Machine, kind)),
					Providers: environs.Providers{simcloud.Provider{Cloud: c.config.Cloud, Host: in.ID}},
					Logger:    c.config.Logs.GetLogger("provisioner"),
				}, kind)
			},
		})
	})
	for backend.Check(ctx) == nil {
		select {
		case <-self.Changes():
		case <-in.Gone:
			return true
		case <-a.ctx.Done():
			return true
		case <-ctx.Done():
		}
	}
	return true
}
