package controller

import (
	"context"
	"net"

	"github.com/juju/errors"
	"github.com/juju/worker/v3/dependency"

	"github.com/croftworks/croft/api/pki"
	"github.com/croftworks/croft/api/server"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/worker/internal/engine"
	"github.com/croftworks/croft/worker/internal/loop"
	"github.com/croftworks/croft/worker/jobreaper"
	"github.com/croftworks/croft/worker/pool"
	"github.com/croftworks/croft/worker/presencepublisher"
	"github.com/croftworks/croft/worker/stackscheduler"
)

// leaseWorkerName names the worker on which the others depend.
const leaseWorkerName = "lease"

// manifolds lists the controller's workers, by the names that reports and metrics show.
func (c *Controller) manifolds() dependency.Manifolds {
	manifolds := dependency.Manifolds{
		leaseWorkerName:   {Start: c.startLeaseWorker, Filter: c.restartIfLeaseLost},
		"uptime":          engine.Standalone(c.newUptimeClock),
		"api-server":      engine.DependingOn(leaseWorkerName, c.newAPIServer),
		"model-manager":   engine.DependingOn(leaseWorkerName, c.newModelManager),
		"binaries":        engine.DependingOn(leaseWorkerName, c.newBinariesFollower),
		"job-keeper":      engine.DependingOn(leaseWorkerName, c.newJobReaper),
		"stack-scheduler": engine.DependingOn(leaseWorkerName, c.newStackScheduler),
	}
	// Only on PostgreSQL can there be other controllers.
	if c.state.Shared() {
		manifolds["peers"] = engine.DependingOn(leaseWorkerName, c.newPeersFollower)
		manifolds["herald"] = engine.DependingOn(leaseWorkerName, c.newPresencePublisher)
	}
	return manifolds
}

// newUptimeClock starts the worker that notices the times in which the process was frozen.
func (c *Controller) newUptimeClock() (*loop.Follower, error) {
	return loop.NewRunner(c.state.Clock().Run), nil
}

func (c *Controller) newAPIServer(held *leaseWorker) (*server.Server, error) {
	listener, err := c.apiListener()
	if err != nil {
		return nil, err
	}
	return server.New(server.Config{
		Listener:         listener,
		TLS:              c.ca.ServerConfig(c.self.Name, c.self.Addresses),
		PublicCert:       c.publicCert,
		State:            c.state,
		Agents:           held.agents,
		Executors:        held.executors,
		Providers:        withStacks(c.config.Providers, c.state.Model),
		InstancesDir:     c.config.InstancesDir,
		Binaries:         c.binaries,
		InspectTemplate:  c.inspectTemplate,
		WithUnpacked:     c.withUnpacked,
		NextPoolRemovals: pool.NextRemovals,
		Discovery:        func() peer.Discovery { return *c.discovery.Load() },
		CAFingerprint:    pki.Fingerprint(c.ca.CertPEM()),
		Version:          c.config.Version,
		Report:           c.describeWorkers,
		Backup:           c.writeBackup,
		Monitoring:       c.monitoring,
		Logger:           c.logs.GetLogger("croft.api"),
	})
}

// apiListener returns a listener for a new API server. Each server closes its listener when it
// stops, so every server after the first binds the address again.
func (c *Controller) apiListener() (net.Listener, error) {
	if first := c.firstListener.Swap(nil); first != nil {
		return *first, nil
	}
	return listen(c.lifetime, c.network.Listen, "--listen")
}

func (c *Controller) newJobReaper(held *leaseWorker) (*jobreaper.Reaper, error) {
	return jobreaper.New(jobreaper.Config{
		Backend:   held.term,
		Executors: held.executors,
		Clock:     c.state.Clock(),
	})
}

func (c *Controller) newStackScheduler(*leaseWorker) (*stackscheduler.Scheduler, error) {
	return stackscheduler.New(stackscheduler.Config{Backend: c.state, Logger: c.logger()})
}

func (c *Controller) newPresencePublisher(held *leaseWorker) (*presencepublisher.Publisher, error) {
	return presencepublisher.New(presencepublisher.Config{
		Backend:   held.term,
		Agents:    held.agents,
		Executors: held.executors,
	})
}

// newPeersFollower starts the worker that keeps c.discovery up to date.
func (c *Controller) newPeersFollower(*leaseWorker) (*loop.Follower, error) {
	return loop.NewFollower(c.state.WatchPeers(), func(ctx context.Context, _ []struct{}) error {
		return c.refreshDiscovery(ctx)
	})
}

// newBinariesFollower starts the worker that copies agent binaries from the database to the local
// store. They may have been added through another controller, or have come with a backup.
func (c *Controller) newBinariesFollower(*leaseWorker) (*loop.Follower, error) {
	added, err := c.state.WatchBinaries(c.lifetime)
	if err != nil {
		return nil, err
	}
	return loop.NewFollower(added, func(ctx context.Context, checksums []string) error {
		for _, checksum := range checksums {
			if err := c.copyBinaryToStore(ctx, checksum); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *Controller) copyBinaryToStore(ctx context.Context, checksum string) error {
	if _, err := c.binaries.Find(checksum); err == nil {
		return nil
	}
	content, err := c.state.Binary(ctx, checksum)
	if err != nil {
		return err
	}
	if content == nil {
		// The database no longer has this binary.
		return nil
	}

	_, err = c.binaries.Add(content)
	if errors.Is(err, errors.NotValid) {
		// A newer controller may have added it. Restarting the worker would not help.
		c.logger().Warningf("cannot hand out the agent %s: %v", checksum, err)
		return nil
	}
	return err
}
