// Package scripts runs a machine's scripts. It is not offered to other programs.
//
// Each has a minder: a process of its own that holds a lock, spools the script's output
// and records its end. So a script outlives the agent, and the next agent learns how it fared.
package scripts

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/internal/lockfile"
	"github.com/croftworks/croft/worker/internal/spool"
)

// Dir is an agent's directory.
type Dir string

// Work is the directory in which scripts run.
func (d Dir) Work() string { return filepath.Join(string(d), "work") }

// Spool has the machine's log.
func (d Dir) Spool() spool.Dir { return spool.Dir(filepath.Join(string(d), "logs")) }

func (d Dir) busyFile() string { return filepath.Join(d.Work(), ".croft-busy") }

// own returns one of the files that are kept about a script, or about none.
func (d Dir) own(source work.Source, suffix string) string {
	return filepath.Join(string(d), "scripts", string(source)+suffix)
}

// Environ returns this process's environment with more variables, and those that name its directories.
func (d Dir) Environ(more map[string]string) []string {
	env := append([]string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/root"}, os.Environ()...)
	for name, value := range more {
		env = append(env, name+"="+value)
	}
	return append(env, work.DirVariable+"="+d.Work(), work.BusyVariable+"="+d.busyFile())
}

// Make makes the directories that scripts need.
func (d Dir) Make() error {
	for _, dir := range []string{d.Work(), d.own("", "")} {
		if err := os.Mkdir(dir, 0o711); err != nil && !errors.Is(err, os.ErrExist) {
			return errors.Trace(err)
		}
	}
	return nil
}

// A record is what a minder has on disk of its script.
type record struct {
	Begun     time.Time `json:"begun"`
	Ended     time.Time `json:"ended,omitzero"`
	Failure   string    `json:"failure,omitempty"`
	LastLines string    `json:"last_lines,omitempty"`
	WasBusy   bool      `json:"was_busy,omitempty"`

	// Group is the script's process group, and Birth tells its leader from a later process with that id.
	Group int    `json:"group,omitempty"`
	Birth string `json:"birth,omitempty"`
}

// birth returns when a process began, where the system says.
func birth(pid int) string {
	const afterName = 19
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > afterName {
		return string(fields[afterName])
	}
	return ""
}

// killOrphan ends a script that has outlived its minder.
func (r record) killOrphan() {
	if r.Birth != "" && r.Birth == birth(r.Group) {
		_ = syscall.Kill(-r.Group, syscall.SIGKILL)
	}
}

func (d Dir) read(source work.Source) (r record) {
	if data, err := os.ReadFile(d.own(source, ".json")); err == nil {
		_ = json.Unmarshal(data, &r) // it is written whole or not at all
	}
	return r
}

func (d Dir) signal(source work.Source, signal syscall.Signal) (found bool) {
	pid, _ := lockfile.Holder(d.own(source, ".lock"))
	return pid != 0 && syscall.Kill(pid, signal) == nil
}

// KillAll ends every script, and what it has left running.
func (d Dir) KillAll(ctx context.Context) error {
	for _, source := range work.Sources() {
		for d.signal(source, killOrder) {
			select {
			case <-time.After(5 * time.Millisecond):
			case <-ctx.Done():
				return errors.Annotatef(ctx.Err(), "cannot end %s", source)
			}
		}
		d.read(source).killOrphan()
	}
	return nil
}

// Forget ends every script, and drops all that is known of them.
func (d Dir) Forget(ctx context.Context) error {
	if err := d.KillAll(ctx); err != nil {
		return err
	}
	for _, path := range []string{d.own("", ""), string(d.Spool()), d.busyFile()} {
		if err := os.RemoveAll(path); err != nil {
			return errors.Trace(err)
		}
	}
	return nil
}

// Host implements machiner.Host.
type Host struct {
	Dir
	minder  []string
	changes chan struct{}
}

// NewHost returns a host on which a command calls Mind.
func NewHost(dir Dir, minder ...string) *Host {
	return &Host{Dir: dir, minder: minder, changes: make(chan struct{}, 1)}
}

// Changes announces the end of the scripts that this process has started.
func (h *Host) Changes() <-chan struct{} { return h.changes }

// Stop sends SIGTERM to a script's processes.
func (h *Host) Stop(source work.Source) {
	if h.Look(source).Running() {
		h.signal(source, stopOrder)
	}
}

// Kill sends SIGKILL to a script's processes.
func (h *Host) Kill(source work.Source) { h.signal(source, killOrder) }

// Look returns how the latest start of a script stands.
func (h *Host) Look(source work.Source) work.Progress {
	minder, err := lockfile.Holder(h.own(source, ".lock"))
	r := h.read(source)
	p := work.Progress{Begun: r.Begun, Ended: r.Ended, Failure: r.Failure, LastLines: r.LastLines, WasBusy: r.WasBusy}
	if p.Running() && minder == 0 && err == nil {
		p.Ended, p.Lost, p.Failure = time.Now(), true, "was cut short, as by a reboot"
		if r.killOrphan(); source == work.Run {
			_ = os.Remove(h.busyFile())
		}
	}
	return p
}

// Start starts a minder. Its orders go through a pipe, so that no secret is on disk.
func (h *Host) Start(ctx context.Context, launch work.Launch) error {
	if err := h.Make(); err != nil {
		return err
	}
	orders, _ := json.Marshal(launch) // strings always encode
	minder := exec.CommandContext(context.WithoutCancel(ctx), h.minder[0], h.minder[1:]...)
	minder.Dir, minder.Stdin, minder.SysProcAttr = "/", bytes.NewReader(orders), &syscall.SysProcAttr{Setsid: true}
	said, err := minder.StdoutPipe()
	if err == nil {
		err = minder.Start()
	}
	if err != nil {
		return errors.Trace(err)
	}
	first := make([]byte, 1)
	if _, err := io.ReadFull(said, first); err != nil || first[0] != begunMark {
		rest, _ := io.ReadAll(said)
		return errors.Errorf("%s (%v)", text.Line(string(first)+string(rest)), minder.Wait())
	}
	go func() { // it ends with the minder, or with the agent
		_, _ = io.Copy(io.Discard, said)
		select {
		case h.changes <- struct{}{}:
		default:
		}
		_ = minder.Wait()
	}()
	return nil
}
