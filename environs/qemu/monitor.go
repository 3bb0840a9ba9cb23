package qemu

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/juju/errors"
	"golang.org/x/sys/unix"

	"github.com/croftworks/croft/environs/internal/local"
)

// QEMU's monitor reads commands from a named pipe, since the path of a socket may have only about 100 bytes.

// monitorStem is what QEMU adds ".in" and ".out" to.
func monitorStem(inst local.Instance) string { return filepath.Join(inst.Dir, "monitor") }

// makeMonitor makes the monitor's files, unless an earlier boot has. Nobody reads its answers.
func makeMonitor(inst local.Instance) error {
	err := unix.Mkfifo(monitorStem(inst)+".in", 0o600)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return errors.Trace(err)
	}
	err = os.Symlink(os.DevNull, monitorStem(inst)+".out")
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return errors.Trace(err)
	}
	return nil
}

func monitorArguments(inst local.Instance) []string {
	// In the value of one of QEMU's options, a comma is written twice.
	stem := strings.ReplaceAll(monitorStem(inst), ",", ",,")
	return []string{"-chardev", "pipe,id=monitor,path=" + stem, "-mon", "chardev=monitor"}
}

// PressPowerButton implements local.OperatingSystem.
func (*qemuRuntime) PressPowerButton(inst local.Instance) error {
	// Opened for reading too, a pipe does not wait for a QEMU that has just ended.
	pipe, err := os.OpenFile(monitorStem(inst)+".in", os.O_RDWR, 0)
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = pipe.Close() }()

	_, err = pipe.WriteString("system_powerdown\n")
	return errors.Trace(err)
}
