package local

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sys/unix"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/text"
)

// An instance's console is a file that the broker opens, locks, and hands to the instance as its
// output. The kernel holds the lock for as long as any process has that output open. So the lock
// says whether the instance runs. That works after any crash, needs no process id that could have
// been used again, and starts no program.

const (
	// haltTimeout is how long the processes of an instance may take to end.
	haltTimeout = 30 * time.Second

	// Of the end of a console, maxConsoleRead bytes are read at once, and keptConsoleBytes are kept.
	maxConsoleRead   = 64 << 10
	keptConsoleBytes = 4 << 20
)

// ConsolePath returns the path of the file that has the instance's output.
func (inst Instance) ConsolePath() string {
	return filepath.Join(inst.Dir, "console.log")
}

// LastConsoleLine returns the last line of the instance's output, which usually says why a boot
// has failed. It returns "" if the console cannot be read.
func (inst Instance) LastConsoleLine() string {
	const tailBytes = 2048
	console, err := os.Open(inst.ConsolePath())
	if err != nil {
		return ""
	}
	defer func() { _ = console.Close() }()

	// The seek fails for a shorter file, which is then read from its start.
	_, _ = console.Seek(-tailBytes, io.SeekEnd)
	data, _ := io.ReadAll(io.LimitReader(console, tailBytes))

	tail := strings.TrimSpace(string(data))
	lastLineStart := strings.LastIndexByte(tail, '\n') + 1
	return text.Line(tail[lastLineStart:])
}

// ReadConsole returns the whole lines that an instance has printed after an offset, or the latest of them,
// and the offset at which they end.
func (b *Broker) ReadConsole(id instance.ID, offset int64) (lines string, end int64, _ error) {
	inst, err := b.blankRecord(id)
	if err != nil {
		return "", 0, err
	}
	console, err := os.Open(inst.ConsolePath())
	if err != nil {
		return "", 0, errors.Trace(err)
	}
	defer func() { _ = console.Close() }()
	info, err := console.Stat()
	if err != nil {
		return "", 0, errors.Trace(err)
	}

	start := max(offset, info.Size()-maxConsoleRead)
	data, err := io.ReadAll(io.NewSectionReader(console, start, maxConsoleRead))
	if err != nil {
		return "", 0, errors.Trace(err)
	}
	whole := data[:bytes.LastIndexByte(data, '\n')+1]
	if len(whole) > 0 {
		// After a power cut, the console must not be shorter than what has been read of it.
		_ = console.Sync()
	}
	return string(whole), start + int64(len(whole)), nil
}

// trimConsole frees the room of all but the end of the console, which an instance could otherwise fill
// the host's disk with. The file keeps its size, and so its offsets.
func (inst Instance) trimConsole() {
	info, err := os.Stat(inst.ConsolePath())
	if err != nil || info.Size() <= keptConsoleBytes {
		return
	}
	_ = punchHole(inst.ConsolePath(), info.Size()-keptConsoleBytes) // Not every file system can.
}

// openLockedConsole opens the console of an instance that does not run, and takes its lock.
func (inst Instance) openLockedConsole() (*os.File, error) {
	console, err := os.OpenFile(inst.ConsolePath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, errors.Trace(err)
	}
	// Since the instance does not run, this waits at most for a concurrent call of isRunning.
	if err := unix.Flock(int(console.Fd()), unix.LOCK_EX); err != nil {
		_ = console.Close()
		return nil, errors.Annotate(err, "cannot lock the console")
	}
	return console, nil
}

// isRunning reports whether any process holds the lock on the instance's console.
func (inst Instance) isRunning() bool {
	console, err := os.Open(inst.ConsolePath())
	if err != nil {
		return false
	}
	defer func() { _ = console.Close() }()

	if err := unix.Flock(int(console.Fd()), unix.LOCK_SH|unix.LOCK_NB); err != nil {
		return true
	}
	// Closing the file is not enough: a child that is being forked just now would keep the lock.
	_ = unix.Flock(int(console.Fd()), unix.LOCK_UN)
	return false
}

// halt returns once no process of the instance runs. It may have the runtime halt the instance
// several times, because a boot that a dead provisioner began may still be under way.
func (b *Broker) halt(ctx context.Context, inst Instance) error {
	ctx, cancel := context.WithTimeout(ctx, haltTimeout)
	defer cancel()

	for pause := time.Millisecond; ; pause = min(2*pause, time.Second) {
		wasRunning := inst.isRunning()
		err := b.runtime.Halt(ctx, inst)
		if !wasRunning {
			// No boot was under way, so another try would not end differently.
			return err
		}
		if err == nil && !inst.isRunning() {
			return nil
		}

		select {
		case <-time.After(pause):
		case <-ctx.Done():
			if err == nil {
				err = errors.Errorf("a process that writes to %s does not end", inst.ConsolePath())
			}
			return errors.Annotatef(err, "cannot stop instance %s", inst.ID)
		}
	}
}
