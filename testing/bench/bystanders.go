package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/croftworks/croft/api/agentclient"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/work"
)

// These benchmarks time one thing while many agents that it does not concern are connected.

// changingFleet has a pool of some machines that stay as they are, and an empty one whose script changes.
const changingFleet = `
model: bench
pools:
  others: {count: %d}
  changing: {count: 0, run: sleep %d}
`

// startWithPool starts a controller whose pool "others" has some machines, each with an agent.
func startWithPool(ctx context.Context, machines int) (c *simulatedController, stop func(), err error) {
	c, err = startFleet(ctx, 0)
	if err != nil {
		return nil, nil, err
	}
	agents, err := c.fillPool(ctx, machines)
	if err != nil {
		c.close()
		return nil, nil, err
	}
	stop = func() {
		agents.stop()
		c.close()
	}
	return c, stop, nil
}

func (c *simulatedController) fillPool(ctx context.Context, machines int) (*simulatedAgents, error) {
	if err := c.applyFleet(ctx, fmt.Sprintf(changingFleet, machines, 0)); err != nil {
		return nil, err
	}
	c.machines = machines
	if err := c.awaitIdle(ctx); err != nil {
		return nil, err
	}
	ids := make([]string, machines)
	for i := range ids {
		ids[i] = string(machine.NewID(int64(i)))
	}
	return c.startAgents(ctx, ids)
}

// measurePoolChange compares applying a change to one pool with 5,000 agents in another, and with none.
func measurePoolChange(ctx context.Context) (comparison, error) {
	const rounds, bystanders, rest = 21, 5000, 200 * time.Millisecond
	crowded, stopCrowded, err := startWithPool(ctx, bystanders)
	if err != nil {
		return comparison{}, err
	}
	defer stopCrowded()
	empty, stopEmpty, err := startWithPool(ctx, 0)
	if err != nil {
		return comparison{}, err
	}
	defer stopEmpty()

	version := 0
	timeChange := func(c *simulatedController) (time.Duration, error) {
		time.Sleep(rest)
		version++
		return timeOf(func() error { return c.applyFleet(ctx, fmt.Sprintf(changingFleet, c.machines, version)) })
	}
	return medianOfRounds(rounds, func() (comparison, error) {
		measured, err := timeChange(crowded)
		if err != nil {
			return comparison{}, err
		}
		baseline, err := timeChange(empty)
		return comparison{measured: measured, baseline: baseline}, err
	})
}

// measureStartsAmongLogs compares how soon a start reaches the cloud while 200 machines log, and while
// they are quiet. The two take turns.
func measureStartsAmongLogs(ctx context.Context) (comparison, error) {
	const turns, samplesPerTurn, machines = 4, 250, 200
	c, err := startFleet(ctx, 0)
	if err != nil {
		return comparison{}, err
	}
	defer c.close()
	ids, err := c.addMachines(ctx, machines)
	if err != nil {
		return comparison{}, err
	}
	agents, err := c.startAgents(ctx, ids)
	if err != nil {
		return comparison{}, err
	}
	defer agents.stop()

	quiet := &reactionSampler{controller: c, added: map[machine.ID]time.Time{}}
	loud := &reactionSampler{controller: c, added: map[machine.ID]time.Time{}}
	for range turns {
		if err := quiet.sampleMany(ctx, samplesPerTurn); err != nil {
			return comparison{}, err
		}
		if err := agents.whileLogging(ctx, func() error { return loud.sampleMany(ctx, samplesPerTurn) }); err != nil {
			return comparison{}, err
		}
	}

	loudDelays, err := loud.delays(ctx)
	if err != nil {
		return comparison{}, err
	}
	quietDelays, err := quiet.delays(ctx)
	if err != nil {
		return comparison{}, err
	}
	return comparison{measured: percentile(loudDelays, 99), baseline: percentile(quietDelays, 99)}, nil
}

func (s *reactionSampler) sampleMany(ctx context.Context, samples int) error {
	for range samples {
		if err := s.sample(ctx); err != nil {
			return err
		}
	}
	return nil
}

// logInterval is how often a real agent sends what is new in its log.
const logInterval = 500 * time.Millisecond

// whileLogging has each agent send 10 KB of log a second for as long as during runs.
func (a *simulatedAgents) whileLogging(ctx context.Context, during func() error) error {
	ctx, stopLogging := context.WithCancel(ctx)
	var loggers errgroup.Group
	for i, conn := range a.connections {
		// Real machines do not keep step.
		offset := logInterval * time.Duration(i) / time.Duration(len(a.connections))
		loggers.Go(func() error {
			time.Sleep(offset)
			return keepLogging(ctx, conn)
		})
	}

	time.Sleep(logInterval)
	err := during()
	stopLogging()
	loggingErr := loggers.Wait()
	if err != nil {
		return err
	}
	return loggingErr
}

// keepLogging sends 50 lines of 100 bytes at each interval, until ctx ends.
func keepLogging(ctx context.Context, conn *agentclient.Connection) error {
	lines := slices.Repeat([]work.Line{{Source: work.Run, Text: strings.Repeat("x", 100)}}, 50)
	ticks := time.Tick(logInterval)
	var number int64
	for {
		for i := range lines {
			number++
			lines[i].Number = number
			lines[i].Time = time.Now()
		}
		err := conn.AppendLog(ctx, lines)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // the end of ctx is the normal way to stop
		}
		if err != nil {
			return err
		}

		select {
		case <-ticks:
		case <-ctx.Done():
			return nil
		}
	}
}
