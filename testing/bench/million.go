package main

import (
	"context"
	"fmt"
)

const (
	million = 1_000_000

	// mostBytesPerMachine is the goal for a controller's peak memory, over its machines.
	mostBytesPerMachine = 1200
)

// benchmarkMillion grows one fleet to a tenth of a million machines and then to a million, and
// restarts its controller at both sizes.
func benchmarkMillion(ctx context.Context) ([]row, error) {
	small, err := startFleet(ctx, 100)
	if err != nil {
		return nil, err
	}
	defer small.close()
	large, err := startFleet(ctx, 100)
	if err != nil {
		return nil, err
	}
	defer large.close()

	// Only the sweeps that are asked for, or that follow a restart, are to take the benchmark's time.
	if err := large.croft(ctx, "model", "config", "sweep-interval=1h"); err != nil {
		return nil, err
	}

	if err := large.growTo(ctx, million/10); err != nil {
		return nil, err
	}
	atTenth, err := large.restart(ctx)
	if err != nil {
		return nil, err
	}

	if err := large.growByRestart(ctx, million); err != nil {
		return nil, err
	}
	atMillion, err := large.restart(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := large.awaitFirstSweep(ctx, atMillion); err != nil {
		return nil, err
	}
	perMachine := large.process().peakResidentMemory() / large.machines

	reactions, err := fleetPair{large: large, small: small}.sampleReactions(ctx)
	if err != nil {
		return nil, err
	}
	return []row{
		ratioRow("million: from a restart until it starts a new machine", 5,
			elapsed(atMillion.untilStart), elapsed(atTenth.untilStart), "with 100,000 present"),
		limitRow("million: its peak memory for each machine, through the first sweep",
			exactSize(perMachine), exactSize(mostBytesPerMachine)),
		ratioRow("million: from AddMachines returning to StartInstance, median", 1.2,
			elapsed(median(reactions.large)), elapsed(median(reactions.small)), "with 100 present"),
	}, nil
}

// growByRestart is like growTo, but has a restart bring the sweep. "croft harvest" might not wait as
// long as it takes to store what a sweep has seen of so many new instances.
func (c *simulatedController) growByRestart(ctx context.Context, machines int) error {
	if _, err := c.addMachines(ctx, machines-c.machines); err != nil {
		return err
	}
	r, err := c.restart(ctx)
	if err != nil {
		return err
	}
	if _, err := c.awaitFirstSweep(ctx, r); err != nil {
		return err
	}
	return c.awaitIdle(ctx)
}

func exactSize(bytes int) quantity {
	return quantity{value: float64(bytes), text: fmt.Sprintf("%d bytes", bytes)}
}
