package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/testing/parts"
)

const fiveIDsModule = `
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

// executorConcurrency is how many jobs the built-in executor runs at once.
const executorConcurrency = 4

// bareCommands are what a user of the bare engine runs in the place of one "croft stack apply".
var bareCommands = [][]string{
	{"init", "-input=false"},
	{"plan", "-input=false", "-out=plan"},
	{"show", "-json", "plan"},
	{"apply", "-input=false", "plan"},
}

// An engineInstallation is an installation with a real engine, whose provider comes from a mirror on disk.
type engineInstallation struct {
	*installation

	// engine is the path of tofu or terraform.
	engine string

	// stacks counts the stacks that were added, to give each a name.
	stacks int
}

// withEngine gives a measurement an installation for "tofu" or "terraform", whose controller is not up yet.
func withEngine(name string, measure func(context.Context, *engineInstallation) (comparison, error)) measurement {
	return inInstallation(func(ctx context.Context, in *installation) (comparison, error) {
		mirror, err := parts.Providers()
		if err != nil {
			return comparison{}, errors.WithType(err, errSkipped)
		}
		engine, err := parts.Engine(name)
		if err != nil {
			return comparison{}, errors.WithType(err, errSkipped)
		}
		env, err := parts.EngineEnv(in.dir, mirror)
		if err != nil {
			return comparison{}, err
		}
		in.env = slices.Concat(in.env, env, []string{"CHECKPOINT_DISABLE=1", "TF_IN_AUTOMATION=1"})
		return measure(ctx, &engineInstallation{installation: in, engine: engine})
	})
}

// writeModule writes a module of one file in a new directory, and returns that.
func (w *workspace) writeModule(source string) (string, error) {
	dir, err := os.MkdirTemp(w.dir, "module-")
	if err != nil {
		return "", errors.Trace(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "main.tf"), []byte(source), 0o600); err != nil {
		return "", errors.Trace(err)
	}
	return dir, nil
}

// upAndWarm starts the controller with a program as its engine. It pushes the template "ids", and
// applies the stack "warm" once, which fills the provider cache.
func (in *engineInstallation) upAndWarm(ctx context.Context, program string, flags ...string) error {
	name := filepath.Base(in.engine)
	module, err := in.writeModule(fiveIDsModule)
	if err != nil {
		return err
	}
	if err := in.up(ctx, append([]string{"--executor-no-download", "--executor-" + name, program}, flags...)...); err != nil {
		return err
	}
	return in.croftEach(ctx,
		[]string{"template", "push", "ids", module, "--engine", name},
		[]string{"stack", "add", "warm", "--template=ids"},
		[]string{"stack", "apply", "warm", "--yes"},
	)
}

// An applyBenchmark applies some new stacks at once, and compares that with the same work by the bare engine.
type applyBenchmark struct {
	stacks int
	rounds int
}

var (
	oneStack     = applyBenchmark{stacks: 1, rounds: 11}
	twentyStacks = applyBenchmark{stacks: 20, rounds: 2}
)

func (b applyBenchmark) measure(ctx context.Context, in *engineInstallation) (comparison, error) {
	if err := in.upAndWarm(ctx, in.engine); err != nil {
		return comparison{}, err
	}
	return medianOfRounds(b.rounds, func() (comparison, error) {
		measured, err := in.timeStackApplies(ctx, b.stacks)
		if err != nil {
			return comparison{}, err
		}
		bare, err := in.timeBareApplies(ctx, b.stacks)
		return comparison{measured: measured, baseline: bare}, err
	})
}

func (in *engineInstallation) timeStackApplies(ctx context.Context, count int) (time.Duration, error) {
	var added []string
	for range count {
		in.stacks++
		name := fmt.Sprint("s", in.stacks)
		if err := in.croft(ctx, "stack", "add", name, "--template=ids"); err != nil {
			return 0, err
		}
		added = append(added, name)
	}
	return timeInParallel(added, count, func(name string) error {
		return in.croft(ctx, "stack", "apply", name, "--yes")
	})
}

func (in *engineInstallation) timeBareApplies(ctx context.Context, count int) (time.Duration, error) {
	var dirs []string
	for range count {
		dir, err := in.writeModule(fiveIDsModule)
		if err != nil {
			return 0, err
		}
		dirs = append(dirs, dir)
	}
	return timeInParallel(dirs, executorConcurrency, func(dir string) error { return in.runBareCommands(ctx, dir) })
}

func (in *engineInstallation) runBareCommands(ctx context.Context, dir string) error {
	for _, args := range bareCommands {
		if err := in.runIn(ctx, dir, in.engine, args...); err != nil {
			return err
		}
	}
	return nil
}

// signallingWrapper stands in front of an engine. When it is started for init, it writes a line to a pipe.
const signallingWrapper = `#!/bin/sh
[ "$1" != init ] || echo >'%s'
exec '%s' "$@"
`

// measurePickUp times a job from before the call that queues it until its engine is started, and
// compares that with one bare init.
func measurePickUp(ctx context.Context, in *engineInstallation) (comparison, error) {
	const rounds = 21
	pipePath := in.path("started")
	wrapper := in.path("wrapper")
	if err := syscall.Mkfifo(pipePath, 0o600); err != nil {
		return comparison{}, errors.Trace(err)
	}
	if err := os.WriteFile(wrapper, fmt.Appendf(nil, signallingWrapper, pipePath, in.engine), 0o700); err != nil {
		return comparison{}, errors.Trace(err)
	}
	pipe, err := os.OpenFile(pipePath, os.O_RDWR, 0)
	if err != nil {
		return comparison{}, errors.Trace(err)
	}
	defer func() { _ = pipe.Close() }()

	// From a sandbox, the wrapper could reach neither the pipe nor the engine.
	if err := in.upAndWarm(ctx, wrapper, "--executor-sandbox=false"); err != nil {
		return comparison{}, err
	}
	if err := awaitSignal(pipe); err != nil { // This is the signal of the warm-up.
		return comparison{}, err
	}
	client, err := in.newClient()
	if err != nil {
		return comparison{}, err
	}
	defer client.Close()

	return medianOfRounds(rounds, func() (comparison, error) {
		began := time.Now()
		queued, err := client.PlanStack(ctx, &croftv1.PlanStackRequest{Model: "default", Stack: "warm"})
		if err != nil {
			return comparison{}, err
		}
		if err := awaitSignal(pipe); err != nil {
			return comparison{}, err
		}
		measured := time.Since(began)
		if err := in.croft(ctx, "job", "wait", queued.GetJob()); err != nil {
			return comparison{}, err
		}

		dir, err := in.writeModule(fiveIDsModule)
		if err != nil {
			return comparison{}, err
		}
		bare, err := timeOf(func() error { return in.runIn(ctx, dir, in.engine, "init", "-input=false") })
		return comparison{measured: measured, baseline: bare}, err
	})
}

// awaitSignal reads the one byte that the wrapper writes.
func awaitSignal(pipe *os.File) error {
	if err := pipe.SetReadDeadline(time.Now().Add(time.Minute)); err != nil {
		return errors.Trace(err)
	}
	_, err := pipe.Read(make([]byte, 1))
	return errors.Trace(err)
}
