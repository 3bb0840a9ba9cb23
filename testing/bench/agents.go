package main

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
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

// A crowd is agents that each have the real connection, and only read and report their status.
type crowd struct {
	running         sync.WaitGroup
	started, downed atomic.Int32
}

func (c *crowd) play(ctx context.Context, agent launch.Agent) error {
	conn, err := agentclient.New(agentclient.Config{
		Agent: agent, Credential: rand.Text(), Report: func() report.Worker { return report.Worker{} }, Logger: loggo.NewContext(loggo.CRITICAL).GetLogger(""),
	})
	if err != nil {
		return err
	}
	changes := conn.WatchSelf()
	context.AfterFunc(ctx, changes.Kill)
	c.running.Go(func() {
		defer func() { _ = worker.Stop(conn) }()
		started := sync.OnceFunc(func() { c.started.Add(1) })
		for range changes.Changes() {
			switch self, _ := conn.Self(ctx); self.Machine.Agent.Status {
			case machine.AgentStarted:
				started()
			case machine.AgentDown:
				c.downed.Add(1)
				fallthrough
			default:
				_ = conn.Report(ctx, inventory.Report{Status: machine.AgentStarted}) // it fails only when ctx ends
			}
		}
	})
	return nil
}

// gather has an agent join for each of the machines, and stay until leave is called.
func (r *rig) gather(ctx context.Context, c *crowd, ids []string) (leave func(), err error) {
	playing, cancel := context.WithCancel(ctx)
	leave = func() { cancel(); c.running.Wait() }
	secrets := map[string]string{}
	controller, err := r.GetController(ctx, &croftv1.GetControllerRequest{})
	if err != nil {
		return leave, errors.Trace(err)
	}
	status, err := r.GetStatus(ctx, &croftv1.GetStatusRequest{Model: rigModel})
	if err != nil {
		return leave, errors.Trace(err)
	}
	ca, err := os.ReadFile(filepath.Join(r.dir, "home", "controller", "ca.crt"))
	if err != nil {
		return leave, errors.Trace(err)
	}
	if err := readJournal(r.journal(), func(e journalEntry) { secrets[string(e.machine)] = e.joinSecret }); err != nil {
		return leave, err
	}
	for i, id := range ids {
		if err := await(ctx, time.Millisecond, func() (bool, error) { return i-int(c.started.Load()) < 200, nil }); err != nil {
			return leave, err
		}
		agent := launch.Agent{
			Controller: launch.Controller{Addresses: controller.GetAddresses(), CACert: string(ca)},
			Model:      model.UUID(status.GetStatus().GetModel().GetUuid()), Machine: machine.ID(id), JoinSecret: secrets[id],
		}
		if err := c.play(playing, agent); err != nil {
			return leave, err
		}
	}
	return leave, await(ctx, 100*time.Millisecond, func() (bool, error) { return int(c.started.Load()) == len(ids), nil })
}

func manyAgents(ctx context.Context) ([]row, error) {
	const agents = 10_000
	r, err := newRig(ctx, "")
	if err != nil {
		return nil, err
	}
	defer r.close()
	if err := r.addModel(ctx, 1000); err != nil {
		return nil, err
	}
	ids, err := r.add(ctx, agents)
	if err != nil {
		return nil, err
	}
	// A restart sheds what starting the machines has left, which would flatter the figure.
	r.stop()
	if err := r.start(ctx); err != nil {
		return nil, err
	}
	if err := r.settle(ctx); err != nil {
		return nil, err
	}
	alone := r.process().resident()
	var c crowd
	leave, err := r.gather(ctx, &c, ids)
	defer leave()
	if err != nil {
		return nil, err
	}
	time.Sleep(15 * time.Second)
	each := (r.process().resident() - alone) / agents

	r.stop()
	began := time.Now()
	if err := r.start(ctx); err != nil {
		return nil, err
	}
	err = await(ctx, 200*time.Millisecond, func() (bool, error) {
		g, err := r.gauges(ctx, "api-server")
		return g["agents"] == agents, err
	})
	back := time.Since(began)
	time.Sleep(time.Until(began.Add(max(back, 30*time.Second) + 6*time.Second))) // past the time that agents have to come back
	return []row{
		within(size(100e3), "agents: the controller's memory for each of 10,000", size(each)),
		within(elapsed(30*time.Second), "agents: from a restart until all are back", elapsed(back)),
		within(number(0), "agents: those marked down", number(int(c.downed.Load()))),
	}, err
}
