package main

import (
	"context"
	"database/sql"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/machine"
)

// largeFleet has one controller with 100,000 machines, and a small one beside it.
func largeFleet(ctx context.Context) (rows []row, err error) {
	var large, small *rig
	for r, machines := range map[**rig]int{&large: 100_000, &small: 100} {
		if *r, err = newRig(ctx, ""); err != nil {
			return nil, err
		}
		defer (*r).close()
		if err := (*r).addModel(ctx, 1000); err != nil {
			return nil, err
		}
		if err := (*r).grow(ctx, machines); err != nil {
			return nil, err
		}
	}
	for _, measure := range []func(context.Context, *rig, *rig) ([]row, error){reaction, churn, statusCost, restart, idleness} {
		more, err := measure(ctx, large, small)
		if rows = append(rows, more...); err != nil {
			return nil, err
		}
	}
	return rows, large.check(ctx)
}

// grow adds machines until there are so many, and has a sweep see them.
func (r *rig) grow(ctx context.Context, to int) error {
	_, err := r.add(ctx, to-r.present)
	if err != nil {
		return err
	}
	if err := r.do(ctx, "harvest"); err != nil {
		return err
	}
	return r.settle(ctx)
}

func (r *rig) process() process { return process(r.controller.Process.Pid) }

func modified(path string) (time.Time, int64) {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}, 0
	}
	return info.ModTime(), info.Size()
}

// reaction adds and removes one machine at a time, on each controller in turn.
func reaction(ctx context.Context, large, small *rig) ([]row, error) {
	const samples = 1000
	bare, err := sql.Open("sqlite", "file:"+filepath.Join(small.dir, "bare.db")+"?_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)")
	if err != nil {
		return nil, errors.Trace(err)
	}
	defer func() { _ = bare.Close() }()
	_, err = bare.ExecContext(ctx, `CREATE TABLE bare (n INTEGER PRIMARY KEY)`)
	// Like a controller's, its log has then reached its size, and is written over.
	for n := 1; n <= 2*samples && err == nil; n++ {
		_, err = bare.ExecContext(ctx, `INSERT INTO bare VALUES ($1)`, -n)
	}
	returned := map[*rig]map[machine.ID]time.Time{large: {}, small: {}}
	var commits []time.Duration
	for n := 0; n < samples && err == nil; n++ {
		began := time.Now()
		_, err = bare.ExecContext(ctx, `INSERT INTO bare VALUES ($1)`, n)
		commits = append(commits, time.Since(began))
		if err != nil {
			return nil, err
		}
		first, second := large, small
		if n%2 == 1 {
			first, second = small, large
		}
		if err := first.sample(ctx, returned[first]); err != nil {
			return nil, err
		}
		err = second.sample(ctx, returned[second])
	}
	waits := map[*rig][]time.Duration{}
	for r := range returned {
		if err != nil {
			return nil, err
		}
		if err := r.settle(ctx); err != nil {
			return nil, err
		}
		err = readJournal(r.journal(), func(e journalEntry) {
			if at, sampled := returned[r][e.machine]; sampled && e.verb == "start" {
				waits[r] = append(waits[r], e.at.Sub(at))
			}
		})
	}
	if err != nil {
		return nil, err
	}
	return []row{
		atMost(15, "scale: from AddMachines returning to StartInstance, p99", elapsed(percentile(waits[large], 99)), elapsed(percentile(commits, 50)), "one bare commit"),
		atMost(1.2, "scale: the same, median", elapsed(percentile(waits[large], 50)), elapsed(percentile(waits[small], 50)), "with 100 present"),
	}, nil
}

func (r *rig) sample(ctx context.Context, returned map[machine.ID]time.Time) error {
	const rest = 5 * time.Millisecond
	_, before := modified(r.journal())
	added, err := r.AddMachines(ctx, &croftv1.AddMachinesRequest{Model: rigModel, Count: 1})
	if err != nil {
		return err
	}
	returned[machine.ID(added.GetMachines()[0])] = time.Now()
	time.Sleep(rest)
	err = await(ctx, rest, func() (bool, error) {
		_, now := modified(r.journal())
		return now > before+100, nil // that is longer than the line of any other call
	})
	if err == nil {
		_, err = r.RemoveMachines(ctx, &croftv1.RemoveMachinesRequest{Model: rigModel, Machines: added.GetMachines()})
	}
	time.Sleep(rest)
	return err
}

