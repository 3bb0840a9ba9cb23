// Bench prints each benchmark's figure beside its baseline from the same run. With arguments it runs
// only the benchmarks whose names have one of them. docs/performance.md explains each row.
//
// Begin with the list of benchmarks below. Most run either the real binary in an installation
// (installation.go), or a controller on a simulated cloud (simulated_controller.go).
package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/cmd"
	"github.com/croftworks/croft/testing/parts"
)

// A benchmark measures one or more rows.
type benchmark struct {
	name string
	run  func(context.Context) ([]row, error)
}

var benchmarks = []benchmark{
	oneRow("throughput: 1,000 machines, 200 ms a start, 16 workers", "the ideal", 1.03,
		throughput{machines: 1000, workers: 16}.onSQLite),
	oneRow("throughput: 10,000 machines, 100 workers", "the ideal", 1.03,
		throughput{machines: 10_000, workers: 100}.onSQLite),
	oneRow("throughput: the same, with one start in ten failing", "the ideal for the calls made", 1.05,
		throughput{machines: 10_000, workers: 100, failOneIn: 10}.onSQLite),

	oneRow("postgres: 1,000 machines, 200 ms a start, 16 workers", "the ideal", 1.05,
		onPostgres(throughput{machines: 1000, workers: 16}.measure)),
	oneRow("postgres: from a change to another controller's watcher, p99", "a bare commit and notification", 5,
		onPostgres(measurePropagation)),

	{name: "scale: 100,000 machines", run: benchmarkLargeFleet},
	{name: "million: 1,000,000 machines", run: benchmarkMillion},
	{name: "agents: 10,000 on TLS", run: benchmarkManyAgents},
	oneRow("flat: a change to one pool, with 5,000 agents in another", "with none", 1.2, measurePoolChange),
	oneRow("flat: claiming a job, with 10,000 pending", "with 100", 1.5, measureJobClaims),
	oneRow("flat: from AddMachines to StartInstance while 200 machines log, p99", "while they are quiet", 2, measureStartsAmongLogs),
	{name: "oci: beside runc and Nomad", run: benchmarkLocalMachines},
	{name: "growth: a long turnover", run: benchmarkGrowth},

	oneRow("jobs: from queued to tofu started", "a bare init", 0.25, withEngine("tofu", measurePickUp)),
	oneRow("jobs: from queued to terraform started", "a bare init", 0.25, withEngine("terraform", measurePickUp)),
	oneRow("jobs: stack apply of five random_id, tofu", "the bare commands", 1.15, withEngine("tofu", oneStack.measure)),
	oneRow("jobs: stack apply of five random_id, terraform", "the bare commands", 1.15, withEngine("terraform", oneStack.measure)),
	oneRow("jobs: 20 stacks at once, tofu", "the bare commands", 1.15, withEngine("tofu", twentyStacks.measure)),
	oneRow("jobs: 20 stacks at once, terraform", "the bare commands", 1.15, withEngine("terraform", twentyStacks.measure)),

	oneRow("stacks: apply --all of 30 in 5 layers, tofu", "the bare commands", 1.15, withEngine("tofu", measureApplyAll)),
	oneRow("stacks: apply --all of 30 in 5 layers, terraform", "the bare commands", 1.15, withEngine("terraform", measureApplyAll)),
	oneRow("stacks: apply of an unchanged file, 200 stacks", "with 20 stacks", 12, inInstallation(measureUnchangedStacks)),
	oneRow("stacks: a plan while 500 checks are due", "on an idle executor", 1.5, withEngine("tofu", measurePlanAmongChecks)),

	oneRow("engines: a remote plan and apply, tofu", "its sleeps and the bare commands", 1.1, withEngine("tofu", remoteRuns.measure)),
	oneRow("engines: a remote plan and apply, terraform", "its sleeps and the bare commands", 1.1, withEngine("terraform", remoteRuns.measure)),
	oneRow("engines: a local apply of 200 resources, tofu", "with a local state", 1.3, withEngine("tofu", localApply.measure)),
	oneRow("engines: a local apply of 200 resources, terraform", "with a local state", 1.3, withEngine("terraform", localApply.measure)),
	{name: "engines: a state of 60 MB", run: benchmarkLargeState},

	oneRow("clouds: 20 lxd machines until running", "bare lxc launch", 1.15, inInstallation(measureLXDLaunches)),
	oneRow("clouds: 50 oci machines from one cached image", "with base host", 1.25, inInstallation(measureImageStarts)),
	oneRow("clouds: a qemu machine until started", "bare QEMU to the end of cloud-init", 1.15, inInstallation(measureVirtualBoots)),

	oneRow("network: 100 oci machines with the defaults", "with network=host", 1.3, inInstallation(measurePrivateStarts)),
	{name: "network: TCP throughput", run: benchmarkThroughput},

	oneRow("pools: from the exit of run to its replacement started, network=host", "one bare runc run", 2, inInstallation(measureReplacement)),
	oneRow("pools: apply of an unchanged file, 1,000 pools", "with 100 pools", 12, inInstallation(measureUnchangedApply)),

	oneRow("claims: croft machine claim of a spare, p99", "croft whoami", 1.5, inInstallation(measureClaims)),
	oneRow("claims: croft run of true on a spare", "one bare runc run", 2, inInstallation(measureRuns)),
	oneRow("claims: 1 GiB by scp", "to sshd on loopback", 2, inInstallation(measureCopies)),

	oneRow("forges: from a queued job to its first step, with no machine", "a runner that waits", 1, onGitea(measureFirstStep)),
	oneRow("forges: 100 one-second jobs, max 20", "20 bare ephemeral runners", 1.2, onGitea(measureBurst)),
	{name: "forges: calls in an idle hour", run: benchmarkIdleCalls},
}

