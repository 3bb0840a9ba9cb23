package agent

import (
	"context"
	"slices"

	"github.com/juju/names/v5"
	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/dependency"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/worker/internal/engine"
	"github.com/croftworks/croft/worker/keeper"
	"github.com/croftworks/croft/worker/logging"
	"github.com/croftworks/croft/worker/models"
	"github.com/croftworks/croft/worker/pool"
	"github.com/croftworks/croft/worker/provisioner"
)

func (c *Controller) newModelManager() (*models.Manager, error) {
	return models.NewManager(models.Config{Backend: c.state, NewModel: c.newModel, Removed: c.logRemains})
}

// newModel starts a model's workers. They have loggers of their own, which follow
// that model's logging-config.
func (c *Controller) newModel(info model.Model) (worker.Worker, error) {
	backend, logs := c.state.Model(info.UUID), newLogs(c.config.Log, "model "+info.Name)
	e, err := engine.Start(logs.GetLogger("croft.engine"), dependency.Manifolds{
		"environ-provisioner": engine.Alone(func() (*provisioner.Provisioner, error) {
			return provisioner.NewEnvironProvisioner(provisioner.Config{
				Agent: names.NewControllerAgentTag("0"), Backend: backend.Provisioner(machine.CloudOwner),
				Providers: c.config.Providers, Dir: c.config.InstancesDir, AgentBinary: c.binaries.Path,
				Logger: logs.GetLogger("croft.provisioner"),
			})
		}),
		"machine-keeper": engine.Alone(func() (*keeper.Keeper, error) {
			return keeper.New(keeper.Config{Backend: backend, Presence: c.presence.Model(info.UUID)})
		}),
		"pool-keeper": engine.Alone(func() (*pool.Keeper, error) {
			return pool.NewKeeper(pool.Config{Backend: backend, Presence: c.presence.Model(info.UUID)})
		}),
		"logging": engine.Alone(func() (*logging.Follower, error) { return logging.New(logging.Config{Backend: backend, Logs: logs}) }),
	})
	if err != nil {
		return nil, err
	}
	return e, nil
}

// logRemains leaves a trace of what a model left behind, for a user who did not
// wait for its removal.
func (c *Controller) logRemains(ctx context.Context, info model.Model) {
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
	WithStacks(func(model.UUID) stack.Instances) environs.Provider
}

// withStacks hands the controller's stacks to the providers that ask for them.
func withStacks(providers environs.Providers, st *state.State) environs.Providers {
	bound := slices.Clone(providers)
	for i, provider := range bound {
		if p, ok := provider.(stackProvider); ok {
			bound[i] = p.WithStacks(func(uuid model.UUID) stack.Instances { return st.Model(uuid).InstanceStacks() })
		}
	}
	return bound
}
