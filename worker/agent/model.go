package agent

import (
	"context"
	"slices"

	"github.com/juju/names/v5"
	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/dependency"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/stackcloud"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/worker/agentmonitor"
	"github.com/croftworks/croft/worker/internal/engine"
	"github.com/croftworks/croft/worker/internal/loop"
	"github.com/croftworks/croft/worker/logging"
	"github.com/croftworks/croft/worker/models"
	"github.com/croftworks/croft/worker/pool"
	"github.com/croftworks/croft/worker/provisioner"
)

func (c *Controller) newModelManager(t *tenure) (*models.Manager, error) {
	return models.NewManager(models.Config{
		Backend: c.state, Self: c.self.Name, Removed: c.modelRemoved,
		NewModel: func(h inventory.HeldModel) (worker.Worker, error) { return c.newModel(t, h) },
	})
}

// newModel starts a model's workers. They have loggers of their own, which follow
// that model's logging-config.
func (c *Controller) newModel(t *tenure, h inventory.HeldModel) (worker.Worker, error) {
	backend, agents, logs := c.state.Held(h), t.agents.Model(h.UUID), c.config.LogFormat.newLogs(c.config.Log, "model "+h.Name)
	// Before any worker runs, so that no start is missed.
	_, timed, err := backend.Starts(c.running, 0, 1)
	if err != nil {
		return nil, err
	}
	e, err := engine.Start(logs.GetLogger("croft.engine"), dependency.Manifolds{
		"environ-provisioner": engine.Alone(func() (*provisioner.Provisioner, error) {
			return provisioner.NewEnvironProvisioner(provisioner.Config{
				Agent: names.NewControllerAgentTag("0"), Backend: backend.Provisioner(machine.CloudOwner),
				Providers: withStacks(c.config.Providers, func(model.UUID) *state.Model { return backend }), Dir: c.config.InstancesDir, AgentBinary: c.binaries.Path,
				Logger: logs.GetLogger("croft.provisioner"),
				Around: func(ctx context.Context, call provisioner.Call, proceed func() error) error {
					// A controller that wakes from a freeze does not act on what it committed before.
					if !t.valid() {
						<-ctx.Done()
						return provision.ErrLeaseLost
					}
					return c.telemetry.Call(ctx, h.Model, call, proceed)
				},
			})
		}),
		"machine-keeper": engine.Alone(func() (*agentmonitor.Monitor, error) {
			return agentmonitor.New(agentmonitor.Config{Backend: backend, Presence: agents})
		}),
		"pool-keeper": engine.Alone(func() (*pool.Reconciler, error) {
			return pool.NewReconciler(pool.Config{Backend: backend, Presence: agents})
		}),
		"logging": engine.Alone(func() (*logging.Follower, error) { return logging.New(logging.Config{Backend: backend, Logs: logs}) }),
		"start-timer": engine.Alone(func() (*loop.Follower, error) {
			return loop.NewFollower(backend.WatchStarts(), func(ctx context.Context, _ []struct{}) error {
				starts, next, err := backend.Starts(ctx, timed, state.MaxStarts)
				for _, start := range starts {
					c.telemetry.Started(h.Model, start)
					timed = next
				}
				return err
			})
		}),
	})
	if err != nil {
		return nil, err
	}
	return e, nil
}

// modelRemoved leaves a trace of what a model left behind, for a user who did not
// wait for its removal.
func (c *Controller) modelRemoved(ctx context.Context, info inventory.Model) {
	c.telemetry.Forget(info)
	c.tenure.Load().agents.Forget(info.UUID)
	logger := c.logs.GetLogger("croft.agent")
	logger.Infof("model %q is removed", info.Name)
	ledger, err := c.state.Model(info.UUID).Ledger(ctx)
	if err != nil {
		logger.Warningf("cannot read what model %q left behind: %v", info.Name, err)
	}
	for _, loose := range ledger {
		logger.Warningf("model %q left %s instance %s on cloud %q", info.Name, loose.Kind, loose.Instance, info.Cloud)
	}
}

// A stackProvider is a type of cloud whose instances are stacks.
type stackProvider interface {
	WithStacks(func(model.UUID) stackcloud.Instances) environs.Provider
}

// withStacks hands the controller's stacks to the providers that ask for them.
func withStacks(providers environs.Providers, backend func(model.UUID) *state.Model) environs.Providers {
	bound := slices.Clone(providers)
	for i, provider := range bound {
		if p, ok := provider.(stackProvider); ok {
			bound[i] = p.WithStacks(func(uuid model.UUID) stackcloud.Instances { return backend(uuid).InstanceStacks() })
		}
	}
	return bound
}
