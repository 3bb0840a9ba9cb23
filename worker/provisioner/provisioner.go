// Package provisioner starts the instances of machines, and harvests those that
// no machine wants.
//
// A provisioner follows its model's settings, and owns a task. The task is one
// goroutine that holds an index of its owner's machines and makes every decision.
// It never waits for anything but its next event: cloud calls and exchanges with
// the backend run in the background, and report to it.
//
// The package imports core and environs, and nothing else of Croft's.
package provisioner

import (
	"context"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	"github.com/juju/names/v5"
	"github.com/juju/worker/v3/catacomb"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/report"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/worker/internal/loop"
)

// Backend is the record of one owner's machines. Croft supplies it, and it may
// gain methods: it is not for other programs to implement.
type Backend interface {
	// WatchSettings watches all that Settings returns.
	WatchSettings() watcher.Notify
	Settings(ctx context.Context) (provision.Settings, error)

	// WatchMachines watches the owner's machines, and Machines returns those of
	// them that exist.
	WatchMachines(ctx context.Context) (watcher.Watcher[machine.ID], error)
	Machines(ctx context.Context, ids []machine.ID) ([]inventory.Machine, error)

	// Commit judges changes in order, in one transaction, and answers each.
	Commit(ctx context.Context, changes []provision.Change) ([]provision.Result, error)
}

// Config is what a provisioner needs.
type Config struct {
	// Agent is the agent that the provisioner runs in.
	Agent names.Tag

	// Backend has its machines, and Providers the type of their cloud.
	Backend   Backend
	Providers environs.Providers

	// Dir has a directory for each type of cloud. AgentBinary is handed to the
	// environ.
	Dir         string
	AgentBinary func(launch.Platform) (string, error)

	// Around, if set, is given each call to the cloud to make. It can hold the call
	// back, or measure it. The error's text has no secrets.
	Around func(ctx context.Context, call Call, proceed func() error) error

	// Logger takes a line for each instance, and for each failure.
	Logger loggo.Logger
}

// Operation is a kind of call to a cloud: "start", "destroy", "list", "zones" or "revive".
// Later releases may add more.
type Operation string

// Call describes a call to a cloud.
type Call struct {
	// Operation says which method of the broker is called.
	Operation Operation

	// Machine is set for a start.
	Machine machine.ID
}

// Validate reports what is missing from the config.
func (c Config) Validate() error {
	switch {
	case c.Agent == nil:
		return errors.NotValidf("nil Agent")
	case c.Backend == nil:
		return errors.NotValidf("nil Backend")
	case len(c.Providers) == 0:
		return errors.NotValidf("empty Providers")
	}
	return nil
}

// Provisioner is the worker that provisions for one owner.
type Provisioner struct {
	catacomb catacomb.Catacomb
	config   Config
	role     role
	gauges   gauges
}

// A role is all that differs between the two kinds of provisioner.
type role struct {
	owner    machine.Owner
	provider func(provision.Settings) (environs.Provider, error)
	workers  func(config.Config) int
}

// NewEnvironProvisioner returns the provisioner for the machines on a model's
// cloud. It runs in a controller agent.
func NewEnvironProvisioner(c Config) (*Provisioner, error) {
	if err := c.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	if _, ok := c.Agent.(names.ControllerAgentTag); !ok {
		return nil, errors.NotValidf("environ provisioner in agent %s, which is no controller,", c.Agent)
	}
	return start(c, role{
		owner:    machine.CloudOwner,
		provider: func(s provision.Settings) (environs.Provider, error) { return c.Providers.Cloud(s.Cloud.Type) },
		workers:  func(c config.Config) int { return c.Workers },
	})
}

// NewContainerProvisioner returns the provisioner for a machine's containers of
// one type. It runs in that machine's agent.
func NewContainerProvisioner(c Config, kind machine.ContainerType) (*Provisioner, error) {
	if err := c.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	host, ok := c.Agent.(names.MachineTag)
	if !ok {
		return nil, errors.NotValidf("container provisioner in agent %s, which is no machine,", c.Agent)
	}
	return start(c, role{
		owner:    machine.ContainerOwner(machine.ID(host.Id()), kind),
		provider: func(provision.Settings) (environs.Provider, error) { return c.Providers.Container(kind) },
		workers:  func(c config.Config) int { return c.ContainerWorkers },
	})
}

func start(c Config, r role) (*Provisioner, error) {
	p := &Provisioner{config: c, role: r}
	return p, loop.Start(&p.catacomb, p.loop)
}

// Kill asks the provisioner to stop. Calls in flight are cancelled, and the next
// provisioner finds out what became of them.
func (p *Provisioner) Kill() { p.catacomb.Kill(nil) }

// Wait returns once the provisioner has stopped.
func (p *Provisioner) Wait() error { return p.catacomb.Wait() }

// Describe returns the depths of the task's queues.
func (p *Provisioner) Describe() report.Worker { return p.gauges.describe() }

func (p *Provisioner) loop(ctx context.Context) error {
	var running *task
	return loop.Follow(&p.catacomb, p.config.Backend.WatchSettings(), func([]struct{}) (err error) {
		running, err = p.follow(ctx, running)
		return err
	})
}

// follow hands the settings to the environ and the task, which it starts the
// first time.
func (p *Provisioner) follow(ctx context.Context, running *task) (*task, error) {
	s, err := p.config.Backend.Settings(ctx)
	if err != nil {
		return nil, errors.Annotate(err, "cannot read the model's settings")
	}
	if s.Model.Life == machine.Dead {
		return running, nil
	}
	environConfig := environs.Config{Settings: s.Cloud.Settings, Secrets: s.Secrets, PlainKeys: s.PlainKeys, Model: s.Model.Config}
	taskSettings := settings{
		Settings: s,
		workers:  p.role.workers(s.Model.Config),
		retry:    NewRetryStrategy(s.Model.Config.RetryDelay, s.Model.Config.RetryCount),
	}
	if running != nil {
		if err := running.environ.SetConfig(environConfig); err != nil {
			return nil, errors.Annotate(err, "cannot configure the cloud")
		}
		running.configure(taskSettings)
		return running, nil
	}

	provider, err := p.role.provider(s)
	if err != nil {
		return nil, errors.Trace(err)
	}
	environ, err := provider.Open(environs.OpenParams{
		Config: environConfig, Owner: provision.OwnerTags(s.ControllerUUID, s.Model.UUID, p.role.owner),
		Dir: provider.Describe().Dir(p.config.Dir), AgentBinary: p.config.AgentBinary, Logger: p.config.Logger,
	})
	if err != nil {
		return nil, errors.Annotate(err, "cannot open the cloud")
	}
	if running, err = startTask(p.config, p.role.owner, environ, taskSettings, &p.gauges); err != nil {
		return nil, errors.Trace(err)
	}
	return running, p.catacomb.Add(running)
}
