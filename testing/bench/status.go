package main

import (
	"context"
	"time"

	"github.com/juju/errors"
)

// measureStatus compares "croft status" for 100,000 machines with the same for 10,000.
func (p fleetPair) measureStatus(ctx context.Context) ([]row, error) {
	if err := p.small.growTo(ctx, 10_000); err != nil {
		return nil, err
	}

	var rows []row
	for _, format := range []string{"json", "yaml", "table"} {
		large, small, err := p.compareStatus(ctx, format)
		if err != nil {
			return nil, err
		}
		command := "croft status --format " + format
		if format == "json" {
			rows = append(rows, ratioRow("scale: "+command, 11, elapsed(large.took), elapsed(small.took), "for 10,000"))
		}
		memory := ratioRow("scale: the peak memory of "+command, 1.5, size(large.peakMemory), size(small.peakMemory), "for 10,000")
		rows = append(rows, memory)
	}
	return rows, nil
}

type commandCost struct {
	took       time.Duration
	peakMemory int
}

// compareStatus returns the median times and the highest peaks of a few rounds.
func (p fleetPair) compareStatus(ctx context.Context, format string) (large, small commandCost, _ error) {
	times, err := medianOfRounds(3, func() (comparison, error) {
		largeRun, err := p.large.runStatus(ctx, format)
		if err != nil {
			return comparison{}, err
		}
		smallRun, err := p.small.runStatus(ctx, format)
		if err != nil {
			return comparison{}, err
		}
		large.peakMemory = max(large.peakMemory, largeRun.peakMemory)
		small.peakMemory = max(small.peakMemory, smallRun.peakMemory)
		return comparison{measured: largeRun.took, baseline: smallRun.took}, nil
	})
	if err != nil {
		return commandCost{}, commandCost{}, err
	}
	large.took = times.measured
	small.took = times.baseline
	return large, small, nil
}

func (c *simulatedController) runStatus(ctx context.Context, format string) (commandCost, error) {
	command := c.command(ctx, c.program, "status", "--format="+format)
	began := time.Now()
	if err := command.Start(); err != nil {
		return commandCost{}, errors.Trace(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()

	// The peak in a child's rusage is never below its parent's, so it is read from /proc while the
	// command runs. The kernel keeps the highest value, so only the last interval can be missed.
	ticker := time.NewTicker(2 * time.Millisecond)
	defer ticker.Stop()
	var cost commandCost
	for {
		select {
		case <-ticker.C:
			cost.peakMemory = max(cost.peakMemory, process(command.Process.Pid).peakResidentMemory())
		case err := <-ended:
			cost.took = time.Since(began)
			return cost, errors.Trace(err)
		}
	}
}
