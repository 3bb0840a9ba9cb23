// Bench prints each benchmark's figure beside its baseline from the same run.
// With arguments it runs only the benchmarks whose names have one of them.
package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/cmd"
	"github.com/croftworks/croft/state"
)

// A benchmark measures one or more rows.
type benchmark struct {
	name string
	run  func(context.Context) ([]row, error)
}

// A measurement is of a time, and the time that it is compared with.
type measurement func(context.Context) (measured, baseline time.Duration, err error)

// timed makes a benchmark of one row.
func timed(name, against string, reach float64, measure measurement) benchmark {
	return benchmark{name: name, run: func(ctx context.Context) ([]row, error) {
		measured, baseline, err := measure(ctx)
		return []row{atMost(reach, name, elapsed(measured), elapsed(baseline), against)}, err
	}}
}

var benchmarks = []benchmark{
	timed("throughput: 1,000 machines, 200 ms a start, 16 workers", "the ideal", 1.03, simulated("", launches(1000, 16, 0))),
	timed("throughput: 10,000 machines, 100 workers", "the ideal", 1.03, simulated("", launches(10_000, 100, 0))),
	timed("throughput: the same, with one start in ten failing", "the ideal for the calls made", 1.05, simulated("", launches(10_000, 100, 10))),
	timed("postgres: 1,000 machines, 200 ms a start, 16 workers", "the ideal", 1.05, onPostgres(func(ctx context.Context, url state.PostgresURL) (_, _ time.Duration, _ error) {
		return simulated(url, launches(1000, 16, 0))(ctx)
	})),
	timed("postgres: from a change to another controller's watcher, p99", "a bare commit and notification", 5, onPostgres(propagation)),
	{name: "scale: 100,000 machines", run: largeFleet},
	{name: "agents: 10,000 on TLS", run: manyAgents},
	{name: "oci: beside runc and Nomad", run: localMachines},
	{name: "growth: a long turnover", run: turnover},
	timed("jobs: from queued to tofu started", "a bare init", 0.25, withEngine("tofu", pickUp)),
	timed("jobs: from queued to terraform started", "a bare init", 0.25, withEngine("terraform", pickUp)),
	timed("jobs: stack apply of five random_id, tofu", "the bare commands", 1.15, withEngine("tofu", applies(1, 11))),
	timed("jobs: stack apply of five random_id, terraform", "the bare commands", 1.15, withEngine("terraform", applies(1, 11))),
	timed("jobs: 20 stacks at once, tofu", "the bare commands", 1.15, withEngine("tofu", applies(20, 5))),
	timed("jobs: 20 stacks at once, terraform", "the bare commands", 1.15, withEngine("terraform", applies(20, 5))),
	timed("clouds: 20 lxd machines until running", "bare lxc launch", 1.15, inYard(lxdLaunches)),
	timed("clouds: 50 oci machines from one cached image", "with base host", 1.25, inYard(imageStarts)),
	timed("pools: from the exit of run to its replacement started, oci", "one bare runc run", 5, inYard(replacement)),
	timed("pools: apply of an unchanged file, 1,000 pools", "with 100 pools", 12, inYard(unchangedApply)),
}

// diskDir is on a disk, which /tmp often is not.
const diskDir = "/var/tmp"

// roleVariable has this program play a part in a benchmark.
const roleVariable = "CROFT_BENCH_ROLE"

// errSkipped is the kind of error of a benchmark that lacks a part.
const errSkipped = errors.ConstError("skipped")

func main() {
	play := run
	switch os.Getenv(roleVariable) {
	case "croft":
		cmd.Main(journalCloud{})
	case "nomad-client":
		play = callNomad
	}
	if err := play(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, filters []string) error {
	chosen := slices.DeleteFunc(slices.Clone(benchmarks), func(b benchmark) bool {
		return len(filters) > 0 && !slices.ContainsFunc(filters, func(f string) bool { return strings.Contains(b.name, f) })
	})
	if len(chosen) == 0 {
		var groups []string
		for _, b := range benchmarks {
			group, _, _ := strings.Cut(b.name, ":")
			groups = append(groups, group)
		}
		return errors.Errorf("no benchmark has %q in its name; try one of %s", filters, strings.Join(slices.Compact(groups), ", "))
	}
	sync, err := fsyncTime()
	if err != nil {
		return err
	}
	fmt.Printf("%s/%s, %d cores, one fsync takes %v\n\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), sync.Round(time.Microsecond))
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "BENCHMARK\tMEASURED\tBASELINE\tRATIO\tREACH\t")
	for _, b := range chosen {
		fmt.Fprintln(os.Stderr, b.name)
		rows, err := b.run(ctx)
		if errors.Is(err, errSkipped) {
			rows = []row{skipped(b.name, err)}
		} else if err != nil {
			_ = table.Flush() // the rows so far are still worth seeing
			return errors.Annotate(err, b.name)
		}
		for _, r := range rows {
			_, _ = fmt.Fprintln(table, r)
		}
	}
	return table.Flush()
}

// fsyncTime is the floor of a durable commit, on the disk that the databases are on.
func fsyncTime() (time.Duration, error) {
	const rounds = 200
	file, err := os.CreateTemp(diskDir, "croft-bench-")
	if err != nil {
		return 0, errors.Trace(err)
	}
	defer func() { _, _ = file.Close(), os.Remove(file.Name()) }()
	began := time.Now()
	for i := 0; i < rounds && err == nil; i++ {
		if _, err = file.WriteAt(make([]byte, 4096), 0); err == nil {
			err = file.Sync()
		}
	}
	return time.Since(began) / rounds, errors.Trace(err)
}
