package main

import (
	"context"
	"time"

	"github.com/juju/errors"
)

// A fleetPair is a controller with 100,000 machines, and a small one to compare it with.
type fleetPair struct {
	large *simulatedController
	small *simulatedController
}

func benchmarkLargeFleet(ctx context.Context) ([]row, error) {
	large, err := startFleet(ctx, 100_000)
	if err != nil {
		return nil, err
	}
	defer large.close()
	small, err := startFleet(ctx, 100)
	if err != nil {
		return nil, err
	}
	defer small.close()

	// The order matters: the idle time is measured between the sweep after the restart and the next.
	pair := fleetPair{large: large, small: small}
	steps := []func(context.Context) ([]row, error){
		pair.measureReaction, pair.measureTurnover, pair.measureStatus, pair.measureRestart, pair.measureIdleness,
	}
	var rows []row
	for _, step := range steps {
		measured, err := step(ctx)
		if err != nil {
			return nil, err
		}
		rows = append(rows, measured...)
	}
	return rows, large.checkAllRunning(ctx)
}

func startFleet(ctx context.Context, machines int) (*simulatedController, error) {
	c, err := startSimulatedController(ctx, controllerOptions{})
	if err != nil {
		return nil, err
	}
	if err := c.addModel(ctx, 1000); err != nil {
		c.close()
		return nil, err
	}
	if err := c.growTo(ctx, machines); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

// growTo adds machines until there are so many, and has a sweep see them.
func (c *simulatedController) growTo(ctx context.Context, machines int) error {
	if _, err := c.addMachines(ctx, machines-c.machines); err != nil {
		return err
	}
	if err := c.croft(ctx, "harvest"); err != nil {
		return err
	}
	return c.awaitIdle(ctx)
}

// measureTurnover adds and removes batches of machines, on a cloud that takes no time.
func (p fleetPair) measureTurnover(ctx context.Context) ([]row, error) {
	const rounds, batch = 3, 10_000
	var starting, removing []time.Duration
	for range rounds {
		began := time.Now()
		ids, err := p.large.addMachines(ctx, batch)
		if err != nil {
			return nil, err
		}
		starting = append(starting, time.Since(began))

		began = time.Now()
		if err := p.large.removeMachines(ctx, ids); err != nil {
			return nil, err
		}
		removing = append(removing, time.Since(began))
	}

	perSecond := func(samples []time.Duration) quantity { return number(int(batch / median(samples).Seconds())) }
	return []row{
		goalRow("scale: machines started a second, on a cloud that takes no time", perSecond(starting), number(5000)),
		goalRow("scale: machines removed a second", perSecond(removing), number(5000)),
	}, nil
}

// measureRestart restarts the large controller. It adds a machine as soon as the provisioner has begun
// to load the others, which is the worst time.
func (p fleetPair) measureRestart(ctx context.Context) ([]row, error) {
	c := p.large
	c.stop()
	began := time.Now()
	if err := c.start(ctx); err != nil {
		return nil, err
	}
	untilServing := time.Since(began)

	err := poll(ctx, 5*time.Millisecond, func() (bool, error) {
		gauges, err := c.provisionerGauges(ctx)
		return gauges["machines"] > 0, err
	})
	if err != nil {
		return nil, err
	}
	if _, err := c.addMachines(ctx, 1); err != nil {
		return nil, err
	}
	time.Sleep(10 * time.Second) // The first sweep is over by then.

	var untilStart time.Duration
	lists := 0
	err = readJournal(c.journalPath(), func(call cloudCall) {
		if !call.at.After(began) {
			return
		}
		if call.kind == startCall {
			untilStart = call.at.Sub(began)
		}
		if call.kind == listCall {
			lists++
		}
	})
	if err != nil {
		return nil, err
	}
	if lists == 0 {
		return nil, errors.New("no sweep followed the restart")
	}
	return []row{
		limitRow("scale: from a restart until it serves", elapsed(untilServing), elapsed(time.Second/2)),
		limitRow("scale: until it starts a new machine", elapsed(untilStart), elapsed(2*time.Second)),
		limitRow("scale: its peak memory, through the first sweep", size(c.process().peakResidentMemory()), size(250e6)),
		limitRow("scale: its list calls", number(lists), number(1)),
	}, nil
}

// measureIdleness watches the large controller while it has nothing to do.
func (p fleetPair) measureIdleness(context.Context) ([]row, error) {
	const duration = 30 * time.Second
	writeBefore, err := p.large.lastDatabaseWrite()
	if err != nil {
		return nil, err
	}
	cpuBefore := p.large.process().cpuTime()

	time.Sleep(duration)

	cpu := p.large.process().cpuTime() - cpuBefore
	writeAfter, err := p.large.lastDatabaseWrite()
	if err != nil {
		return nil, err
	}
	filesWritten := 0
	if !writeAfter.Equal(writeBefore) {
		filesWritten = 1
	}
	return []row{
		ratioRow("scale: CPU while idle between sweeps", 0.01, elapsed(cpu), elapsed(duration), "of one core"),
		limitRow("scale: database files written meanwhile", number(filesWritten), number(0)),
	}, nil
}
