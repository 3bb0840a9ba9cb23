package main

import (
	"context"
	"time"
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
	bare, err := openBareStarts(ctx, p.small.path("bare-starts.db"))
	if err != nil {
		return nil, err
	}
	defer bare.close()

	var starting, removing, committing []time.Duration
	for range rounds {
		took, err := bare.start(ctx, batch)
		if err != nil {
			return nil, err
		}
		committing = append(committing, took)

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
		leastRatioRow("scale: the same, beside plain SQL", 0.6, perSecond(starting), perSecond(committing), "a bare loop of the commits"),
		goalRow("scale: machines removed a second", perSecond(removing), number(5000)),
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
