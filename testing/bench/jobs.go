package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/juju/errors"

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

// A jobBenchmark runs in a yard whose controller is not up yet.
type jobBenchmark func(ctx context.Context, y *jobYard) (measured, baseline time.Duration, err error)

// A jobYard has the built-in executor, and a real engine.
type jobYard struct {
	*yard
	engine string
	stacks int
}

func withEngine(engine string, run jobBenchmark) measurement {
	return inYard(func(ctx context.Context, y *yard) (_, _ time.Duration, err error) {
		mirror, err := parts.Providers()
		if err != nil {
			return 0, 0, errors.WithType(err, errSkipped)
		}
		path, err := parts.Engine(engine)
		if err != nil {
			return 0, 0, errors.WithType(err, errSkipped)
		}
		env, err := parts.EngineEnv(y.dir, mirror)
		if err != nil {
			return 0, 0, err
		}
		y.env = slices.Concat(y.env, env, []string{"CHECKPOINT_DISABLE=1", "TF_IN_AUTOMATION=1"})
		return run(ctx, &jobYard{yard: y, engine: path})
	})
}

// module writes the module in a new directory.
func (y *jobYard) module() (string, error) {
	dir, err := os.MkdirTemp(y.dir, "module-")
	if err != nil {
		return dir, err
	}
	return dir, os.WriteFile(filepath.Join(dir, "main.tf"), []byte(fiveIDs), 0o600)
}

// up starts the controller with a program as the engine, and warms it with one apply.
func (y *jobYard) up(ctx context.Context, program string, flags ...string) error {
	name := filepath.Base(y.engine)
	dir, err := y.module()
	for _, args := range [][]string{
		append([]string{"up", "--listen=127.0.0.1:0", "--executor-no-download", "--executor-" + name, program}, flags...),
		{"template", "push", "ids", dir, "--engine", name}, {"stack", "add", "warm", "--template=ids"}, {"stack", "apply", "warm", "--yes"},
	} {
		if err == nil {
			err = y.do(ctx, args...)
		}
	}
	return err
}

// race times some new stacks, all applied at once, and then the same commands run bare.
func (y *jobYard) race(ctx context.Context, count int) (measured, bare time.Duration, err error) {
	var names, dirs []string
	for range count {
		y.stacks++
		dir, err := y.module()
		if err != nil {
			return 0, 0, err
		}
		name := fmt.Sprint("s", y.stacks)
		names = append(names, name)
		dirs = append(dirs, dir)
		if err := y.do(ctx, "stack", "add", name, "--template=ids"); err != nil {
			return 0, 0, err
		}
	}
	measured, err = timeEach(names, count, func(name string) error { return y.do(ctx, "stack", "apply", name, "--yes") })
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

func applies(count, rounds int) jobBenchmark {
	return func(ctx context.Context, y *jobYard) (_, _ time.Duration, err error) {
		if err := y.up(ctx, y.engine); err != nil {
			return 0, 0, err
		}
		return medians(rounds, func() (time.Duration, time.Duration, error) { return y.race(ctx, count) })
	}
}

// pickUp runs from before the call that queues a job, until a shell that stands in
// front of the engine says that it has been started for init.
func pickUp(ctx context.Context, y *jobYard) (_, _ time.Duration, err error) {
	fifo, wrapper := filepath.Join(y.dir, "started"), filepath.Join(y.dir, "wrapper")
	script := fmt.Sprintf("#!/bin/sh\n[ \"$1\" != init ] || echo >'%s'\nexec '%s' \"$@\"\n", fifo, y.engine)
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		return 0, 0, errors.Trace(err)
	}
	if err := os.WriteFile(wrapper, []byte(script), 0o700); err != nil {
		return 0, 0, errors.Trace(err)
	}
	pipe, err := os.OpenFile(fifo, os.O_RDWR, 0)
	if err != nil {
		return 0, 0, errors.Trace(err)
	}
	defer func() { _ = pipe.Close() }()
	// From a sandbox, the shell could reach neither the pipe nor the engine.
	if err := y.up(ctx, wrapper, "--executor-sandbox=false"); err != nil {
		return 0, 0, err
	}
	started := bufio.NewScanner(pipe)
	started.Scan() // that of the warm-up
	client, err := y.client()
	if err != nil {
		return 0, 0, err
	}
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
		if err != nil {
			return 0, 0, err
		}
		if err := started.Err(); err != nil {
			return 0, 0, err
		}
		if err := y.do(ctx, "job", "wait", queued.GetJob()); err != nil {
			return 0, 0, err
		}
		bare, err = timeEach([]string{dir}, 1, func(dir string) error { return y.run(ctx, dir, y.engine, "init", "-input=false") })
		return measured, bare, err
	})
}
