package qemu

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"github.com/juju/errors"
	"golang.org/x/sys/unix"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/environs/internal/local"
	"github.com/croftworks/croft/environs/qemu/internal/diskimage"
	"github.com/croftworks/croft/internal/privatenet"
	"github.com/croftworks/croft/internal/system"
)

// The descriptors that QEMU inherits. It holds the console's lock by the first.
const (
	consoleDescriptor = 3 + iota
	linkDescriptor
)

func pidFile(inst local.Instance) string { return filepath.Join(inst.Dir, "qemu.pid") }

func gatewayLockFile(inst local.Instance) string { return filepath.Join(inst.Dir, "gateway.lock") }

// Boot implements local.Runtime.
func (r *qemuRuntime) Boot(ctx context.Context, inst *local.Instance, console *os.File) error {
	chosen := settingsOf(*inst)
	if err := chosen.checkHost(); err != nil {
		return permanent(err)
	}
	board, err := hostBoard()
	if err != nil {
		return err
	}
	emulator, err := system.FindProgram(board.emulator)
	if err != nil {
		return err
	}

	notes := local.MeasureHost(inst.Dir).Shortfalls(inst.Constraints)
	if chosen.accel == autoAccel {
		chosen.accel = kvm
		if err := checkKVM(); err != nil {
			chosen.accel = tcg
			notes = append(notes, "its processor is emulated, and many times slower: "+err.Error())
		}
	}

	if err := makeMonitor(*inst); err != nil {
		return err
	}
	link, err := r.startGateway(ctx, *inst, console)
	if err != nil {
		return err
	}
	defer func() { _ = link.Close() }()

	// The command ends once the virtual machine runs, and leaves that in the background.
	command := exec.CommandContext(ctx, emulator, arguments(*inst, chosen, board)...)
	command.Env = []string{}
	command.Stdout = console
	command.Stderr = console
	command.ExtraFiles = []*os.File{console, link}
	if err := command.Run(); err != nil {
		return errors.Errorf("QEMU failed (%v): %s", err, inst.LastConsoleLine())
	}
	inst.Note = text.Clauses(notes...)
	return nil
}

// startGateway returns the machine's end of its link. The gateway ends when nobody has that open.
func (r *qemuRuntime) startGateway(ctx context.Context, inst local.Instance, console *os.File) (*os.File, error) {
	network, err := networkOf(ctx, inst)
	if err != nil {
		return nil, err
	}
	program, err := r.agentBinary(launch.Here())
	if err != nil {
		return nil, errors.Trace(err)
	}
	machineEnd, gatewayEnd, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer func() { _ = gatewayEnd.Close() }()

	gateway := privatenet.Gateway{Config: network, Program: program, Dir: inst.Dir, LockFile: gatewayLockFile(inst), Log: console}
	if err := gateway.ServeVirtualMachine(ctx, gatewayEnd); err != nil {
		_ = machineEnd.Close()
		return nil, err
	}
	return machineEnd, nil
}

// reportLostGateway says once, on a running machine's console, that its gateway has ended. No other can
// take over, since QEMU has closed its end of the link by then.
func reportLostGateway(inst local.Instance) error {
	if !privatenet.GatewayHasEnded(gatewayLockFile(inst)) {
		return nil
	}
	console, err := os.OpenFile(inst.ConsolePath(), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer func() { _ = console.Close() }()
	const notice = "\nprivate network: its gateway has ended, so the machine is cut off until its next boot"
	if _, err := fmt.Fprintln(console, notice); err != nil {
		return err
	}
	return os.Remove(gatewayLockFile(inst))
}

func socketPair() (*os.File, *os.File, error) {
	// No child may be forked before the descriptors are marked, or it would hold the link open.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, errors.Trace(err)
	}
	unix.CloseOnExec(pair[0])
	unix.CloseOnExec(pair[1])
	return os.NewFile(uintptr(pair[0]), "link"), os.NewFile(uintptr(pair[1]), "link"), nil
}

