package main

import (
	"context"
	"io"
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

// measureStatus compares "croft status" for 100,000 machines with the same for 10,000.
func (p fleetPair) measureStatus(ctx context.Context) ([]row, error) {
	if err := p.small.growTo(ctx, 10_000); err != nil {
		return nil, err
	}
	var largePeak, smallPeak int
	times, err := medianOfRounds(3, func() (comparison, error) {
		large, err := p.large.runStatus(ctx)
		if err != nil {
			return comparison{}, err
		}
		small, err := p.small.runStatus(ctx)
		if err != nil {
			return comparison{}, err
		}
		largePeak = max(largePeak, large.peakMemory)
		smallPeak = max(smallPeak, small.peakMemory)
		return comparison{measured: large.took, baseline: small.took}, nil
	})
	if err != nil {
		return nil, err
	}
	return []row{
		ratioRow("scale: croft status --format json", 11, elapsed(times.measured), elapsed(times.baseline), "for 10,000"),
		ratioRow("scale: the peak memory of that command", 11, size(largePeak), size(smallPeak), "for 10,000"),
	}, nil
}

type commandCost struct {
	took       time.Duration
	peakMemory int
}

func (c *simulatedController) runStatus(ctx context.Context) (commandCost, error) {
	command := c.command(ctx, c.program, "status", "--format=json")
	output, err := command.StdoutPipe()
	if err != nil {
		return commandCost{}, errors.Trace(err)
	}
	began := time.Now()
	if err := command.Start(); err != nil {
		return commandCost{}, errors.Trace(err)
	}

	// The pipe holds the command back, so it is still there to be looked at after each megabyte.
	var cost commandCost
	for {
		_, err := io.CopyN(io.Discard, output, 1<<20)
		cost.peakMemory = max(cost.peakMemory, process(command.Process.Pid).peakResidentMemory())
		if err != nil {
			break
		}
	}
	if err := command.Wait(); err != nil {
		return commandCost{}, errors.Trace(err)
	}
	cost.took = time.Since(began)
	return cost, nil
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
