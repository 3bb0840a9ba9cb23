package scripts

import (
	"context"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/internal/lockfile"
	"github.com/croftworks/croft/worker/internal/spool"
)

// Dir is an agent's directory. This package keeps these in it:
//
//	work/                where scripts run
//	work/.croft-busy     the busy file, which run makes while it has a job
//	logs/                the spool of the machine's log
//	scripts/SOURCE       the text of a script
//	scripts/SOURCE.lock  locked by the script's runner for as long as that lives
//	scripts/SOURCE.json  the record of the script's latest start
//	scripts/files.done   exists once the machine's files are in place, and has their owners
//	scripts/owners.done  exists once those have them
//	scripts/drain        the drain file, which exists once the machine is to go
type Dir string

// WorkDir returns the directory in which scripts run.
func (d Dir) WorkDir() string {
	return filepath.Join(string(d), "work")
}

// Spool returns the spool that has the machine's log.
func (d Dir) Spool() spool.Dir {
	return spool.Dir(filepath.Join(string(d), "logs"))
}

func (d Dir) busyFile() string {
	return filepath.Join(d.WorkDir(), ".croft-busy")
}

// drainFile is outside the work directory, where the user of run could put a link in its place.
func (d Dir) drainFile() string {
	return filepath.Join(d.scriptsDir(), "drain")
}

// AnnounceDrain makes the drain file, unless it exists.
func (d Dir) AnnounceDrain() error {
	if err := d.MakeDirs(); err != nil {
		return err
	}
	return errors.Trace(os.WriteFile(d.drainFile(), nil, 0o644))
}

func (d Dir) scriptsDir() string {
	return filepath.Join(string(d), "scripts")
}

func (d Dir) scriptPath(source work.Source) string {
	return filepath.Join(d.scriptsDir(), string(source))
}

func (d Dir) lockPath(source work.Source) string {
	return d.scriptPath(source) + ".lock"
}

func (d Dir) recordPath(source work.Source) string {
	return d.scriptPath(source) + ".json"
}

func (d Dir) filesPlacedMarker() string {
	return filepath.Join(d.scriptsDir(), "files.done")
}

func (d Dir) handedOverMarker() string {
	return filepath.Join(d.scriptsDir(), "owners.done")
}

// MakeDirs makes the directories that scripts need, unless they exist.
func (d Dir) MakeDirs() error {
	for _, dir := range []string{d.WorkDir(), d.scriptsDir()} {
		err := os.Mkdir(dir, 0o711)
		if err != nil && !errors.Is(err, os.ErrExist) {
			return errors.Trace(err)
		}
	}
	return nil
}

// Environ returns the environment of a script, as NAME=VALUE pairs. Of two pairs with one name the
// later counts. The order is: defaults, this process's own variables, the drain file, the extra
// ones, and those that name the work directory and the busy file.
func (d Dir) Environ(extra map[string]string) []string {
	env := []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/root"}
	env = append(env, os.Environ()...)
	env = append(env, work.DrainVariable+"="+d.drainFile())
	for name, value := range extra {
		env = append(env, name+"="+value)
	}
	return append(env, work.DirVariable+"="+d.WorkDir(), work.BusyVariable+"="+d.busyFile())
}

// signalRunner sends a signal to a script's runner, and reports whether there was one to get it.
func (d Dir) signalRunner(source work.Source, signal syscall.Signal) (delivered bool) {
	pid, err := lockfile.Holder(d.lockPath(source))
	if err != nil || pid == 0 {
		return false
	}
	return syscall.Kill(pid, signal) == nil
}

// KillAll ends every script, and what the scripts have left running.
func (d Dir) KillAll(ctx context.Context) error {
	for _, source := range work.AgentSources() {
		if err := d.killAndAwaitRunner(ctx, source); err != nil {
			return errors.Annotatef(err, "cannot end %s", source)
		}
		d.readRecord(source).killOrphanedScript()
	}
	return nil
}

// killAndAwaitRunner tells a runner to kill its script, again and again until the runner is gone.
func (d Dir) killAndAwaitRunner(ctx context.Context, source work.Source) error {
	const pollInterval = 5 * time.Millisecond
	for {
		delivered := d.signalRunner(source, killRequest)
		if !delivered {
			return nil
		}
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Forget ends every script, and removes the scripts' records and logs. The work directory stays.
func (d Dir) Forget(ctx context.Context) error {
	if err := d.KillAll(ctx); err != nil {
		return err
	}
	for _, path := range []string{d.scriptsDir(), string(d.Spool()), d.busyFile()} {
		if err := os.RemoveAll(path); err != nil {
			return errors.Trace(err)
		}
	}
	return nil
}
