package main

import (
	"bufio"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/testing/parts"
)

const qemuRounds = 1

var cloudInitFinished = regexp.MustCompile(`Cloud-init v\. \S+ finished`)

// measureVirtualBoots boots Debian 13 as a machine, and in a bare QEMU. Both emulate the processor, so that
// the figure means the same on every host.
func measureVirtualBoots(ctx context.Context, in *installation) (comparison, error) {
	if err := need("root", "ip", "mmdebstrap", "qemu-system-x86_64", "qemu-img"); err != nil {
		return comparison{}, err
	}
	if runtime.GOARCH != "amd64" {
		return comparison{}, errors.WithType(errors.New("its image is for amd64"), errSkipped)
	}
	if err := in.run(ctx, parts.Script("debian-image")); err != nil {
		return comparison{}, err
	}
	if err := in.moveToIsland(); err != nil {
		return comparison{}, err
	}
	if err := in.up(ctx); err != nil {
		return comparison{}, err
	}
	err := in.croftEach(ctx,
		[]string{"cloud", "add", "vm", "--type", "qemu", "accel=tcg"},
		[]string{"model", "add", "vm", "--cloud", "vm"},
		[]string{"model", "switch", "vm"})
	if err != nil {
		return comparison{}, err
	}

	image := filepath.Join(parts.Root(), "bin", "debian-13", "disk.raw")
	return medianOfRounds(qemuRounds, func() (comparison, error) {
		ours, err := in.timeCroft(ctx, "machine", "add", "--wait", "--base", image)
		if err != nil {
			return comparison{}, err
		}
		if err := in.removeMachinesExcept(ctx); err != nil {
			return comparison{}, err
		}
		bare, err := timeOf(func() error { return in.bootBare(ctx, image) })
		return comparison{measured: ours, baseline: bare}, err
	})
}

// bootBare returns when cloud-init has ended in a QEMU that has the hardware of a machine, and empty user data.
func (w *workspace) bootBare(ctx context.Context, image string) error {
	if err := os.MkdirAll(w.path("seed"), 0o700); err != nil {
		return errors.Trace(err)
	}
	for name, content := range map[string]string{"meta-data": "instance-id: bare\n", "user-data": "#cloud-config\n{}\n"} {
		if err := os.WriteFile(w.path("seed", name), []byte(content), 0o600); err != nil {
			return errors.Trace(err)
		}
	}
	if err := w.run(ctx, "qemu-img", "create", "-f", "qcow2", "-F", "raw", "-b", image, "bare.qcow2", "20G"); err != nil {
		return err
	}

	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	qemu := w.command(ctx, "qemu-system-x86_64", "-machine", "q35", "-nodefaults", "-vga", "std", "-display", "none",
		"-accel", "tcg,thread=single", "-cpu", "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt,+aes,+pclmulqdq", "-m", "1024M",
		"-serial", "stdio", "-pidfile", "bare.pid", "-nic", "user,model=virtio-net-pci,restrict=on", "-device", "virtio-rng-pci",
		"-drive", "file=bare.qcow2,if=virtio", "-drive", "driver=vvfat,dir=seed,label=CIDATA,read-only=on,if=virtio")
	console, err := qemu.StdoutPipe()
	if err != nil {
		return errors.Trace(err)
	}
	if err := qemu.Start(); err != nil {
		return errors.Trace(err)
	}
	defer func() {
		// The command is only the way into the island, so QEMU must be ended from inside.
		_ = w.run(context.WithoutCancel(ctx), "sh", "-c", `kill -KILL "$(cat bare.pid)"`)
		_ = qemu.Wait()
	}()

	for lines := bufio.NewScanner(console); lines.Scan(); {
		if cloudInitFinished.Match(lines.Bytes()) {
			return nil
		}
	}
	return errors.New("the bare QEMU has ended before cloud-init")
}
