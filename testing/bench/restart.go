package main

import (
	"context"
	"time"

	"github.com/juju/errors"
)

// A restart has the times of one restart of a simulated controller.
type restart struct {
	began        time.Time
	untilServing time.Duration

	// untilStart is how long it took until the cloud was asked to start a new machine.
	untilStart time.Duration
}

// restart stops the controller and starts it again. It adds a machine as soon as the provisioner has
// begun to load the others, which is the worst time. It returns once all are loaded.
func (c *simulatedController) restart(ctx context.Context) (restart, error) {
	c.stop()
	r := restart{began: time.Now()}
	if err := c.start(ctx); err != nil {
		return restart{}, err
	}
	r.untilServing = time.Since(r.began)

	err := poll(ctx, 5*time.Millisecond, func() (bool, error) {
		gauges, err := c.provisionerGauges(ctx)
		return gauges["machines"] > 0, err
	})
	if err != nil {
		return restart{}, err
	}
	if _, err := c.addMachines(ctx, 1); err != nil {
		return restart{}, err
	}

	starts, err := c.callsSince(r.began, startCall)
	if err != nil {
		return restart{}, err
	}
	if len(starts) != 1 {
		return restart{}, errors.Errorf("%d starts followed the restart, and one should", len(starts))
	}
	r.untilStart = starts[0].Sub(r.began)
	return r, nil
}

// callsSince returns the times of the cloud's calls of one kind.
func (c *simulatedController) callsSince(since time.Time, kind callKind) ([]time.Time, error) {
	var times []time.Time
	err := readJournal(c.journalPath(), func(call cloudCall) {
		if call.kind == kind && call.at.After(since) {
			times = append(times, call.at)
		}
	})
	return times, err
}

// awaitFirstSweep returns how many lists have followed a restart, once its sweep is over. A sweep
// that finds no news writes nothing, so its end is known by the controller's coming to rest.
func (c *simulatedController) awaitFirstSweep(ctx context.Context, r restart) (lists int, err error) {
	const window, mostCPUAtRest = 2 * time.Second, 40 * time.Millisecond
	err = poll(ctx, time.Millisecond, func() (bool, error) {
		before := c.process().cpuTime()
		time.Sleep(window)
		return c.process().cpuTime()-before < mostCPUAtRest, nil
	})
	if err != nil {
		return 0, err
	}

	calls, err := c.callsSince(r.began, listCall)
	if err != nil {
		return 0, err
	}
	if len(calls) == 0 {
		return 0, errors.New("no sweep followed the restart")
	}
	return len(calls), nil
}

// measureRestart restarts the large controller.
func (p fleetPair) measureRestart(ctx context.Context) ([]row, error) {
	c := p.large
	r, err := c.restart(ctx)
	if err != nil {
		return nil, err
	}
	lists, err := c.awaitFirstSweep(ctx, r)
	if err != nil {
		return nil, err
	}
	return []row{
		limitRow("scale: from a restart until it serves", elapsed(r.untilServing), elapsed(time.Second/2)),
		limitRow("scale: until it starts a new machine", elapsed(r.untilStart), elapsed(2*time.Second)),
		limitRow("scale: its peak memory, through the first sweep", size(c.process().peakResidentMemory()), size(250e6)),
		limitRow("scale: its list calls", number(lists), number(1)),
	}, nil
}
