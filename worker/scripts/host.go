package scripts

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/internal/lockfile"
)

// Host is the agent's handle on its machine's scripts. It implements machiner.Host.
type Host struct {
	Dir
	runnerCommand []string
	changes       chan struct{}
}

// NewHost returns the host of an agent's directory. runnerCommand is a program, with its arguments,
// that acts as a script runner for that directory.
func NewHost(dir Dir, runnerCommand ...string) *Host {
	return &Host{Dir: dir, runnerCommand: runnerCommand, changes: make(chan struct{}, 1)}
}

// Changes announces the end of each script that this Host has started. The end of a script that an
// earlier agent started is not announced.
func (h *Host) Changes() <-chan struct{} {
	return h.changes
}

// Stop sends SIGTERM to the processes of a script that is running. What a finished setup has left
// in the background is not stopped.
func (h *Host) Stop(source work.Source) {
	if h.Progress(source).Running() {
		h.signalRunner(source, stopRequest)
	}
}

// Kill sends SIGKILL to a script's processes.
func (h *Host) Kill(source work.Source) {
	h.signalRunner(source, killRequest)
}

// Progress returns how the latest start of a script stands.
//
// A script whose runner has gone without recording its end is lost. What is left of such a script
// is killed here, so that it cannot run beside its next start.
func (h *Host) Progress(source work.Source) work.Progress {
	// The lock is read before the record. In the other order, a runner that ends in between would
	// seem to have gone without recording the end.
	runnerPID, err := lockfile.Holder(h.lockPath(source))
	runnerIsGone := err == nil && runnerPID == 0
	record := h.readRecord(source)

	progress := record.progress()
	if !progress.Running() || !runnerIsGone {
		return progress
	}

	record.killOrphanedScript()
	if source == work.Run {
		_ = os.Remove(h.busyFile())
	}
	progress.Ended = time.Now()
	progress.Lost = true
	progress.Failure = "was cut short, as by a reboot"
	return progress
}

// Start starts a runner for a script, and returns once the start is on record.
func (h *Host) Start(ctx context.Context, launch work.Launch) error {
	if err := h.MakeDirs(); err != nil {
		return err
	}
	// The launch goes through a pipe, so that its secrets are never on disk.
	encoded, err := json.Marshal(launch)
	if err != nil {
		return errors.Trace(err)
	}

	// The runner has a session of its own and ignores ctx, because it must outlive the agent.
	runner := exec.CommandContext(context.WithoutCancel(ctx), h.runnerCommand[0], h.runnerCommand[1:]...)
	runner.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	runner.Dir = "/"
	runner.Stdin = bytes.NewReader(encoded)
	status, err := runner.StdoutPipe()
	if err != nil {
		return errors.Trace(err)
	}
	if err := runner.Start(); err != nil {
		return errors.Trace(err)
	}

	if err := awaitStarted(runner, status); err != nil {
		return err
	}
	go h.announceEnd(runner, status)
	return nil
}

// awaitStarted reads the first byte of a runner's status. Unless that is startedByte, the runner
// has failed, and all that it prints is the reason.
func awaitStarted(runner *exec.Cmd, status io.Reader) error {
	first := make([]byte, 1)
	_, err := io.ReadFull(status, first)
	if err == nil && first[0] == startedByte {
		return nil
	}
	rest, _ := io.ReadAll(status)
	exitErr := runner.Wait()
	return errors.Errorf("%s (%v)", text.Line(string(first)+string(rest)), exitErr)
}

// announceEnd waits for a runner to close its status, which it does once its script's end is on
// record. It returns when the runner has exited, which may be only after the agent has.
func (h *Host) announceEnd(runner *exec.Cmd, status io.Reader) {
	_, _ = io.Copy(io.Discard, status)
	select {
	case h.changes <- struct{}{}:
	default: // An announcement is waiting already.
	}
	_ = runner.Wait()
}
