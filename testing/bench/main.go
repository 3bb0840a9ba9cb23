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
)

// A benchmark measures a time, and the time that it is compared with.
type benchmark struct {
	name, baseline string
	reach          float64
	run            measurement
}

type measurement func(context.Context) (measured, baseline time.Duration, err error)

var benchmarks = []benchmark{
	{"throughput: 1,000 machines, 200 ms a start, 16 workers", "the ideal", 1.03, func(ctx context.Context) (_, _ time.Duration, _ error) { return throughput(ctx, "") }},
	{"postgres: the same throughput", "the ideal", 1.05, onPostgres(throughput)},
	{"postgres: a change through one controller until another's watcher has it, p99", "a bare commit and notification, p99", 5, onPostgres(propagation)},
	{"scale: CPU to add and start one machine, 10,000 present", "with 100 present", 1.5, scale},
	{"jobs: from queued to tofu started", "a bare init", 0.25, withEngine("tofu", pickUp)},
	{"jobs: from queued to terraform started", "a bare init", 0.25, withEngine("terraform", pickUp)},
	{"jobs: stack apply of five random_id, tofu", "the bare commands", 1.15, withEngine("tofu", applies(1, 11))},
	{"jobs: stack apply of five random_id, terraform", "the bare commands", 1.15, withEngine("terraform", applies(1, 11))},
	{"jobs: 20 stacks at once, tofu", "the bare commands", 1.15, withEngine("tofu", applies(20, 5))},
	{"jobs: 20 stacks at once, terraform", "the bare commands", 1.15, withEngine("terraform", applies(20, 5))},
	{"clouds: 20 lxd machines until running", "bare lxc launch", 1.15, inYard(lxdLaunches)},
	{"clouds: 50 oci machines from one cached image", "with base host", 1.25, inYard(imageStarts)},
	{"pools: from the exit of run to its replacement started, oci", "one bare runc run", 5, inYard(replacement)},
	{"pools: apply of an unchanged file, 1,000 pools", "with 100 pools", 12, inYard(unchangedApply)},
}

// errSkipped is the kind of error of a benchmark that lacks a part.
const errSkipped = errors.ConstError("skipped")

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, filters []string) error {
	sync, err := fsyncTime()
	if err != nil {
		return err
	}
	fmt.Printf("%s/%s, %d cores, one fsync takes %v\n\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), sync.Round(time.Microsecond))
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "BENCHMARK\tMEASURED\tBASELINE\tRATIO\tREACH\t")
	for _, b := range benchmarks {
		if len(filters) > 0 && !slices.ContainsFunc(filters, func(f string) bool { return strings.Contains(b.name, f) }) {
			continue
		}
		measured, baseline, err := b.run(ctx)
		if errors.Is(err, errSkipped) {
			_, _ = fmt.Fprintf(table, "%s\t-\t-\t-\t%.2f\tskipped: %v\n", b.name, b.reach, err)
			continue
		}
		if err != nil {
			return errors.Annotate(err, b.name)
		}
		ratio, verdict := float64(measured)/float64(baseline), "reached"
		if ratio > b.reach {
			verdict = "MISSED"
		}
		_, _ = fmt.Fprintf(table, "%s\t%v\t%v, %s\t%.3f\t%.2f\t%s\n",
			b.name, measured.Round(time.Microsecond), baseline.Round(time.Microsecond), b.baseline, ratio, b.reach, verdict)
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