// arguments returns QEMU's command line. The accelerator has been chosen by now.
func arguments(inst local.Instance, chosen settings, b board) []string {
	general := []string{
		"-name", string(inst.ID), "-daemonize", "-pidfile", pidFile(inst), "-sandbox", "on",
		"-nodefaults", "-no-user-config", "-display", "none",
		"-smp", strconv.Itoa(cmp.Or(inst.Constraints.Cores, defaultCores)),
		"-m", fmt.Sprintf("%dM", cmp.Or(inst.Constraints.Mem, defaultMem)/constraints.MiB),
		"-chardev", fmt.Sprintf("file,id=console,path=/dev/fd/%d,append=on", consoleDescriptor), "-serial", "chardev:console",
		"-netdev", fmt.Sprintf("socket,id=link,fd=%d", linkDescriptor),
		"-device", fmt.Sprintf("virtio-net-pci,netdev=link,mac=%s,host_mtu=%d,romfile=", privatenet.MachineMAC, privatenet.GatewayMTU),
		"-device", "virtio-rng-pci",
	}
	return slices.Concat(b.options, general, monitorArguments(inst),
		processorArguments(chosen.accel, b), diskArguments(inst), bootArguments(inst, chosen, b))
}

func processorArguments(accel accelerator, b board) []string {
	if accel == kvm {
		return []string{"-accel", "kvm", "-cpu", "host"}
	}
	// If emulated cores run side by side, a kernel can crash while it patches itself.
	return []string{"-accel", "tcg,thread=single", "-cpu", b.emulatedCPU}
}

// A blockDevice is the argument of -blockdev. As JSON, a path in it needs no escaping of QEMU's own.
type blockDevice struct {
	Driver   string       `json:"driver"`
	Name     string       `json:"node-name,omitempty"`
	Discard  string       `json:"discard,omitempty"`
	ReadOnly bool         `json:"read-only,omitempty"`
	File     *blockDevice `json:"file,omitempty"`
	Filename string       `json:"filename,omitempty"`
	Dir      string       `json:"dir,omitempty"`
	Label    string       `json:"label,omitempty"`
}

func (d blockDevice) String() string {
	encoded, _ := json.Marshal(d) // It has only strings and booleans, which always encode.
	return string(encoded)
}

func diskArguments(inst local.Instance) []string {
	root := blockDevice{Driver: "qcow2", Name: "root", Discard: "unmap", File: &blockDevice{Driver: "file", Filename: diskFile(inst)}}
	seed := blockDevice{Driver: "vvfat", Name: "seed", ReadOnly: true, Dir: seedDir(inst), Label: seedLabel}
	return []string{
		// By default, a full disk on the host would pause the machine for good.
		"-blockdev", root.String(), "-device", "virtio-blk-pci,drive=root,bootindex=0,werror=report",
		"-blockdev", seed.String(), "-device", "virtio-blk-pci,drive=seed",
	}
}

func bootArguments(inst local.Instance, chosen settings, b board) []string {
	var args []string
	if firmware := chosen.firmwareFor(b); firmware != "" {
		args = append(args, "-bios", firmware)
	}
	if chosen.kernel == "" {
		return args
	}
	if chosen.initrd != "" {
		args = append(args, "-initrd", chosen.initrd)
	}

	root := "/dev/vda"
	if diskimage.IsPartitioned(baseFile(inst)) {
		root = "/dev/vda1"
	}
	// Of two words with one name, the kernel takes the later.
	commandLine := fmt.Sprintf("root=%s rw console=%s %s", root, b.serialPort, chosen.kernelArguments)
	return append(args, "-kernel", chosen.kernel, "-append", commandLine)
}

// Halt implements local.Runtime. It cuts the machine's power.
func (*qemuRuntime) Halt(_ context.Context, inst local.Instance) error {
	file, err := os.Open(pidFile(inst))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = file.Close() }()

	// The id in the file may be another process's by now. That of the lock's holder cannot be.
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	if err := unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock); err != nil {
		return errors.Trace(err)
	}
	if lock.Type != unix.F_UNLCK && lock.Pid > 0 {
		_ = unix.Kill(int(lock.Pid), unix.SIGKILL) // It may have just ended.
	}
	return nil
}

// Release implements local.Runtime. A machine's containers are on its disk.
func (*qemuRuntime) Release(context.Context, local.Instance) error { return nil }
