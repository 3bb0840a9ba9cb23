package controller

import (
	"context"
	"slices"
	"time"

	"github.com/juju/loggo"
	"github.com/juju/names/v5"
	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/dependency"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/scale"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/presence"
	"github.com/croftworks/croft/internal/stackcloud"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/worker/agentmonitor"
	"github.com/croftworks/croft/worker/internal/engine"
	"github.com/croftworks/croft/worker/internal/loop"
	"github.com/croftworks/croft/worker/logging"
	"github.com/croftworks/croft/worker/models"
	"github.com/croftworks/croft/worker/notifier"
	"github.com/croftworks/croft/worker/pool"
	"github.com/croftworks/croft/worker/provisioner"
	"github.com/croftworks/croft/worker/scaler"
)

// newModelManager starts the worker that runs an engine for each model that this controller holds.
func (c *Controller) newModelManager(lease *leaseWorker) (*models.Manager, error) {
	return models.NewManager(models.Config{
		Backend:  c.state,
		Self:     c.self.Name,
		NewModel: func(held inventory.HeldModel) (worker.Worker, error) { return c.startModel(lease, held) },
		Removed:  c.modelRemoved,
	})
}

// modelWorkers has the constructors of one model's workers, and what they share.
type modelWorkers struct {
	controller *Controller
	lease      *leaseWorker
	model      inventory.Model
	backend    *state.Model
	agents     *presence.Model

	// logs are the model's own, so that they can follow its logging-config.
	logs *loggo.Context

	// startsCursor marks the last machine start that telemetry has been told of. It is kept here
	// so that it outlasts a restart of the start timer.
	startsCursor int64
}

// startModel starts an engine with a model's workers.
func (c *Controller) startModel(lease *leaseWorker, held inventory.HeldModel) (worker.Worker, error) {
	backend := c.state.FencedModel(held)
	// The cursor is read before any worker runs, so that the start timer misses no start.
	_, startsCursor, err := backend.Starts(c.lifetime, 0, 1)
	if err != nil {
		return nil, err
	}

	workers := &modelWorkers{
		controller:   c,
		lease:        lease,
		model:        held.Model,
		backend:      backend,
		agents:       lease.agents.Model(held.UUID),
		logs:         c.config.LogFormat.NewContext(c.config.Log, "model "+held.Name),
		startsCursor: startsCursor,
	}
	modelEngine, err := engine.Start(workers.logs.GetLogger("croft.engine"), workers.manifolds())
	if err != nil {
		return nil, err
	}
	return modelEngine, nil
}

// manifolds lists a model's workers, by the names that reports and metrics show.
func (w *modelWorkers) manifolds() dependency.Manifolds {
	return dependency.Manifolds{
		"environ-provisioner": engine.Standalone(w.newProvisioner),
		"machine-keeper":      engine.Standalone(w.newAgentMonitor),
		"pool-keeper":         engine.Standalone(w.newPoolReconciler),
		"scaler":              engine.Standalone(w.newScaler),
		"notifier":            engine.Standalone(w.newNotifier),
		"load-sampler":        engine.Standalone(w.newLoadSampler),
		"logging":             engine.Standalone(w.newLoggingFollower),
		"start-timer":         engine.Standalone(w.newStartTimer),
	}
}

func (w *modelWorkers) newProvisioner() (*provisioner.Provisioner, error) {
	return provisioner.NewEnvironProvisioner(w.provisionerConfig())
}

func (w *modelWorkers) provisionerConfig() provisioner.Config {
	config := w.controller.config
	ownBackend := func(model.UUID) *state.Model { return w.backend }
	return provisioner.Config{
		Agent:       names.NewControllerAgentTag("0"),
		Backend:     w.backend.Provisioner(machine.CloudOwner),
		Providers:   withStacks(config.Providers, ownBackend),
		Dir:         config.InstancesDir,
		AgentBinary: w.controller.binaries.Path,
		Around:      w.aroundCloudCall,
		Logger:      w.logs.GetLogger("croft.provisioner"),
	}
}

// aroundCloudCall measures each of the provisioner's calls to the cloud, and allows a call only
// while the lease is held.
func (w *modelWorkers) aroundCloudCall(ctx context.Context, call provisioner.Call, proceed func() error) error {
	// A controller that wakes from a freeze must not act on what it committed before, since another
	// may hold the model by now. The call waits for the stop that follows a lost lease.
	if !w.lease.isValid() {
		<-ctx.Done()
		return provision.ErrLeaseLost
	}
	return w.controller.telemetry.MeasureCloudCall(ctx, w.model, call, proceed)
}

func (w *modelWorkers) newAgentMonitor() (*agentmonitor.Monitor, error) {
	return agentmonitor.New(agentmonitor.Config{Backend: w.backend, Presence: w.agents})
}

