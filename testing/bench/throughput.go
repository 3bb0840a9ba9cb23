package main

import (
	"context"
	"fmt"
	"time"

	"github.com/croftworks/croft/state"
)

// startLatency is how long each start takes on the cloud of a throughput benchmark.
const startLatency = 200 * time.Millisecond

// A throughput benchmark starts many machines, and compares that with the ideal, in which every
// worker is in a call to the cloud all the time.
type throughput struct {
	machines int
	workers  int

	// failOneIn is 0 if no start fails.
	failOneIn int
}

func (b throughput) onSQLite(ctx context.Context) (comparison, error) {
	return b.measure(ctx, "")
}

func (b throughput) measure(ctx context.Context, database state.PostgresURL) (comparison, error) {
	c, err := startSimulatedController(ctx, controllerOptions{database: database})
	if err != nil {
		return comparison{}, err
	}
	defer c.close()
	err = c.addModel(ctx, b.workers, fmt.Sprint("latency=", startLatency), fmt.Sprint("fail-one-in=", b.failOneIn))
	if err != nil {
		return comparison{}, err
	}

	measured, err := timeOf(func() error {
		_, err := c.addMachines(ctx, b.machines)
		return err
	})
	if err != nil {
		return comparison{}, err
	}
	if err := c.checkAllRunning(ctx); err != nil {
		return comparison{}, err
	}

	calls := 0
	err = readJournal(c.journalPath(), func(call cloudCall) {
		if call.kind == startCall || call.kind == failedStartCall {
			calls++
		}
	})
	ideal := time.Duration(calls) * startLatency / time.Duration(b.workers)
	return comparison{measured: measured, baseline: ideal}, err
}
