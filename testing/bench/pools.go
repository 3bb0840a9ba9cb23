package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/juju/errors"
	specs "github.com/opencontainers/runtime-spec/specs-go"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/testing/parts"
)

// replacement times from before run is let go, until a client hears that the next machine is started.
func replacement(ctx context.Context, y *yard) (_, _ time.Duration, err error) {
	const rounds = 31
	if err := need("oci", "root", "busybox"); err != nil {
		return 0, 0, err
	}
	const fleet = "pools: {jobs: {count: 1, on-exit: replace, run: 'touch $CROFT_BUSY_FILE; mkfifo gate; read word <gate'}}"
	if err := y.writeBundle(ctx); err != nil {
		return 0, 0, err
	}
	if err := y.do(ctx, "up", "--listen=127.0.0.1:0"); err != nil {
		return 0, 0, err
	}
	if err := y.apply(ctx, fleet); err != nil {
		return 0, 0, err
	}
	client, err := y.client()
	if err != nil {
		return 0, 0, err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	watch, err := client.WatchStatus(ctx, &croftv1.WatchStatusRequest{Model: "default"})
	if err != nil {
		return 0, 0, err
	}
	next := int64(0)
	return medians(rounds, func() (measured, bare time.Duration, err error) {
		next++
		gate, err := y.awaitGate(ctx)
		if err != nil {
			return 0, 0, err
		}
		defer func() { _ = gate.Close() }()
		if bare, err = y.bareRuns(ctx, 1, 1); err != nil {
			return 0, 0, err
		}
		began := time.Now()
		if _, err := gate.WriteString("go\n"); err != nil {
			return 0, 0, errors.Trace(err)
		}
		for watch.Receive() && !slices.ContainsFunc(watch.Msg().GetStatus().GetMachines(), func(m *croftv1.Machine) bool {
			return machine.ID(m.GetId()) == machine.NewID(next) && machine.AgentStatus(m.GetAgent().GetStatus()) == machine.AgentStarted
		}) {
			continue
		}
		return time.Since(began), bare, watch.Err()
	})
}

// awaitGate waits until only one machine is left, and its run waits at the gate.
func (y *yard) awaitGate(ctx context.Context) (*os.File, error) {
	instances := filepath.Join(y.dir, "home", "instances", "oci")
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		records, _ := filepath.Glob(filepath.Join(instances, "*.json")) // the patterns are well formed
		gates, _ := filepath.Glob(filepath.Join(instances, "*", "agent", "work", "gate"))
		if len(records) == 1 && len(gates) == 1 {
			if gate, err := os.OpenFile(gates[0], os.O_WRONLY|syscall.O_NONBLOCK, 0); err == nil {
				return gate, nil
			}
		}
	}
	return nil, errors.Trace(ctx.Err())
}

// writeBundle writes what runc spec does, for a container of busybox that runs true.
func (y *yard) writeBundle(ctx context.Context) error {
	dir := filepath.Join(y.dir, "bundle")
	if err := y.run(ctx, y.dir, parts.Script("small-root"), filepath.Join(dir, "rootfs")); err != nil {
		return err
	}
	if err := y.run(ctx, dir, "runc", "spec"); err != nil {
		return err
	}
	var spec specs.Spec
	path := filepath.Join(dir, "config.json")
	data, err := os.ReadFile(path)
	if err != nil {
		return errors.Trace(err)
	}
	if err := json.Unmarshal(data, &spec); err != nil {
		return errors.Trace(err)
	}
	spec.Process.Terminal, spec.Process.Args = false, []string{"true"}
	data, err = json.Marshal(spec)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

func unchangedApply(ctx context.Context, y *yard) (_, _ time.Duration, err error) {
	const rounds = 11
	file := func(pools int) string {
		var b strings.Builder
		fmt.Fprintf(&b, "model: m%d\npools:\n", pools)
		for i := range pools {
			fmt.Fprintf(&b, "  p%d:\n    count: 0\n    constraints: cores=1\n    env: {N: %[1]d}\n    run: sleep %[1]d\n    containers:\n      - count: 2\n", i)
		}
		return b.String()
	}
	large, small := file(1000), file(100)
	if err := y.do(ctx, "up", "--listen=127.0.0.1:0"); err != nil {
		return 0, 0, err
	}
	if err := y.apply(ctx, large, "--allow-unisolated"); err != nil {
		return 0, 0, err
	}
	if err := y.apply(ctx, small, "--allow-unisolated"); err != nil {
		return 0, 0, err
	}
	written := func() time.Time {
		info, err := os.Stat(filepath.Join(y.dir, "home", "controller", "croft.db-wal"))
		if err != nil {
			return time.Now()
		}
		return info.ModTime()
	}
	time.Sleep(time.Second) // for the first sweeps
	again := func(content string) (time.Duration, error) {
		before := written()
		took, err := timeEach([]string{content}, 1, func(content string) error { return y.apply(ctx, content, "--exit-code") })
		if !written().Equal(before) {
			err = errors.New("the database was written to")
		}
		return took, err
	}
	return medians(rounds, func() (measured, baseline time.Duration, err error) {
		if measured, err = again(large); err == nil {
			baseline, err = again(small)
		}
		return measured, baseline, err
	})
}
