package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/state"
)

const rigModel = "bench"

// A rig is a real controller in a process of its own, on a journalCloud. The process is
// this program, which calls cmd.Main.
type rig struct {
	*yard
	*api.Client
	controller *exec.Cmd
	flags      []string
	present    int
}

func newRig(ctx context.Context, database state.PostgresURL, env ...string) (r *rig, err error) {
	r = &rig{yard: &yard{}}
	if r.croft, err = os.Executable(); err == nil {
		r.dir, err = os.MkdirTemp(diskDir, "croft-bench-")
	}
	if err != nil {
		return nil, errors.Trace(err)
	}
	r.env = append(r.baseEnv(), append(env, roleVariable+"=croft", "CROFT_MODEL="+rigModel, "CROFT_DATABASE="+string(database))...)
	if err = r.start(ctx); err != nil {
		r.close()
	}
	return r, err
}

// start starts the controller, and returns once it answers.
func (r *rig) start(ctx context.Context) (err error) {
	r.controller = r.command(ctx, r.dir, r.croft, append([]string{"controller", "run", "--listen=127.0.0.1:0", "--executor-no-download"}, r.flags...)...)
	log, err := os.Create(filepath.Join(r.dir, "log"))
	if r.controller.Stderr = log; err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = log.Close() }()
	if err := r.controller.Start(); err != nil {
		return errors.Trace(err)
	}
	return await(ctx, time.Millisecond, func() (bool, error) {
		if r.Client == nil {
			if client, err := r.client(); err == nil {
				r.Client = client
			}
			return false, nil
		}
		_, err := r.GetController(ctx, &croftv1.GetControllerRequest{})
		return err == nil, nil
	})
}

func (r *rig) stop() {
	if r.controller.Process != nil {
		_, _ = r.controller.Process.Signal(syscall.SIGTERM), r.controller.Wait()
	}
}

func (r *rig) close() {
	r.stop()
	_ = os.RemoveAll(r.dir)
}

func (r *rig) journal() string { return filepath.Join(r.dir, "journal") }

// addModel adds the model. No agent ever joins unless a benchmark plays it, so none is waited for.
func (r *rig) addModel(ctx context.Context, workers int, settings ...string) error {
	if err := r.do(ctx, append([]string{"cloud", "add", rigModel, "--type=journal", "file=" + r.journal()}, settings...)...); err != nil {
		return err
	}
	err := r.do(ctx, "model", "add", rigModel, "--cloud", rigModel,
		fmt.Sprint("num-provision-workers=", workers), "provision-retry-delay=100ms", "agent-start-timeout=24h")
	if err != nil {
		return err
	}
	return r.do(ctx, "harvest")
}

// await tests a condition until it holds.
func await(ctx context.Context, pause time.Duration, holds func() (bool, error)) error {
	for deadline := time.Now().Add(10 * time.Minute); time.Now().Before(deadline) && ctx.Err() == nil; time.Sleep(pause) {
		if done, err := holds(); done || err != nil {
			return err
		}
	}
	return errors.Timeoutf("a wait")
}

// gauges finds those of a worker, by the names on the way to it.
func (r *rig) gauges(ctx context.Context, path ...string) (map[string]int32, error) {
	response, err := r.GetControllerReport(ctx, &croftv1.GetControllerReportRequest{})
	w := response.GetWorker()
	for _, name := range path {
		i := slices.IndexFunc(w.GetWorkers(), func(child *croftv1.Worker) bool { return child.GetName() == name })
		if i < 0 {
			return nil, err
		}
		w = w.GetWorkers()[i]
	}
	return w.GetGauges(), err
}

// settle waits until the provisioner has all the machines, and has committed all that it did for them.
func (r *rig) settle(ctx context.Context) error {
	return await(ctx, 10*time.Millisecond, func() (bool, error) {
		g, err := r.gauges(ctx, "model-manager", rigModel, "environ-provisioner")
		return int(g["machines"]) == r.present && g["queued"]+g["starting"]+g["waiting"]+g["looking"]+g["destroying"]+g["uncommitted"] == 0, err
	})
}

// add returns the machines once each has a running instance on record.
func (r *rig) add(ctx context.Context, count int) (ids []string, err error) {
	for r.present += count; len(ids) < count; {
		added, err := r.AddMachines(ctx, &croftv1.AddMachinesRequest{Model: rigModel, Count: int32(min(count-len(ids), state.MaxBatch))})
		if ids = append(ids, added.GetMachines()...); err != nil {
			return nil, err
		}
	}
	return ids, r.settle(ctx)
}

// remove returns once their instances are destroyed, and their records gone.
func (r *rig) remove(ctx context.Context, ids []string) error {
	for batch := range slices.Chunk(ids, state.MaxBatch) {
		if _, err := r.RemoveMachines(ctx, &croftv1.RemoveMachinesRequest{Model: rigModel, Machines: batch}); err != nil {
			return err
		}
	}
	r.present -= len(ids)
	return r.settle(ctx)
}

// check makes sure, by the status, of what settle took from the provisioner's word.
func (r *rig) check(ctx context.Context) error {
	response, err := r.GetStatus(ctx, &croftv1.GetStatusRequest{Model: rigModel})
	running := slices.DeleteFunc(response.GetStatus().GetMachines(), func(m *croftv1.Machine) bool { return m.GetInstance().GetStatus() != string(instance.Running) })
	if err == nil && len(running) != r.present {
		return errors.Errorf("%d machines run, and %d should", len(running), r.present)
	}
	return err
}

func simulated(database state.PostgresURL, run func(context.Context, *rig) (measured, baseline time.Duration, err error)) measurement {
	return func(ctx context.Context) (_, _ time.Duration, _ error) {
		r, err := newRig(ctx, database)
		if err != nil {
			return 0, 0, err
		}
		defer r.close()
		return run(ctx, r)
	}
}

func launches(machines, workers, failOneIn int) func(context.Context, *rig) (measured, ideal time.Duration, err error) {
	const latency = 200 * time.Millisecond
	return func(ctx context.Context, r *rig) (measured, ideal time.Duration, err error) {
		if err := r.addModel(ctx, workers, fmt.Sprint("latency=", latency), fmt.Sprint("fail-one-in=", failOneIn)); err != nil {
			return 0, 0, err
		}
		began := time.Now()
		_, err = r.add(ctx, machines)
		measured = time.Since(began)
		if err != nil {
			return 0, 0, err
		}
		if err := r.check(ctx); err != nil {
			return 0, 0, err
		}
		err = readJournal(r.journal(), func(e journalEntry) {
			if e.verb == "start" || e.verb == "fail" {
				ideal += latency / time.Duration(workers)
			}
		})
		return measured, ideal, err
	}
}
