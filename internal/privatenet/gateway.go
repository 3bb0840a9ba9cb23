package privatenet

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/juju/errors"
	"golang.org/x/sys/unix"

	"github.com/croftworks/croft/core/text"
)

// The hardware addresses of the two ends of a gateway's link.
const (
	GatewayMAC = "02:00:00:00:00:01"
	MachineMAC = "02:00:00:00:00:02"
)

// GatewayMTU is the size of the largest packet on a gateway's link. Each packet costs the gateway a
// system call, so packets are large.
const GatewayMTU = 16 << 10

// The descriptors that a gateway's process inherits.
const (
	// LogDescriptor becomes the process's output once it has made its report.
	LogDescriptor = 3 + iota

	// MachineDescriptor is the machine's network namespace, or the socket of a virtual machine.
	MachineDescriptor

	// ProcessDescriptor refers to the first process of a namespace. The gateway ends when that does.
	ProcessDescriptor

	// userNamespaceDescriptor is for nsenter.
	userNamespaceDescriptor
)

// A GatewayOrder is the input of a gateway's process.
type GatewayOrder struct {
	Config

	// InNamespace is false if the machine is a virtual one.
	InNamespace bool `json:"in-namespace"`

	EnablePing bool `json:"enable-ping"`
}

// A GatewayReport is the output of a gateway's process that has started.
type GatewayReport struct {
	// Shortfall says what the network lacks, and what to install. It is "" if nothing is lacking.
	Shortfall string `json:"shortfall"`
}

// A Gateway says how to start the process that connects one machine. That process ends when the machine
// does, and outlives whoever has started it.
type Gateway struct {
	Config

	// Program is the path of a croft.
	Program string

	// Dir is the directory of the machine or the job. It only shows people whose process this is.
	Dir string

	// EnablePing lets this process's group use ping in a namespace whose maker has not seen to that.
	EnablePing bool

	// LockFile, unless it is "", is locked for as long as the process lives. See [GatewayHasEnded].
	LockFile string

	// Log gets what the process says if it fails later. It may be nil.
	Log *os.File
}

// ServeVirtualMachine starts a gateway on the socket of a QEMU, which has the length of each frame before
// that frame.
func (g Gateway) ServeVirtualMachine(ctx context.Context, socket *os.File) error {
	_, err := g.start(ctx, GatewayOrder{Config: g.Config}, nil, socket)
	return err
}

// GatewayHasEnded reports whether a gateway has been started with a LockFile, and has ended since.
func GatewayHasEnded(lockFile string) bool {
	file, err := os.Open(lockFile)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	if err := unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB); err != nil {
		return false
	}
	// Closing the file is not enough: a child that is being forked just now would keep the lock.
	_ = unix.Flock(int(file.Fd()), unix.LOCK_UN)
	return true
}

// openLocked takes the lock that a new gateway inherits. It fails while another gateway has that.
func openLocked(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		_ = file.Close()
		return nil, errors.Annotate(err, "the network has a gateway already")
	}
	return file, nil
}

// start runs the gateway's command after the words in prefix, and waits for its report.
func (g Gateway) start(ctx context.Context, order GatewayOrder, prefix []string, files ...*os.File) (GatewayReport, error) {
	input, err := json.Marshal(order)
	if err != nil {
		return GatewayReport{}, errors.Trace(err)
	}
	log := g.Log
	if log == nil {
		log, err = os.OpenFile(os.DevNull, os.O_WRONLY, 0)
		if err != nil {
			return GatewayReport{}, errors.Trace(err)
		}
		defer func() { _ = log.Close() }()
	}
	if g.LockFile != "" {
		lock, err := openLocked(g.LockFile)
		if err != nil {
			return GatewayReport{}, errors.Trace(err)
		}
		defer func() { _ = lock.Close() }()
		files = append(files, lock)
	}

	args := slices.Concat(prefix, []string{g.Program, "agent", "gateway", "--dir", g.Dir})
	command := exec.Command(args[0], args[1:]...)
	command.Dir = "/"
	command.Env = []string{}
	command.Stdin = strings.NewReader(string(input))
	command.ExtraFiles = append([]*os.File{log}, files...)
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}

	output, err := startAndReadOutput(ctx, command)
	if err != nil {
		return GatewayReport{}, errors.Annotate(err, "cannot start the network's gateway")
	}
	var report GatewayReport
	if err := json.Unmarshal(output, &report); err != nil {
		return GatewayReport{}, errors.Errorf("the network's gateway has failed: %s", text.Line(string(output)))
	}
	return report, nil
}

// startAndReadOutput returns all that a command prints until it closes its output, and leaves it running.
func startAndReadOutput(ctx context.Context, command *exec.Cmd) ([]byte, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }()

	command.Stdout = writer
	command.Stderr = writer
	err = command.Start()
	_ = writer.Close()
	if err != nil {
		return nil, err
	}
	go func() { _ = command.Wait() }()

	keepRunning := context.AfterFunc(ctx, func() { _ = command.Process.Kill() })
	output, err := io.ReadAll(reader)
	if !keepRunning() {
		return nil, ctx.Err()
	}
	return output, err
}
