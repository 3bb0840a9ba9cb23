package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sync/errgroup"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/testing/parts"
)

// A yard is the real binary, with a home of its own.
type yard struct {
	dir, croft string
	env        []string

	// island is where commands run, if not on this host.
	island *parts.Island
}

func newYard(ctx context.Context) (y *yard, err error) {
	y = &yard{}
	if y.dir, err = os.MkdirTemp(diskDir, "croft-bench-"); err != nil {
		return nil, errors.Trace(err)
	}
	if y.croft, err = parts.Build(ctx, y.dir); err != nil {
		_ = os.RemoveAll(y.dir)
	}
	y.env = y.baseEnv()
	return y, err
}

func (y *yard) baseEnv() []string {
	return []string{"CROFT_HOME=" + filepath.Join(y.dir, "home"), "HOME=" + y.dir, "PATH=" + parts.Path()}
}

func inYard(run func(context.Context, *yard) (measured, baseline time.Duration, err error)) measurement {
	return func(ctx context.Context) (_, _ time.Duration, _ error) {
		y, err := newYard(ctx)
		if err != nil {
			return 0, 0, err
		}
		defer y.close(ctx)
		return run(ctx, y)
	}
}

func (y *yard) close(ctx context.Context) {
	if y.do(ctx, "down", "--destroy", "--yes") != nil {
		_ = y.do(ctx, "down") // its stacks have nothing but their state
	}
	if y.island != nil {
		y.island.Stop()
	}
	_ = os.RemoveAll(y.dir)
}

func (y *yard) command(ctx context.Context, dir, program string, args ...string) *exec.Cmd {
	if y.island != nil {
		enter := y.island.Enter()
		program, args = enter[0], slices.Concat(enter[1:], []string{program}, args)
	}
	command := exec.CommandContext(ctx, program, args...)
	command.Dir, command.Env = dir, y.env
	return command
}

func (y *yard) run(ctx context.Context, dir, program string, args ...string) error {
	said, err := y.command(ctx, dir, program, args...).CombinedOutput()
	return errors.Annotatef(err, "%s %v: %s", program, args, said)
}

// do runs croft.
func (y *yard) do(ctx context.Context, args ...string) error {
	return y.run(ctx, y.dir, y.croft, args...)
}

// client returns one of the controller, which must be up on this host.
func (y *yard) client() (*api.Client, error) {
	encoded, _ := os.ReadFile(filepath.Join(y.dir, "home", "admin.login")) // without it there is no login
	login, err := api.ParseLogin(string(encoded))
	return api.NewClient(login), err
}

// apply applies a fleet file with this content.
func (y *yard) apply(ctx context.Context, content string, flags ...string) error {
	path := filepath.Join(y.dir, "fleet.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		return errors.Trace(err)
	}
	return y.do(ctx, append([]string{"apply", path}, flags...)...)
}

// need skips a benchmark that lacks a part.
func need(names ...string) error {
	for _, name := range names {
		if err := parts.Check(name); err != nil {
			return errors.WithType(err, errSkipped)
		}
	}
	return nil
}

func timeEach[T any](items []T, atOnce int, do func(T) error) (time.Duration, error) {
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
