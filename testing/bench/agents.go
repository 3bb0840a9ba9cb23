package main

import (
	"context"
	"crypto/rand"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	"github.com/juju/worker/v3"

	"github.com/croftworks/croft/api/agentclient"
	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/report"
)

// maxJoiningAgents is how many simulated agents may be between their start and their first report.
const maxJoiningAgents = 200

// simulatedAgents each have the real connection to a controller, with its heartbeats and reconnects.
// All that they do is report that they have started, and read their instructions.
type simulatedAgents struct {
	cancel  context.CancelFunc
	running sync.WaitGroup

	connections []*agentclient.Connection

	// started counts the agents that the controller has recorded as started, and markedDown the
	// times that it has marked any of them as down.
	started    atomic.Int32
	markedDown atomic.Int32
}

// startAgents has an agent join for each of some machines, and returns once all have started.
func (c *simulatedController) startAgents(ctx context.Context, ids []string) (*simulatedAgents, error) {
	identities, err := c.agentIdentities(ctx, ids)
	if err != nil {
		return nil, err
	}
	agentsCtx, cancel := context.WithCancel(ctx)
	agents := &simulatedAgents{cancel: cancel}
	if err := agents.joinAll(agentsCtx, identities); err != nil {
		agents.stop()
		return nil, err
	}
	return agents, nil
}

// agentIdentities returns what the user data of some machines would tell their agents.
func (c *simulatedController) agentIdentities(ctx context.Context, ids []string) ([]launch.Agent, error) {
	controller, err := c.client.GetController(ctx, &croftv1.GetControllerRequest{})
	if err != nil {
		return nil, err
	}
	response, err := c.client.GetStatus(ctx, &croftv1.GetStatusRequest{Model: benchModel})
	if err != nil {
		return nil, err
	}
	caCert, err := os.ReadFile(c.path("home", "controller", "ca.crt"))
	if err != nil {
		return nil, errors.Trace(err)
	}
	joinSecrets := map[machine.ID]string{}
	err = readJournal(c.journalPath(), func(call cloudCall) { joinSecrets[call.machine] = call.joinSecret })
	if err != nil {
		return nil, err
	}

	identities := make([]launch.Agent, len(ids))
	for i, id := range ids {
		identities[i] = launch.Agent{
			Controller: launch.Controller{Addresses: controller.GetAddresses(), CACert: string(caCert)},
			Model:      model.UUID(response.GetStatus().GetModel().GetUuid()),
			Machine:    machine.ID(id),
			JoinSecret: joinSecrets[machine.ID(id)],
		}
	}
	return identities, nil
}

func (a *simulatedAgents) joinAll(ctx context.Context, identities []launch.Agent) error {
	for launched, identity := range identities {
		err := poll(ctx, time.Millisecond, func() (bool, error) {
			return launched-int(a.started.Load()) < maxJoiningAgents, nil
		})
		if err != nil {
			return err
		}
		if err := a.launch(ctx, identity); err != nil {
			return err
		}
	}
	return poll(ctx, 100*time.Millisecond, func() (bool, error) {
		return int(a.started.Load()) == len(identities), nil
	})
}

// launch starts one agent, which runs until ctx ends.
func (a *simulatedAgents) launch(ctx context.Context, identity launch.Agent) error {
	conn, err := agentclient.New(agentclient.Config{
		Agent:      identity,
		Credential: rand.Text(),
		Report:     func() report.Worker { return report.Worker{} },
		Logger:     loggo.NewContext(loggo.CRITICAL).GetLogger(""),
	})
	if err != nil {
		return err
	}
	a.connections = append(a.connections, conn)
	a.running.Go(func() { followSettings(ctx, conn) })
	a.running.Go(func() {
		defer func() { _ = worker.Stop(conn) }()
		a.keepStarted(ctx, conn)
	})
	return nil
}

// followSettings reads the agent's instructions again at each change of its settings, as a real agent does.
func followSettings(ctx context.Context, conn *agentclient.Connection) {
	changes := conn.WatchSettings()
	context.AfterFunc(ctx, changes.Kill)
	for range changes.Changes() {
		_, _ = conn.Self(ctx)
	}
}

// keepStarted reports the agent as started whenever its record says otherwise.
func (a *simulatedAgents) keepStarted(ctx context.Context, conn *agentclient.Connection) {
	changes := conn.WatchSelf()
	context.AfterFunc(ctx, changes.Kill)
	countStarted := sync.OnceFunc(func() { a.started.Add(1) })

	// The connection repeats a call until it is answered, so a call fails only when ctx has ended.
	for range changes.Changes() {
		self, _ := conn.Self(ctx)
		if self.Machine.Agent.Status == machine.AgentStarted {
			countStarted()
			continue
		}
		if self.Machine.Agent.Status == machine.AgentDown {
			a.markedDown.Add(1)
		}
		_ = conn.Report(ctx, inventory.Report{Status: machine.AgentStarted})
	}
}

func (a *simulatedAgents) stop() {
	a.cancel()
	a.running.Wait()
}

const manyAgents = 10_000

// benchmarkManyAgents measures what connected agents cost a controller, and how they come back after
// it restarts.
func benchmarkManyAgents(ctx context.Context) ([]row, error) {
	c, err := startSimulatedController(ctx, controllerOptions{})
	if err != nil {
		return nil, err
	}
	defer c.close()
	if err := c.addModel(ctx, 1000); err != nil {
		return nil, err
	}
	ids, err := c.addMachines(ctx, manyAgents)
	if err != nil {
		return nil, err
	}

	// A restart sheds the memory that starting the machines has left, which would flatter the figure.
	c.stop()
	if err := c.start(ctx); err != nil {
		return nil, err
	}
	if err := c.awaitIdle(ctx); err != nil {
		return nil, err
	}
	withoutAgents := c.process().residentMemory()

	agents, err := c.startAgents(ctx, ids)
	if err != nil {
		return nil, err
	}
	defer agents.stop()
	time.Sleep(15 * time.Second)
	memoryEach := (c.process().residentMemory() - withoutAgents) / manyAgents

	untilAllBack, err := c.restartAndAwaitAgents(ctx)
	if err != nil {
		return nil, err
	}
	return []row{
		limitRow("agents: the controller's memory for each of 10,000", size(memoryEach), size(100e3)),
		limitRow("agents: from a restart until all are back", elapsed(untilAllBack), elapsed(30*time.Second)),
		limitRow("agents: those marked down", number(int(agents.markedDown.Load())), number(0)),
	}, nil
}

// restartAndAwaitAgents returns how long it takes from a restart until all agents are connected. It
// then waits until the controller would have marked a late agent as down.
func (c *simulatedController) restartAndAwaitAgents(ctx context.Context) (time.Duration, error) {
	const timeToComeBack, margin = 30 * time.Second, 6 * time.Second
	c.stop()
	began := time.Now()
	if err := c.start(ctx); err != nil {
		return 0, err
	}
	err := poll(ctx, 200*time.Millisecond, func() (bool, error) {
		gauges, err := c.gauges(ctx, "api-server")
		return gauges["agents"] == manyAgents, err
	})
	if err != nil {
		return 0, err
	}
	took := time.Since(began)
	time.Sleep(max(0, timeToComeBack-took) + margin)
	return took, nil
}
