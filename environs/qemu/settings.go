package qemu

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/privatenet"
	"github.com/croftworks/croft/internal/system"
)

// A guest can read its initrd and its firmware, and its kernel's command line can have it print any disk.
// So those settings could show an operator the controller's key.
var settingDescriptions = []environs.Setting{
	{Name: "accel", Doc: "auto, kvm or tcg", Default: string(autoAccel), Overridable: true},
	{Name: "allow", Doc: "HOST:PORT pairs that the private network may reach all the same", Overridable: true},
	{Name: "kernel", Doc: "a kernel to boot in the place of the image's own", Overridable: true, AdminOnly: true, Refers: environs.File},
	{Name: "initrd", Doc: "the initial RAM disk for that kernel", Overridable: true, AdminOnly: true, Refers: environs.File},
	{Name: "append", Doc: "further words for that kernel's command line", Overridable: true, AdminOnly: true},
	{Name: "firmware", Doc: "a BIOS or UEFI image", Default: "QEMU's own", Overridable: true, AdminOnly: true, Refers: environs.File},
}

// fileSettings are the settings that name a file on the host.
var fileSettings = []string{"kernel", "initrd", "firmware"}

// An accelerator is a value of the setting "accel".
type accelerator string

const (
	autoAccel accelerator = "auto"
	kvm       accelerator = "kvm"

	// tcg is QEMU's emulation of a processor.
	tcg accelerator = "tcg"
)

// settings are those of one machine. A path is "" if it is not set.
type settings struct {
	accel   accelerator
	allowed []string

	kernel, initrd, firmware string
	kernelArguments          string
}

// parseSettings does not look at the host, since a container may be started on another.
func parseSettings(typed machine.Overrides) (settings, error) {
	parsed := settings{
		accel:           cmp.Or(accelerator(typed["accel"]), autoAccel),
		kernel:          typed["kernel"],
		initrd:          typed["initrd"],
		firmware:        typed["firmware"],
		kernelArguments: typed["append"],
	}
	if parsed.accel != autoAccel && parsed.accel != kvm && parsed.accel != tcg {
		return settings{}, errors.Errorf("accel is auto, kvm or tcg, not %q", parsed.accel)
	}
	for _, name := range fileSettings {
		if path := typed[name]; path != "" && !filepath.IsAbs(path) {
			return settings{}, errors.Errorf("%s is %q, which is not an absolute path", name, path)
		}
	}
	if parsed.kernel == "" && (parsed.initrd != "" || parsed.kernelArguments != "") {
		return settings{}, errors.New("initrd and append are for a machine that has the setting kernel")
	}

	var err error
	parsed.allowed, err = privatenet.ParseAllow(typed["allow"])
	return parsed, err
}

// checkHost says what this host lacks to start a machine with the settings, if anything.
func (s settings) checkHost() error {
	board, err := hostBoard()
	if err != nil {
		return err
	}
	for _, program := range []string{board.emulator, "qemu-img"} {
		if _, err := system.FindProgram(program); err != nil {
			return errors.Errorf("%v on the host; on Debian or Ubuntu, install the packages %s and qemu-utils", err, board.debianPackage)
		}
	}
	if err := checkKVM(); err != nil && s.accel == kvm {
		return errors.Errorf("accel=kvm cannot be met: %v", err)
	}

	for _, path := range []string{s.kernel, s.initrd, s.firmwareFor(board)} {
		if path == "" {
			continue
		}
		file, err := os.Open(path)
		if err != nil {
			return errors.Annotate(err, "on the machine's host")
		}
		_ = file.Close()
	}
	return nil
}

// firmwareFor returns "" if QEMU's own firmware will do.
func (s settings) firmwareFor(b board) string {
	if s.firmware == "" && s.kernel == "" {
		return b.firmware
	}
	return s.firmware
}

// checkBaseIsNoMachines refuses a base below the directory of all instances, where it could be the disk or
// the image of a machine of another model.
func checkBaseIsNoMachines(base, instancesDir string) error {
	path, pathErr := filepath.EvalSymlinks(base)
	dir, dirErr := filepath.EvalSymlinks(instancesDir)
	if filepath.IsAbs(base) && pathErr == nil && dirErr == nil && strings.HasPrefix(path, dir+"/") {
		return errors.Errorf("base %s is among the files of Croft's own machines; copy it elsewhere", base)
	}
	return nil
}
