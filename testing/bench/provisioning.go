package main

import (
	"context"
	"os"
	"runtime"
	"syscall"
	"time"

	"github.com/juju/errors"
	"github.com/juju/worker/v3"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/watcher"
	"github.com/croftworks/croft/state"
	"github.com/croftworks/croft/testing/cluster"
	"github.com/croftworks/croft/testing/simcloud"
)

// diskDir is on a disk, which /tmp often is not.
const diskDir = "/var/tmp"

// A rig is a controller's state and workers, on SQLite and a simulated cloud.
type rig struct {
	model   *state.Model
	changes watcher.Watcher[machine.ID]
}

func withRig(ctx context.Context, database state.PostgresURL, latency time.Duration, fn func(rig) error) error {
	dir, err := os.MkdirTemp(diskDir, "croft-bench-")
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	c, err := cluster.New(cluster.Config{Dir: dir, Database: database, Cloud: simcloud.New(simcloud.Config{Latency: latency, Zones: []string{"a", "b", "c"}})})
	if err != nil {
		return err
	}
	defer func() { _ = c.Close() }()
	st := c.Controller().State
	m, err := st.FindModel(ctx, model.DefaultName)
	if err != nil {
		return err
	}
	r := rig{model: st.Model(m.UUID)}
	if r.changes, err = r.model.WatchMachines(ctx); err != nil {
		return err
	}
	defer func() { _ = worker.Stop(r.changes) }()
	return fn(r)
}

// start adds machines, and returns once each has a running instance on record.
func (r rig) start(ctx context.Context, count int) error {
	ids, err := r.model.AddMachines(ctx, "", state.NewMachines{Count: count})
	waiting := map[machine.ID]bool{}
	for _, id := range ids {
		waiting[id] = true
	}
	for err == nil && len(waiting) > 0 {
		var changed []machine.Machine
		changed, err = r.model.Machines(ctx, (<-r.changes.Changes()).Keys)
		for _, m := range changed {
			if m.Instance.Status == instance.Running {
				delete(waiting, m.ID)
			}
		}
	}
	return err
}

func throughput(ctx context.Context, database state.PostgresURL) (measured, ideal time.Duration, err error) {
	const machines, latency, workers = 1000, 200 * time.Millisecond, 16
	err = withRig(ctx, database, latency, func(r rig) error {
		began := time.Now()
		defer func() { measured = time.Since(began) }()
		return r.start(ctx, machines)
	})
	return measured, machines * latency / workers, err
}

// scale takes turns between the two sizes, so that a busy host slows both alike.
func scale(ctx context.Context) (large, small time.Duration, err error) {
	const rounds, samples = 5, 100
	for range rounds {
		for present, total := range map[int]*time.Duration{10_000: &large, 100: &small} {
			err := withRig(ctx, "", 0, func(r rig) error {
				err := r.start(ctx, present)
				runtime.GC()
				began := cpuTime()
				for i := 0; i < samples && err == nil; i++ {
					err = r.start(ctx, 1)
				}
				*total += cpuTime() - began
				return err
			})
			if err != nil {
				return 0, 0, err
			}
		}
	}
	return large / (rounds * samples), small / (rounds * samples), nil
}

// cpuTime is the user and system time of the whole process.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it cannot fail for this process
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
