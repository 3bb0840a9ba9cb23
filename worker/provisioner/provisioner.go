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
	// WatchSettings sends an event at once, and then whenever what Settings returns may have
	// changed.
	WatchSettings() watcher.Notify
	Settings(ctx context.Context) (provision.Settings, error)

	// WatchMachines sends the ids of all the owner's machines at once, and then the ids of those
	// that change.
	WatchMachines(ctx context.Context) (watcher.Watcher[machine.ID], error)

	// Machines returns the records of those ids that still exist.
	Machines(ctx context.Context, ids []machine.ID) ([]inventory.Machine, error)

	// Commit judges changes in order, in one transaction, and returns a result for each.
	Commit(ctx context.Context, changes []provision.Change) ([]provision.Result, error)
}

// Config is what a provisioner needs.
type Config struct {
	// Agent is the agent that the provisioner runs in.
	Agent names.Tag

	// Backend has the provisioner's machines.
	Backend Backend

	// Providers must include the type of the machines' cloud, or of the containers.
	Providers environs.Providers

	// Dir holds a directory for each type of cloud, in which an environ may keep files.
	Dir string

	// AgentBinary returns the path of the agent's program for a platform. It is handed to the
	// environ.
	AgentBinary func(launch.Platform) (string, error)

	// Around, if set, wraps each call to the cloud, and makes the call by calling proceed. It can
	// hold the call back, or measure it. The text of proceed's error has no secrets.
	Around func(ctx context.Context, call Call, proceed func() error) error

	// Logger takes a line for each instance, and for each failure.
	Logger loggo.Logger
}

// Operation is a kind of call to a cloud: "start", "destroy", "list", "zones", "revive" or "halt".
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

	// task is nil until the first settings have been read. Only the provisioner's loop uses it.
	task *task
}

// A role is all that differs between an environ provisioner and a container provisioner.
type role struct {
	owner machine.Owner

	// provider picks the provider that makes the owner's instances.
	provider func(provision.Settings) (environs.Provider, error)

	// workers picks the key of the model's config that says how many starts may be in flight.
	workers func(config.Config) int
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
	return startProvisioner(c, role{
		owner: machine.CloudOwner,
		provider: func(settings provision.Settings) (environs.Provider, error) {
			return c.Providers.Cloud(settings.Cloud.Type)
		},
		workers: func(modelConfig config.Config) int { return modelConfig.Workers },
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
	return startProvisioner(c, role{
		owner: machine.ContainerOwner(machine.ID(host.Id()), kind),
		provider: func(provision.Settings) (environs.Provider, error) {
			return c.Providers.Container(kind)
		},
		workers: func(modelConfig config.Config) int { return modelConfig.ContainerWorkers },
	})
}

func startProvisioner(c Config, r role) (*Provisioner, error) {
	p := &Provisioner{config: c, role: r}
	if err := loop.Start(&p.catacomb, p.loop); err != nil {
		return nil, errors.Trace(err)
	}
	return p, nil
}

// Kill asks the provisioner to stop. Calls in flight are cancelled, and the next
// provisioner finds out what became of them.
func (p *Provisioner) Kill() { p.catacomb.Kill(nil) }

// Wait returns once the provisioner has stopped.
func (p *Provisioner) Wait() error { return p.catacomb.Wait() }

// Describe returns the depths of the task's queues.
func (p *Provisioner) Describe() report.Worker { return p.gauges.describe() }

func (p *Provisioner) loop(ctx context.Context) error {
	return loop.Follow(&p.catacomb, p.config.Backend.WatchSettings(), func([]struct{}) error {
		return p.applySettings(ctx)
	})
}

// applySettings reads the settings, and hands them to the environ and the task. The first time, it
// opens the environ and starts the task.
func (p *Provisioner) applySettings(ctx context.Context) error {
	read, err := p.config.Backend.Settings(ctx)
	if err != nil {
		return errors.Annotate(err, "cannot read the model's settings")
	}
	if read.Model.Life == machine.Dead {
		return nil
	}
	modelConfig := read.Model.Config
	settings := taskSettings{
		Settings: read,
		workers:  p.role.workers(modelConfig),
		retry:    NewRetryStrategy(modelConfig.RetryDelay, modelConfig.RetryCount),
	}

	if p.task == nil {
		return p.startTask(settings)
	}
	if err := p.task.environ.SetConfig(settings.environConfig()); err != nil {
		return errors.Annotate(err, "cannot configure the cloud")
	}
	p.task.configure(settings)
	return nil
}

// startTask opens the environ, and starts the task on it.
func (p *Provisioner) startTask(settings taskSettings) error {
	provider, err := p.role.provider(settings.Settings)
	if err != nil {
		return errors.Trace(err)
	}
	environ, err := provider.Open(environs.OpenParams{
		Config:      settings.environConfig(),
		Owner:       settings.ownerTags(p.role.owner),
		Dir:         provider.Describe().Dir(p.config.Dir),
		AgentBinary: p.config.AgentBinary,
		Logger:      p.config.Logger,
	})
	if err != nil {
		return errors.Annotate(err, "cannot open the cloud")
	}

	p.task = newTask(p.config, p.role.owner, environ, settings, &p.gauges)
	if err := loop.Start(&p.task.catacomb, p.task.loop); err != nil {
		return errors.Trace(err)
	}
	return p.catacomb.Add(p.task)
}
