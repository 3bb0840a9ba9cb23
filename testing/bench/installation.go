package main

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/testing/parts"
)

// A workspace is a directory of its own for one benchmark, in which it runs programs.
type workspace struct {
	dir string
	env []string

	// island is where the programs run. If it is nil, they run on this host.
	island *parts.Island
}

// newWorkspace makes a directory that any user can enter. The programs get only the environment
// variables that point into it, and those given.
func newWorkspace(env ...string) (*workspace, error) {
	dir, err := os.MkdirTemp(diskDir, "croft-bench-")
	if err != nil {
		return nil, errors.Trace(err)
	}
	w := &workspace{dir: dir}
	w.env = append([]string{"CROFT_HOME=" + w.path("home"), "HOME=" + dir, "PATH=" + parts.Path()}, env...)
	if err := os.Chmod(dir, 0o755); err != nil {
		w.remove()
		return nil, errors.Trace(err)
	}
	return w, nil
}

func (w *workspace) path(names ...string) string {
	return filepath.Join(w.dir, filepath.Join(names...))
}

// moveToIsland has all later programs run in namespaces of their own.
func (w *workspace) moveToIsland() error {
	island, err := parts.StartIsland(w.dir)
	if err != nil {
		return err
	}
	w.island = island
	return nil
}

func (w *workspace) remove() {
	if w.island != nil {
		w.island.Stop()
	}
	_ = os.RemoveAll(w.dir)
}

func (w *workspace) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	words := append([]string{program}, args...)
	if w.island != nil {
		words = append(w.island.Enter(), words...)
	}
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	command.Dir = w.dir
	command.Env = w.env
	return command
}

// run runs a program to its end. Its output is only shown if it fails.
func (w *workspace) run(ctx context.Context, program string, args ...string) error {
	return w.runIn(ctx, w.dir, program, args...)
}

func (w *workspace) runIn(ctx context.Context, dir, program string, args ...string) error {
	command := w.command(ctx, program, args...)
	command.Dir = dir
	output, err := command.CombinedOutput()
	return errors.Annotatef(err, "%s %v: %s", program, args, output)
}

// An installation is a croft program, with a home of its own.
type installation struct {
	*workspace
	program string
}

// newInstallation builds the real binary in a new workspace.
func newInstallation(ctx context.Context) (*installation, error) {
	w, err := newWorkspace()
	if err != nil {
		return nil, err
	}
	program, err := parts.Build(ctx, w.dir)
	if err != nil {
		w.remove()
		return nil, err
	}
	return &installation{workspace: w, program: program}, nil
}

// inInstallation gives a measurement an installation whose controller is not up yet.
func inInstallation(measure func(context.Context, *installation) (comparison, error)) measurement {
	return func(ctx context.Context) (comparison, error) {
		in, err := newInstallation(ctx)
		if err != nil {
			return comparison{}, err
		}
		defer in.close(ctx)
		return measure(ctx, in)
	}
}

// close destroys the installation's machines, without waiting for those that are busy.
func (in *installation) close(ctx context.Context) {
	if err := in.croft(ctx, "down", "--destroy", "--force", "--yes"); err != nil {
		// A stack with resources refuses that. Those of the benchmarks exist only in their states.
		_ = in.croft(ctx, "down")
	}
	in.remove()
}

// croft runs one command of the program.
func (in *installation) croft(ctx context.Context, args ...string) error {
	return in.run(ctx, in.program, args...)
}

// croftEach runs several commands in turn, up to the first that fails.
func (in *installation) croftEach(ctx context.Context, commands ...[]string) error {
	for _, args := range commands {
		if err := in.croft(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}

// timeCroft returns how long one command takes.
func (in *installation) timeCroft(ctx context.Context, args ...string) (time.Duration, error) {
	return timeOf(func() error { return in.croft(ctx, args...) })
}

// up starts the controller on a free port of loopback.
func (in *installation) up(ctx context.Context, flags ...string) error {
	return in.croft(ctx, append([]string{"up", "--listen=127.0.0.1:0"}, flags...)...)
}

// newClient returns a client of the controller, which must have started on this host.
func (in *installation) newClient() (*api.Client, error) {
	login, err := in.adminLogin()
	if err != nil {
		return nil, err
	}
	return api.NewClient(login), nil
}

func (in *installation) adminLogin() (api.Login, error) {
	encoded, err := os.ReadFile(in.path("home", "admin.login"))
	if err != nil {
		return api.Login{}, errors.Trace(err)
	}
	return api.ParseLogin(string(encoded))
}

// applyFleet applies a fleet file that has some content.
func (in *installation) applyFleet(ctx context.Context, content string, flags ...string) error {
	path := in.path("fleet.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		return errors.Trace(err)
	}
	return in.croft(ctx, append([]string{"apply", path}, flags...)...)
}

// lastDatabaseWrite returns when the controller last wrote to SQLite's write-ahead log.
func (in *installation) lastDatabaseWrite() (time.Time, error) {
	info, err := os.Stat(in.path("home", "controller", "croft.db-wal"))
	if err != nil {
		return time.Time{}, errors.Trace(err)
	}
	return info.ModTime(), nil
}

// printedStatus is the little that benchmarks read of "croft status --format=json".
type printedStatus struct {
	Machines []struct {
		ID       string
		Instance struct{ Status instance.Status }
	}
}

// removeMachinesExcept removes the model's machines, but for some, and waits until they are gone.
func (in *installation) removeMachinesExcept(ctx context.Context, spared ...string) error {
	output, err := in.command(ctx, in.program, "status", "--format=json").Output()
	if err != nil {
		return errors.Trace(err)
	}
	var printed printedStatus
	if err := json.Unmarshal(output, &printed); err != nil {
		return errors.Trace(err)
	}

	args := []string{"machine", "remove", "--yes", "--wait"}
	for _, m := range printed.Machines {
		if !slices.Contains(spared, m.ID) {
			args = append(args, m.ID)
		}
	}
	return in.croft(ctx, args...)
}