// oneRow makes a benchmark of one comparison. Against describes its baseline, and reach is the most
// that the ratio of the two should be.
func oneRow(name, against string, reach float64, measure measurement) benchmark {
	run := func(ctx context.Context) ([]row, error) {
		result, err := measure(ctx)
		if err != nil {
			return nil, err
		}
		return []row{comparisonRow(name, reach, result, against)}, nil
	}
	return benchmark{name: name, run: run}
}

// This program also starts itself, to play a part in a benchmark. The variable names that part.
const (
	roleVariable    = "CROFT_BENCH_ROLE"
	roleCroft       = "croft"
	roleNomadClient = "nomad-client"
	roleSink        = "sink"
)

// errSkipped is the kind of error of a benchmark that lacks a part.
const errSkipped = errors.ConstError("skipped")

func main() {
	var err error
	switch role() {
	case roleCroft:
		cmd.Main(journalCloud{})
	case roleNomadClient:
		err = runNomadClient(context.Background(), os.Args[1:])
	case roleSink:
		err = runSink()
	default:
		err = runBenchmarks(context.Background(), os.Args[1:])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// role returns the part that this process is to play, or "". Croft starts some helpers of its own,
// such as a network's gateway, as "croft agent" with an empty environment.
func role() string {
	if len(os.Args) > 2 && os.Args[1] == "agent" {
		return roleCroft
	}
	return os.Getenv(roleVariable)
}

func runBenchmarks(ctx context.Context, filters []string) error {
	chosen, err := chooseBenchmarks(filters)
	if err != nil {
		return err
	}
	fsync, err := measureFsync()
	if err != nil {
		return err
	}
	fmt.Printf("%s/%s, %d cores, one fsync takes %v\n\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), fsync.Round(time.Microsecond))

	// If a benchmark fails, the rows so far are still worth seeing.
	var rows []row
	defer func() { printTable(os.Stdout, rows) }()

	for _, b := range chosen {
		fmt.Fprint(os.Stderr, b.name)
		began := time.Now()
		measured, err := b.run(ctx)
		fmt.Fprintf(os.Stderr, " (%v)\n", time.Since(began).Round(time.Second))
		if errors.Is(err, errSkipped) {
			rows = append(rows, skippedRow(b.name, err))
			continue
		}
		if err != nil {
			return errors.Annotate(err, b.name)
		}
		rows = append(rows, measured...)
	}
	return nil
}

func chooseBenchmarks(filters []string) ([]benchmark, error) {
	if len(filters) == 0 {
		return benchmarks, nil
	}
	var chosen []benchmark
	var groups []string
	for _, b := range benchmarks {
		if slices.ContainsFunc(filters, func(filter string) bool { return strings.Contains(b.name, filter) }) {
			chosen = append(chosen, b)
		}
		group, _, _ := strings.Cut(b.name, ":")
		groups = append(groups, group)
	}
	if len(chosen) == 0 {
		return nil, errors.Errorf("no benchmark has %q in its name; try one of %s", filters, strings.Join(slices.Compact(groups), ", "))
	}
	return chosen, nil
}

// need skips a benchmark that lacks one of the parts that parts.Check knows.
func need(needed ...string) error {
	for _, part := range needed {
		if err := parts.Check(part); err != nil {
			return errors.WithType(err, errSkipped)
		}
	}
	return nil
}
