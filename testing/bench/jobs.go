package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sync/errgroup"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/testing/parts"
)

const fiveIDs = `
terraform {
  required_providers {
    random = { source = "registry.terraform.io/hashicorp/random" }
  }
}
resource "random_id" "id" {
  count       = 5
  byte_length = 8
}
`

// concurrency is that of the built-in executor.
const concurrency = 4

// A yard is the real binary, with its built-in executor and a real engine.
type yard struct {
	dir, croft, engine string
	env                []string
	stacks             int
}

// A jobBenchmark runs in a yard whose controller is not up yet.
type jobBenchmark func(ctx context.Context, y *yard) (measured, baseline time.Duration, err error)

func inYard(engine string, run jobBenchmark) func(context.Context) (time.Duration, time.Duration, error) {
	return func(ctx context.Context) (_, _ time.Duration, err error) {
		y := &yard{}
		mirror, mirrorErr := parts.Providers()
		if y.engine, err = parts.Engine(engine); cmp.Or(err, mirrorErr) != nil {
			return 0, 0, errors.WithType(cmp.Or(err, mirrorErr), errSkipped)
		}
		if y.dir, err = os.MkdirTemp(diskDir, "croft-bench-"); err != nil {
			return 0, 0, errors.Trace(err)
		}
		defer func() { _ = os.RemoveAll(y.dir) }()
		if y.croft, err = parts.Build(ctx, y.dir); err != nil {
			return 0, 0, err
		}
		if y.env, err = parts.EngineEnv(y.dir, mirror); err != nil {
			return 0, 0, err
		}
		y.env = append(y.env, "CROFT_HOME="+filepath.Join(y.dir, "home"), "HOME="+y.dir, "CHECKPOINT_DISABLE=1", "TF_IN_AUTOMATION=1")
		defer func() { _ = y.run(ctx, y.dir, y.croft, "down") }()
		return run(ctx, y)
	}
}

func (y *yard) run(ctx context.Context, dir, program string, args ...string) error {
	command := exec.CommandContext(ctx, program, args...)
	command.Dir, command.Env = dir, y.env
	said, err := command.CombinedOutput()
	return errors.Annotatef(err, "%s %v: %s", program, args, said)
}

// module writes the module in a new directory.
func (y *yard) module() (string, error) {
	dir, err := os.MkdirTemp(y.dir, "module-")
	return dir, cmp.Or(err, os.WriteFile(filepath.Join(dir, "main.tf"), []byte(fiveIDs), 0o600))
}

// up starts the controller with a program as the engine, and warms it with one apply.
func (y *yard) up(ctx context.Context, program string) error {
	name := filepath.Base(y.engine)
	dir, err := y.module()
	for _, args := range [][]string{
		{"up", "--listen=127.0.0.1:0", "--executor-no-download", "--executor-" + name, program},
		{"template", "push", "ids", dir, "--engine", name}, {"stack", "add", "warm", "--template=ids"}, {"stack", "apply", "warm", "--yes"},
	} {
		if err == nil {
			err = y.run(ctx, y.dir, y.croft, args...)
		}
	}
	return err
}

// race times some new stacks, all applied at once, and then the same commands run bare.
func (y *yard) race(ctx context.Context, count int) (measured, bare time.Duration, err error) {
	var names, dirs []string
	for range count {
		y.stacks++
		dir, err := y.module()
		names, dirs = append(names, fmt.Sprint("s", y.stacks)), append(dirs, dir)
		if err = cmp.Or(err, y.run(ctx, y.dir, y.croft, "stack", "add", names[len(names)-1], "--template=ids")); err != nil {
			return 0, 0, err
		}
	}
	measured, err = timeEach(names, count, func(name string) error { return y.run(ctx, y.dir, y.croft, "stack", "apply", name, "--yes") })
	if err != nil {
		return 0, 0, err
	}
	bare, err = timeEach(dirs, concurrency, func(dir string) error {
		for _, line := range []string{"init -input=false", "plan -input=false -out=plan", "show -json plan", "apply -input=false plan"} {
			if err := y.run(ctx, dir, y.engine, strings.Fields(line)...); err != nil {
				return err
			}
		}
		return nil
	})
	return measured, bare, err
}

func timeEach(items []string, atOnce int, do func(string) error) (time.Duration, error) {
	var group errgroup.Group
	group.SetLimit(atOnce)
	began := time.Now()
	for _, item := range items {
		group.Go(func() error { return do(item) })
	}
	err := group.Wait()
	return time.Since(began), err
}

// medians takes turns between the two sides, so that a busy host slows both alike.
func medians(rounds int, round func() (measured, baseline time.Duration, err error)) (_, _ time.Duration, err error) {
	measured, baseline := make([]time.Duration, rounds), make([]time.Duration, rounds)
	for i := 0; i < rounds && err == nil; i++ {
		measured[i], baseline[i], err = round()
	}
	slices.Sort(measured)
	slices.Sort(baseline)
	return measured[rounds/2], baseline[rounds/2], err
}

func applies(count, rounds int) jobBenchmark {
	return func(ctx context.Context, y *yard) (_, _ time.Duration, err error) {
		if err := y.up(ctx, y.engine); err != nil {
			return 0, 0, err
		}
		return medians(rounds, func() (time.Duration, time.Duration, error) { return y.race(ctx, count) })
	}
}

// pickUp runs from before the call that queues a job, until a shell that stands in
// front of the engine says that it has been started for init.
func pickUp(ctx context.Context, y *yard) (_, _ time.Duration, err error) {
	fifo, wrapper := filepath.Join(y.dir, "started"), filepath.Join(y.dir, "wrapper")
	script := fmt.Sprintf("#!/bin/sh\n[ \"$1\" != init ] || echo >'%s'\nexec '%s' \"$@\"\n", fifo, y.engine)
	if err := cmp.Or(syscall.Mkfifo(fifo, 0o600), os.WriteFile(wrapper, []byte(script), 0o700)); err != nil {
		return 0, 0, errors.Trace(err)
	}
	pipe, err := os.OpenFile(fifo, os.O_RDWR, 0)
	if err != nil {
		return 0, 0, errors.Trace(err)
	}
	defer func() { _ = pipe.Close() }()
	if err := y.up(ctx, wrapper); err != nil {
		return 0, 0, err
	}
	started := bufio.NewScanner(pipe)
	started.Scan() // that of the warm-up
	encoded, _ := os.ReadFile(filepath.Join(y.dir, "home", "admin.login"))
	login, err := api.ParseLogin(string(encoded))
	if err != nil {
		return 0, 0, err
	}
	client := api.NewClient(login)
	defer client.Close()
	return medians(21, func() (measured, bare time.Duration, err error) {
		began := time.Now()
		queued, err := client.PlanStack(ctx, &croftv1.PlanStackRequest{Model: "default", Stack: "warm"})
		if err != nil {
			return 0, 0, err
		}
		_ = pipe.SetReadDeadline(began.Add(time.Minute))
		started.Scan()
		measured = time.Since(began)
		dir, err := y.module()
		if err = cmp.Or(err, started.Err(), y.run(ctx, y.dir, y.croft, "job", "wait", queued.GetJob())); err != nil {
			return 0, 0, err
		}
		bare, err = timeEach([]string{dir}, 1, func(dir string) error { return y.run(ctx, dir, y.engine, "init", "-input=false") })
		return measured, bare, err
	})
}
