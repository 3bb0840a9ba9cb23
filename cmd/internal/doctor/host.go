// Package doctor checks what Croft needs of a host and of its clouds, and says how to mend it.
package doctor

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/croftworks/croft/core/diagnosis"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/linkage"
)

func fine(check, format string, args ...any) diagnosis.Finding {
	return diagnosis.Finding{Check: check, Verdict: diagnosis.OK, Message: fmt.Sprintf(format, args...)}
}

// Program checks that a croft can be the agent of any machine.
func Program(path string) diagnosis.Finding {
	if linkage.Loader(path) == "" {
		return fine("program", "%s can be the agent of any machine of its platform", path)
	}
	return diagnosis.Finding{
		Check: "program", Verdict: diagnosis.Warning, Message: path + " is not static, so it is an agent only for machines that have this host's C library",
		Fix: "install a release, or build it with CGO_ENABLED=0; a controller also takes such a one with: croft controller add-binary FILE",
	}
}

// Disk checks that a home can be written, and has room.
func Disk(home string) diagnosis.Finding {
	const check, gib, least, ample = "disk", 1 << 30, 256 << 20, 2 << 30
	dir := nearestExisting(home)
	var disk unix.Statfs_t
	err := unix.Access(dir, unix.W_OK|unix.X_OK)
	if info, statErr := os.Stat(dir); statErr == nil && !info.IsDir() {
		err = unix.ENOTDIR
	} else if err == nil {
		err = unix.Statfs(dir, &disk)
	}
	if err != nil {
		return diagnosis.Finding{Check: check, Verdict: diagnosis.Failed, Message: fmt.Sprintf("cannot write in %s: %v", dir, err), Fix: "set CROFT_HOME to a directory of your own"}
	}
	free := float64(disk.Bavail) * float64(disk.Bsize)
	f := fine(check, "%s has %.1f GiB free", home, free/gib)
	if free < ample {
		f.Verdict, f.Fix = diagnosis.Warning, "free some, or set CROFT_HOME elsewhere: agents, images and providers take hundreds of MiB each"
	}
	if free < least {
		f.Verdict = diagnosis.Failed
	}
	return f
}

// Address checks that a controller which does not run yet could listen.
func Address(ctx context.Context, address string) diagnosis.Finding {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return diagnosis.Finding{Check: "address", Verdict: diagnosis.Failed, Message: err.Error(), Fix: "stop what has it, or choose another with: croft up --listen HOST:PORT"}
	}
	_ = listener.Close()
	return fine("address", "%s is free; start the controller with: croft up", address)
}

// Engines checks what an executor on this host would find.
func Engines() diagnosis.Finding {
	for _, name := range []string{"tofu", "terraform"} {
		if path, err := exec.LookPath(name); err == nil {
			return fine("engines", "%s", path)
		}
	}
	return diagnosis.Finding{
		Check: "engines", Verdict: diagnosis.Warning, Message: "neither tofu nor terraform is on PATH, so the first job would download tofu",
		Fix: "on a host without the internet, install one, or give the controller --executor-tofu-mirror",
	}
}

// Sandbox words the result of trying to make the sandbox in which jobs run.
func Sandbox(err error) diagnosis.Finding {
	if err == nil {
		return fine("sandbox", "bubblewrap can confine the jobs of stacks")
	}
	cause, fix, _ := strings.Cut(err.Error(), "; ")
	return diagnosis.Finding{
		Check: "sandbox", Verdict: diagnosis.Warning, Message: "an executor on this host would refuse jobs: " + text.Line(cause),
		Fix: text.Line(fix) + "; or run jobs unconfined, with croft up --executor-sandbox=false or croft executor run --sandbox=false",
	}
}

// ScratchDir returns a directory for trials. It is on the home's file system if that can be
// written, since whether machines can start depends on the file system.
func ScratchDir(home string) string {
	dir := nearestExisting(home)
	if unix.Access(dir+"/.", unix.W_OK|unix.X_OK) != nil {
		return os.TempDir()
	}
	return dir
}

// nearestExisting returns a path, or else the nearest of its parents that exists.
func nearestExisting(path string) string {
	for unix.Access(path, unix.F_OK) != nil && path != filepath.Dir(path) {
		path = filepath.Dir(path)
	}
	return path
}
