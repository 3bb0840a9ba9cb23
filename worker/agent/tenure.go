package agent

import (
	"context"

	"github.com/juju/errors"
	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/dependency"

	"github.com/croftworks/croft/api/pki"
	"github.com/croftworks/croft/api/server"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/internal/backoff"
	"github.com/croftworks/croft/internal/presence"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/worker/internal/engine"
	"github.com/croftworks/croft/worker/internal/loop"
	"github.com/croftworks/croft/worker/jobreaper"
	"github.com/croftworks/croft/worker/lease"
	"github.com/croftworks/croft/worker/presencepublisher"
)

// A tenure is the worker that holds the controller's lease, with all that is good only for
// that long. Every other worker depends on it. So a controller that has lost its database
// closes its API, which sends agents to the others, and comes back as if it had restarted.
type tenure struct {
	worker.Worker
	valid func() bool

	term      *state.Term
	agents    *presence.Tracker
	executors *presence.Executors
}

const leaseWorker = "lease"

func (c *Controller) manifolds() dependency.Manifolds {
	all := dependency.Manifolds{
		leaseWorker:     {Start: c.startTenure, Filter: c.tenureEnded},
		"uptime":        engine.Alone(func() (*loop.Follower, error) { return loop.NewRunner(c.state.Clock().Run), nil }),
		"api-server":    engine.Using(leaseWorker, c.newServer),
		"model-manager": engine.Using(leaseWorker, c.newModelManager),
		"binaries":      engine.Using(leaseWorker, c.followBinaries),
		"job-keeper": engine.Using(leaseWorker, func(t *tenure) (*jobreaper.Reaper, error) {
			return jobreaper.New(jobreaper.Config{Backend: t.term, Executors: t.executors, Clock: c.state.Clock()})
		}),
	}
	if c.state.Shared() {
		all["peers"] = engine.Using(leaseWorker, func(*tenure) (*loop.Follower, error) {
			return loop.NewFollower(c.state.WatchPeers(), func(ctx context.Context, _ []struct{}) error { return c.findPeers(ctx) })
		})
		all["herald"] = engine.Using(leaseWorker, func(t *tenure) (*presencepublisher.Publisher, error) {
			return presencepublisher.New(presencepublisher.Config{Backend: t.term, Agents: t.agents, Executors: t.executors})
		})
	}
	return all
}

// startTenure waits for the database, however long that takes.
func (c *Controller) startTenure(dependency.Context) (worker.Worker, error) {
	logger := c.logs.GetLogger("croft.lease")
	term := c.firstTerm.Swap(nil)
	for pause, reported := backoff.Retry(), ""; term == nil; {
		var err error
		switch term, err = c.state.BeginTerm(c.running); {
		case err == nil:
			logger.Infof("has a new lease, and serves again")
		case engine.Fatal(err) || !pause.Wait(c.running):
			return nil, err
		case err.Error() != reported:
			reported = err.Error()
			logger.Warningf("cannot take a lease, and will keep trying: %v", err)
		}
	}
	t := &tenure{term: term, agents: presence.NewTracker(c.state.Clock()), executors: &presence.Executors{}}
	defer c.tenure.Store(t)
	if !c.state.Shared() {
		// The directory's lock is the lease.
		t.Worker, t.valid = loop.NewIdle(), func() bool { return true }
		return t, nil
	}
	t.agents.Lag = lease.Stall
	keeper, err := lease.New(lease.Config{Backend: term, Logger: logger})
	t.Worker, t.valid = keeper, keeper.Valid
	return t, err
}

func (c *Controller) tenureEnded(err error) error {
	if !errors.Is(err, provision.ErrLeaseLost) {
		return err
	}
	c.logs.GetLogger("croft.lease").Warningf("stops serving: %v", err)
	return dependency.ErrBounce
}

// ready says why the controller cannot serve, if it cannot.
func (c *Controller) ready(ctx context.Context) error {
	if t := c.tenure.Load(); t == nil || !t.valid() {
		return provision.ErrLeaseLost
	}
	return c.state.Ping(ctx)
}

// resign lets the other controllers take over without waiting for the lease to lapse.
func (c *Controller) resign() {
	if t := c.tenure.Load(); t != nil && t.valid() && c.state.Shared() {
		ctx, cancel := context.WithTimeout(context.Background(), stopPatience)
		defer cancel()
		_ = t.term.Resign(ctx) // it lapses all the same
	}
}

func (c *Controller) findPeers(ctx context.Context) error {
	peers, err := c.state.Peers(ctx)
	if err != nil {
		return err
	}
	var addresses [][]string
	for _, p := range peers {
		if len(p.Addresses) > 0 {
			addresses = append(addresses, p.Addresses)
		}
	}
	c.reach.Store(new(peer.NewDiscovery(launch.Controller{CACert: c.ca.CertPEM()}, addresses)))
	return nil
}

// followBinaries stores the agents that were added through another controller, or that a backup had.
func (c *Controller) followBinaries(*tenure) (*loop.Follower, error) {
	added, err := c.state.WatchBinaries(c.running)
	if err != nil {
		return nil, err
	}
	return loop.NewFollower(added, func(ctx context.Context, sums []string) error {
		for _, sum := range sums {
			if _, err := c.binaries.Find(sum); err == nil {
				continue
			}
			content, err := c.state.Binary(ctx, sum)
			if content != nil {
				_, err = c.binaries.Add(content)
			}
			if errors.Is(err, errors.NotValid) {
				c.logs.GetLogger("croft.agent").Warningf("cannot hand out the agent %s: %v", sum, err)
			} else if err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *Controller) newServer(t *tenure) (*server.Server, error) {
	listener := c.listener.Swap(nil)
	if listener == nil {
		again, err := listen(c.running, new(c.network.Listen), "--listen")
		listener = &again
		if err != nil {
			return nil, err
		}
	}
	return server.New(server.Config{
		Listener: *listener, TLS: c.ca.ServerConfig(c.self.Name, c.self.Addresses), Public: c.public, State: c.state, Presence: t.agents, Executors: t.executors,
		Providers: withStacks(c.config.Providers, c.state.Model), InstancesDir: c.config.InstancesDir, Binaries: c.binaries,
		Reach: func() peer.Discovery { return *c.reach.Load() }, CAFingerprint: pki.Fingerprint(c.ca.CertPEM()), Version: c.config.Version,
		Report: c.describe, Backup: c.backup, Monitor: c.monitor, Logger: c.logs.GetLogger("croft.api"),
		InspectTemplate: c.inspectTemplate,
	})
}
