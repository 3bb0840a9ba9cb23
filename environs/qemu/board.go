package qemu

import (
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/juju/errors"
)

// A board is the kind of computer that QEMU imitates for one architecture.
type board struct {
	emulator      string
	debianPackage string

	// options choose the board, and the devices that only it has.
	options []string

	// emulatedCPU is the model of processor where there is no KVM.
	emulatedCPU string

	// serialPort is the guest's name for its console.
	serialPort string

	// firmware is "" if QEMU brings its own.
	firmware string
}

var boards = map[string]board{
	"amd64": {
		emulator:      "qemu-system-x86_64",
		debianPackage: "qemu-system-x86",
		// The boot loader of Debian's images resets a computer that has no graphics card.
		options: []string{"-machine", "q35", "-vga", "std"},
		// This has x86-64-v2, which distributions need. QEMU emulates later instructions slowly. It is not
		// one of Intel's models, on which a kernel takes precautions that emulation makes very costly.
		emulatedCPU: "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt,+aes,+pclmulqdq",
		serialPort:  "ttyS0",
	},
	"arm64": {
		emulator:      "qemu-system-aarch64",
		debianPackage: "qemu-system-arm, qemu-efi-aarch64",
		options:       []string{"-machine", "virt,gic-version=max"},
		emulatedCPU:   "cortex-a72",
		serialPort:    "ttyAMA0",
		firmware:      "/usr/share/qemu-efi-aarch64/QEMU_EFI.fd",
	},
}

func hostBoard() (board, error) {
	found, isKnown := boards[runtime.GOARCH]
	if runtime.GOOS != "linux" || !isKnown {
		return board{}, errors.New("the type qemu needs Linux on amd64 or arm64")
	}
	return found, nil
}

// checkKVM says why this process cannot use KVM, if it cannot.
func checkKVM() error {
	// Without the processor's help, a KVM such as PVM exists, but runs only kernels that were made for it.
	processors, _ := os.ReadFile("/proc/cpuinfo")
	if runtime.GOARCH == "amd64" && !canVirtualise(string(processors)) {
		return errors.New("the host has no KVM, since its processor offers no virtualisation")
	}

	device, err := os.OpenFile("/dev/kvm", os.O_RDWR, 0)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return errors.New("this user may not use KVM; add it to the group that has /dev/kvm")
	case err != nil:
		return errors.New("the host has no KVM")
	}
	return device.Close()
}

// canVirtualise looks for the flag of Intel's or AMD's extension in the text of /proc/cpuinfo.
func canVirtualise(processors string) bool {
	words := strings.Fields(processors)
	return slices.Contains(words, "vmx") || slices.Contains(words, "svm")
}
