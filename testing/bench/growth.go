package main

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/testing/parts"
)

// These say how much work one round of the growth benchmark has. Half of the rounds fill the history of each stack.
const (
	growthRounds     = 10
	machinesPerRound = 10_000
	agentsPerRound   = 200
	appliesPerStack  = 20
)

var growthStacks = []string{"a", "b"}

// alwaysChangingModule has something to apply each time, and needs no provider.
const alwaysChangingModule = `resource "terraform_data" "r" { input = timestamp() }`

// A footprint is what a controller holds between two rounds.
type footprint struct {
	liveHeap   int
	goroutines int
	openFiles  int

	// database is the size of the whole, and expiring that of the tables whose rows stay for a
	// stated time, which is longer than a run.
	database int
	expiring int
}

// benchmarkGrowth compares a controller's footprint after many rounds of work with that after half of them.
func benchmarkGrowth(ctx context.Context) ([]row, error) {
	engine, err := parts.Engine("tofu")
	if err != nil {
		return nil, errors.WithType(err, errSkipped)
	}
	port, err := parts.FreePort()
	if err != nil {
		return nil, err
	}
	metricsAddress := "127.0.0.1:" + port
	c, err := startSimulatedController(ctx, controllerOptions{
		flags: []string{"--metrics-listen=" + metricsAddress},
		env:   []string{"PATH=" + filepath.Dir(engine) + ":" + parts.Path()},
	})
	if err != nil {
		return nil, err
	}
	defer c.close()
	if err := c.addModelWithStacks(ctx); err != nil {
		return nil, err
	}

	half, err := c.footprintAfter(ctx, growthRounds/2, metricsAddress)
	if err != nil {
		return nil, err
	}
	end, err := c.footprintAfter(ctx, growthRounds/2, metricsAddress)
	if err != nil {
		return nil, err
	}

	level := func(name string, atEnd, atHalf quantity) row { return ratioRow(name, 1.1, atEnd, atHalf, "half way") }
	return []row{
		level("growth: live heap after 100,000 machines and 400 jobs", size(end.liveHeap), size(half.liveHeap)),
		level("growth: goroutines", number(end.goroutines), number(half.goroutines)),
		level("growth: open files", number(end.openFiles), number(half.openFiles)),
		level("growth: the database, less what is kept for a stated time", size(end.database-end.expiring), size(half.database-half.expiring)),
	}, nil
}

func (c *simulatedController) addModelWithStacks(ctx context.Context) error {
	if err := c.addModel(ctx, 1000); err != nil {
		return err
	}
	module, err := c.writeModule(alwaysChangingModule)
	if err != nil {
		return err
	}
	if err := c.croft(ctx, "template", "push", "t", module); err != nil {
		return err
	}
	for _, name := range growthStacks {
		if err := c.croft(ctx, "stack", "add", name, "--template=t"); err != nil {
			return err
		}
	}
	return nil
}

// footprintAfter does some rounds of work, lets the controller rest, and reads its footprint.
func (c *simulatedController) footprintAfter(ctx context.Context, rounds int, metricsAddress string) (footprint, error) {
	for range rounds {
		if err := c.addAndRemoveMachines(ctx); err != nil {
			return footprint{}, err
		}
		if err := c.applyStacksRepeatedly(ctx); err != nil {
			return footprint{}, err
		}
	}
	time.Sleep(restBeforeMemory)

	metrics, err := fetchMetrics(ctx, metricsAddress)
	if err != nil {
		return footprint{}, err
	}

	// The collector's goal is that many percent above what its last cycle found alive.
	goal := metrics.value("go_memstats_next_gc_bytes")
	percent := metrics.value("go_gc_gogc_percent")
	result := footprint{
		liveHeap:   goal * 100 / (100 + percent),
		goroutines: metrics.value("go_goroutines"),
		openFiles:  c.process().openFiles(),
	}

	db, err := sql.Open("sqlite", "file:"+c.path("home", "controller", "croft.db")+"?mode=ro")
	if err != nil {
		return footprint{}, errors.Trace(err)
	}
	defer func() { _ = db.Close() }()
	err = db.QueryRowContext(ctx, `SELECT SUM(pgsize), SUM(pgsize) FILTER (WHERE tbl_name IN ('attempts', 'requests', 'audit'))
		FROM dbstat LEFT JOIN sqlite_schema USING (name)`).Scan(&result.database, &result.expiring)
	return result, errors.Trace(err)
}

// addAndRemoveMachines adds machines, has agents join on some of them, and removes all.
func (c *simulatedController) addAndRemoveMachines(ctx context.Context) error {
	ids, err := c.addMachines(ctx, machinesPerRound)
	if err != nil {
		return err
	}
	withAgents := ids[:agentsPerRound]
	agents, err := c.startAgents(ctx, withAgents)
	if err != nil {
		return err
	}

	// A simulated agent never says that it has stopped, so its machine is removed by force.
	_, err = c.client.RemoveMachines(ctx, &croftv1.RemoveMachinesRequest{Model: benchModel, Machines: withAgents, Force: true})
	agents.stop()
	if err != nil {
		return err
	}
	c.machines -= len(withAgents)
	return c.removeMachines(ctx, ids[agentsPerRound:])
}

func (c *simulatedController) applyStacksRepeatedly(ctx context.Context) error {
	return inParallel(growthStacks, len(growthStacks), func(name string) error {
		for range appliesPerStack {
			if err := c.croft(ctx, "stack", "apply", name, "--yes"); err != nil {
				return err
			}
		}
		return nil
	})
}

// metricsPage is the text that Prometheus would scrape.
type metricsPage string

func fetchMetrics(ctx context.Context, address string) (metricsPage, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/metrics", nil)
	if err != nil {
		return "", errors.Trace(err)
	}
	request.Close = true // A connection that stayed open would count in the next footprint.
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", errors.Trace(err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	return metricsPage(body), errors.Trace(err)
}

// value returns a metric that has no labels, or 0 if the page lacks it.
func (p metricsPage) value(name string) int {
	_, rest, _ := strings.Cut(string(p), "\n"+name+" ")
	var value float64
	_, _ = fmt.Sscan(rest, &value)
	return int(value)
}