func churn(ctx context.Context, large, _ *rig) ([]row, error) {
	const machines = 10_000
	starting, removing, err := medians(3, func() (starting, removing time.Duration, err error) {
		began := time.Now()
		ids, err := large.add(ctx, machines)
		if err != nil {
			return 0, 0, err
		}
		starting = time.Since(began)
		began = time.Now()
		err = large.remove(ctx, ids)
		return starting, time.Since(began), err
	})
	return []row{
		atLeast(number(5000), "scale: machines started a second, on a cloud that takes no time", number(int(machines/starting.Seconds()))),
		atLeast(number(5000), "scale: machines removed a second", number(int(machines/removing.Seconds()))),
	}, err
}

func statusCost(ctx context.Context, large, small *rig) ([]row, error) {
	peaks := map[*rig]int{}
	status := func(r *rig) (time.Duration, error) {
		command, began := r.command(ctx, r.dir, r.croft, "status", "--format=json"), time.Now()
		out, _ := command.StdoutPipe() // it fails only after the start
		err := command.Start()
		for err == nil {
			// The pipe holds the command back, so it is there to be looked at.
			_, err = io.CopyN(io.Discard, out, 1<<20)
			peaks[r] = max(peaks[r], process(command.Process.Pid).peakResident())
		}
		err = command.Wait()
		return time.Since(began), errors.Trace(err)
	}
	if err := small.grow(ctx, 10_000); err != nil {
		return nil, err
	}
	slow, quick, err := medians(3, func() (slow, quick time.Duration, err error) {
		if slow, err = status(large); err == nil {
			quick, err = status(small)
		}
		return slow, quick, err
	})
	return []row{
		atMost(11, "scale: croft status --format json", elapsed(slow), elapsed(quick), "for 10,000"),
		atMost(11, "scale: the peak memory of that command", size(peaks[large]), size(peaks[small]), "for 10,000"),
	}, err
}

// restart adds a machine as soon as the provisioner has begun to load the others, which is the worst time.
func restart(ctx context.Context, large, _ *rig) ([]row, error) {
	large.stop()
	began := time.Now()
	err := large.start(ctx)
	serving := time.Since(began)
	if err != nil {
		return nil, err
	}
	err = await(ctx, 5*time.Millisecond, func() (bool, error) {
		g, err := large.gauges(ctx, "model-manager", rigModel, "environ-provisioner")
		return g["machines"] > 0, err
	})
	if err != nil {
		return nil, err
	}
	if _, err := large.add(ctx, 1); err != nil {
		return nil, err
	}
	time.Sleep(10 * time.Second) // for the first sweep
	var provisioning time.Duration
	lists := 0
	err = readJournal(large.journal(), func(e journalEntry) {
		if e.at.After(began) && e.verb == "start" {
			provisioning = e.at.Sub(began)
		} else if e.at.After(began) && e.verb == "list" {
			lists++
		}
	})
	if err == nil && lists == 0 {
		err = errors.New("no sweep followed the restart")
	}
	return []row{
		within(elapsed(time.Second/2), "scale: from a restart until it serves", elapsed(serving)),
		within(elapsed(2*time.Second), "scale: until it starts a new machine", elapsed(provisioning)),
		within(size(250e6), "scale: its peak memory, through the first sweep", size(large.process().peakResident())),
		within(number(1), "scale: its list calls", number(lists)),
	}, err
}

// idleness comes after the restart's sweep, and ends before the next.
func idleness(_ context.Context, large, _ *rig) ([]row, error) {
	const lasting = 30 * time.Second
	log := filepath.Join(large.dir, "home", "controller", "croft.db-wal")
	written, _ := modified(log)
	began := large.process().cpu()
	time.Sleep(lasting)
	writes := 0
	if now, _ := modified(log); !now.Equal(written) {
		writes = 1
	}
	return []row{
		atMost(0.01, "scale: CPU while idle between sweeps", elapsed(large.process().cpu()-began), elapsed(lasting), "of one core"),
		within(number(0), "scale: database files written meanwhile", number(writes)),
	}, nil
}
