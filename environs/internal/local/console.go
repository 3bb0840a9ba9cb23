package local

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sys/unix"

	"github.com/croftworks/croft/core/text"
)

// An instance's console is a file that is opened, locked, and handed to it as its
// output. The kernel holds the lock for as long as any process has that output,
// so the lock says whether the instance runs: after any crash, with no process
// id that could have been used again, and without starting a program.

// haltPatience is how long the processes of an instance may take to end.
const haltPatience = 30 * time.Second

// ConsolePath returns the file that has the instance's output.
func (in Instance) ConsolePath() string {
	return filepath.Join(in.Dir, "console.log")
}

func (in Instance) openConsole() (*os.File, error) {
	console, err := os.OpenFile(in.ConsolePath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, errors.Trace(err)
	}
	// Nothing runs now, so this waits only for a listing to finish its look.
	if err := unix.Flock(int(console.Fd()), unix.LOCK_EX); err != nil {
		_ = console.Close()
		return nil, errors.Annotate(err, "cannot lock the console")
	}
	return console, nil
}

func (in Instance) running() bool {
	console, err := os.Open(in.ConsolePath())
	if err != nil {
		return false
	}
	defer func() { _ = console.Close() }()
	if unix.Flock(int(console.Fd()), unix.LOCK_SH|unix.LOCK_NB) != nil {
		return true
	}
	// Closing alone would leave the lock with any child that is being forked.
	_ = unix.Flock(int(console.Fd()), unix.LOCK_UN)
	return false
}

// halt returns once nothing of the instance runs. It halts more than once
// because a boot that a dead provisioner began may still be under way.
func (b *Broker) halt(ctx context.Context, in Instance) error {
	ctx, cancel := context.WithTimeout(ctx, haltPatience)
	defer cancel()
	for pause := time.Millisecond; ; pause = min(2*pause, time.Second) {
		wasRunning := in.running()
		err := b.runtime.Halt(ctx, in)
		if !wasRunning || (err == nil && !in.running()) {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			if err == nil {
				err = errors.Errorf("a process that writes to %s does not end", in.ConsolePath())
			}
			return errors.Annotatef(err, "cannot stop instance %s", in.ID)
		}
	}
}

// LastWords returns the last line of the instance's console.
func (in Instance) LastWords() string {
	const tail = 2048
	console, err := os.Open(in.ConsolePath())
	if err != nil {
		return ""
	}
	defer func() { _ = console.Close() }()
	_, _ = console.Seek(-tail, io.SeekEnd) // a shorter file is read from its start
	data, _ := io.ReadAll(io.LimitReader(console, tail))
	said := strings.TrimSpace(string(data))
	return text.Line(said[strings.LastIndexByte(said, '\n')+1:])
}
