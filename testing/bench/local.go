package main

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/internal/lockfile"
)

// A contender is Croft or its peer, and what has been measured of it.
type contender struct {
	up, one, hundred []time.Duration
	idle, each       int
}

// localMachines takes turns between Croft, bare runc and Nomad, each from nothing.
func localMachines(ctx context.Context) ([]row, error) {
	const rounds = 3
	if err := need("oci", "root", "busybox", "ip"); err != nil {
		return nil, err
	}
	y, err := newYard(ctx)
	if err != nil {
		return nil, err
	}
	defer y.close(ctx)
	peer, noPeer := newNomad(ctx)
	if noPeer == nil {
		defer peer.close(ctx)
	} else if !errors.Is(noPeer, errSkipped) {
		return nil, noPeer
	}
	var ours, theirs contender
	var bare []time.Duration
	if err := y.writeBundle(ctx); err != nil {
		return nil, err
	}
	for range rounds {
		took, err := y.bareRuns(ctx, 100, config.Default().Workers)
		if err != nil {
			return nil, err
		}
		bare = append(bare, took)
		if err := ours.measureCroft(ctx, y); err != nil {
			return nil, err
		}
		if noPeer != nil {
			continue
		}
		if err := theirs.measureNomad(ctx, peer); err != nil {
			return nil, err
		}
	}
	median := func(samples []time.Duration) quantity { return elapsed(percentile(samples, 50)) }
	rows := []row{
		atMost(1.75, "oci: 100 machines until every agent is started", median(ours.hundred), median(bare), "100 bare runc run"),
		within(size(8e6), "oci: memory for each of 100, PSS", size(ours.each)),
	}
	if noPeer != nil {
		return append(rows, skipped("oci: beside Nomad", noPeer)), nil
	}
	return append(rows,
		atMost(1.0/4, "oci: 100 machines until every agent is started", median(ours.hundred), median(theirs.hundred), "100 tasks of Nomad's"),
		atMost(1.0/6, "oci: one machine until started", median(ours.one), median(theirs.one), "one task of Nomad's"),
		atMost(1.0/2, "oci: memory for each of 100, PSS", size(ours.each), size(theirs.each), "Nomad's for each task"),
		atMost(1.0/20, "oci: croft up on an empty home", median(ours.up), median(theirs.up), "nomad agent -dev"),
		atMost(1.0/2, "oci: the controller's memory when idle", size(ours.idle), size(theirs.idle), "Nomad's"),
	), nil
}

// bareRuns runs containers that end at once.
func (y *yard) bareRuns(ctx context.Context, count, atOnce int) (time.Duration, error) {
	ids := make([]string, count)
	for i := range ids {
		ids[i] = fmt.Sprint("croft-bench-", os.Getpid(), "-", i)
	}
	return timeEach(ids, atOnce, func(id string) error {
		return y.run(ctx, y.dir, "runc", "--root", filepath.Join(y.dir, "runc"), "run", "--bundle", filepath.Join(y.dir, "bundle"), id)
	})
}

// calm is how long a contender is left before its memory is read.
const calm = 12 * time.Second

const singles = 5

func (c *contender) measureCroft(ctx context.Context, y *yard) error {
	timeInto := func(samples *[]time.Duration, args ...string) error {
		began := time.Now()
		err := y.do(ctx, args...)
		*samples = append(*samples, time.Since(began))
		return err
	}
	if err := timeInto(&c.up, "up", "--listen=127.0.0.1:0"); err != nil {
		return err
	}
	pid, _ := lockfile.Holder(filepath.Join(y.dir, "home", "controller", "lock"))
	memory := func() int {
		time.Sleep(calm)
		ids, _ := fs.Glob(os.DirFS(filepath.Join(y.dir, "home", "instances", "oci")), "croft-*") // the pattern is well formed
		return proportionalOf(func(p process) bool {
			groups := p.read("cgroup")
			return int(p) == pid || slices.ContainsFunc(ids, func(id string) bool { return strings.Contains(groups, id) })
		})
	}
	alone := memory()
	c.idle = process(pid).resident()
	for range singles {
		if err := timeInto(&c.one, "machine", "add", "--wait"); err != nil {
			return err
		}
		if err := y.removeAll(ctx); err != nil {
			return err
		}
	}
	if err := timeInto(&c.hundred, "machine", "add", "--wait", "-n", "100"); err != nil {
		return err
	}
	c.each = (memory() - alone) / 100
	return y.do(ctx, "down", "--destroy", "--yes")
}

func (c *contender) measureNomad(ctx context.Context, n *nomad) error {
	took, err := n.start(ctx)
	defer n.stop()
	if c.up = append(c.up, took); err != nil {
		return err
	}
	time.Sleep(calm)
	alone := n.memory()
	c.idle = n.resident()
	for range singles {
		took, stop, err := n.tasks(ctx, 1)
		if err != nil {
			_ = stop()
			return err
		}
		c.one = append(c.one, took)
		if err := stop(); err != nil {
			return err
		}
	}
	took, stop, err := n.tasks(ctx, 100)
	if err != nil {
		_ = stop()
		return err
	}
	time.Sleep(calm)
	c.hundred = append(c.hundred, took)
	c.each = (n.memory() - alone) / 100
	return stop()
}