func (w *modelWorkers) newPoolReconciler() (*pool.Reconciler, error) {
	return pool.NewReconciler(pool.Config{Backend: w.backend, Presence: w.agents, CheckSpec: w.checkSpec})
}

// checkSpec refuses a machine that the model's cloud could never start. It does not call the cloud.
func (w *modelWorkers) checkSpec(ctx context.Context, spec machine.Spec) error {
	config := w.provisionerConfig()
	settings, err := config.Backend.Settings(ctx)
	if err != nil {
		return err
	}
	provider, err := config.Providers.Cloud(settings.Cloud.Type)
	if err != nil {
		return err
	}
	environ, err := provider.Open(environs.OpenParams{
		Config: environs.Config{
			Settings:  settings.Cloud.Settings,
			Secrets:   settings.Secrets,
			PlainKeys: settings.PlainKeys,
			Model:     settings.Model.Config,
		},
		Owner:       provision.OwnerTags(settings.ControllerUUID, settings.Model.UUID, machine.CloudOwner),
		Dir:         provider.Describe().Dir(config.Dir),
		AgentBinary: config.AgentBinary,
		Logger:      config.Logger,
	})
	if err != nil {
		return err
	}
	if checker, canCheck := environ.(environs.Checker); canCheck {
		return checker.Check(spec)
	}
	return nil
}

func (w *modelWorkers) newScaler() (*scaler.Scaler, error) {
	return scaler.New(scaler.Config{
		Backend:     w.backend,
		Forges:      &w.controller.forges,
		HoldsLease:  w.lease.isValid,
		ObserveWait: func(wait ci.Wait) { w.controller.telemetry.RecordJobWait(w.model, wait) },
		Logger:      w.logs.GetLogger("croft.scaler"),
	})
}

func (w *modelWorkers) newNotifier() (*notifier.Notifier, error) {
	return notifier.New(notifier.Config{Backend: w.backend, Presence: w.agents, Logger: w.logs.GetLogger("croft.notifier")})
}

// newLoadSampler starts the worker that stores how the load of pools changes, for the dashboard to plot.
func (w *modelWorkers) newLoadSampler() (*loop.Follower, error) {
	changes, err := w.backend.WatchPools(w.controller.lifetime)
	if err != nil {
		return nil, err
	}
	return loop.NewFollower(changes, func(ctx context.Context, pools []string) error {
		for _, name := range pools {
			if err := w.backend.SamplePool(ctx, name); err != nil {
				return err
			}
		}
		// The watcher gathers what changes meanwhile.
		select {
		case <-time.After(scale.SampleInterval):
		case <-ctx.Done():
		}
		return nil
	})
}

func (w *modelWorkers) newLoggingFollower() (*logging.Follower, error) {
	return logging.New(logging.Config{Backend: w.backend, Logs: w.logs})
}

// newStartTimer starts the worker that tells telemetry how long each machine took to start.
func (w *modelWorkers) newStartTimer() (*loop.Follower, error) {
	return loop.NewFollower(w.backend.WatchStarts(), func(ctx context.Context, _ []struct{}) error {
		starts, nextCursor, err := w.backend.Starts(ctx, w.startsCursor, state.MaxStarts)
		if err != nil {
			return err
		}
		for _, start := range starts {
			w.controller.telemetry.RecordStart(w.model, start)
		}
		w.startsCursor = nextCursor
		return nil
	})
}

// modelRemoved forgets a model that is gone. It logs the instances that the model left behind,
// for a user who did not wait for the removal.
func (c *Controller) modelRemoved(ctx context.Context, removed inventory.Model) {
	c.telemetry.ForgetModel(removed)
	c.currentLease.Load().agents.Forget(removed.UUID)

	logger := c.logger()
	logger.Infof("model %q is removed", removed.Name)
	leftBehind, err := c.state.Model(removed.UUID).Ledger(ctx)
	if err != nil {
		logger.Warningf("cannot read what model %q left behind: %v", removed.Name, err)
		return
	}
	for _, loose := range leftBehind {
		logger.Warningf("model %q left %s instance %s on cloud %q",
			removed.Name, loose.Kind, loose.Instance, removed.Cloud)
	}
}

// A stackProvider is a type of cloud whose instances are Terraform stacks in Croft's own database.
type stackProvider interface {
	WithStacks(func(model.UUID) stackcloud.Instances) environs.Provider
}

// withStacks returns the providers, with each stackProvider given access to the stacks of the
// model that findModel returns.
func withStacks(providers environs.Providers, findModel func(model.UUID) *state.Model) environs.Providers {
	stacksOf := func(uuid model.UUID) stackcloud.Instances { return findModel(uuid).InstanceStacks() }

	bound := slices.Clone(providers)
	for i, provider := range bound {
		if needsStacks, ok := provider.(stackProvider); ok {
			bound[i] = needsStacks.WithStacks(stacksOf)
		}
	}
	return bound
}
