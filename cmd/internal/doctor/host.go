package doctor

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/croftworks/croft/core/diagnosis"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/linkage"
)

// Less free space than minFreeSpace is a failure, and less than ampleFreeSpace is a warning.
const (
	minFreeSpace   = 256 << 20
	ampleFreeSpace = 2 << 30
)

// CheckProgram checks that the croft at path is static, and so can be the agent of any machine.
func CheckProgram(path string) diagnosis.Finding {
	if linkage.Loader(path) == "" {
		return passed("program", path+" can be the agent of any machine of its platform")
	}
	return warning("program",
		path+" is not static, so it is an agent only for machines that have this host's C library",
		"install a release, or build it with CGO_ENABLED=0; "+
			"a controller also takes such a one with: croft controller add-binary FILE")
}

// CheckDisk checks that a home, which may not exist yet, can be written and has room.
func CheckDisk(home string) diagnosis.Finding {
	dir := nearestExisting(home)
	free, err := writableSpace(dir)
	if err != nil {
		message := fmt.Sprintf("cannot write in %s: %v", dir, err)
		return failed("disk", message, "set CROFT_HOME to a directory of your own")
	}
	return judgeFreeSpace(home, free)
}

// writableSpace returns how many bytes this user can still write in a directory.
func writableSpace(dir string) (float64, error) {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return 0, unix.ENOTDIR
	}
	if err := unix.Access(dir, unix.W_OK|unix.X_OK); err != nil {
		return 0, err
	}
	var fileSystem unix.Statfs_t
	if err := unix.Statfs(dir, &fileSystem); err != nil {
		return 0, err
	}
	return float64(fileSystem.Bavail) * float64(fileSystem.Bsize), nil
}

func judgeFreeSpace(home string, freeBytes float64) diagnosis.Finding {
	const gib = 1 << 30
	const fix = "free some, or set CROFT_HOME elsewhere: agents, images and providers take hundreds of MiB each"

	message := fmt.Sprintf("%s has %.1f GiB free", home, freeBytes/gib)
	switch {
	case freeBytes < minFreeSpace:
		return failed("disk", message, fix)
	case freeBytes < ampleFreeSpace:
		return warning("disk", message, fix)
	default:
		return passed("disk", message)
	}
}

// CheckAddress checks that a controller which does not run yet could listen on an address.
func CheckAddress(ctx context.Context, address string) diagnosis.Finding {
	var config net.ListenConfig
	listener, err := config.Listen(ctx, "tcp", address)
	if err != nil {
		return failed("address", err.Error(), "stop what has it, or choose another with: croft up --listen HOST:PORT")
	}
	_ = listener.Close()
	return passed("address", address+" is free; start the controller with: croft up")
}

// CheckEngines checks whether an executor on this host would find OpenTofu or Terraform.
func CheckEngines() diagnosis.Finding {
	for _, name := range []string{"tofu", "terraform"} {
		if path, err := exec.LookPath(name); err == nil {
			return passed("engines", path)
		}
	}
	return warning("engines",
		"neither tofu nor terraform is on PATH, so the first job would download tofu",
		"on a host without the internet, install one, or give the controller --executor-tofu-mirror")
}

// SandboxFinding turns the result of a try to make the sandbox for jobs into a finding.
func SandboxFinding(probeErr error) diagnosis.Finding {
	if probeErr == nil {
		return passed("sandbox", "bubblewrap can confine the jobs of stacks")
	}
	cause, fix, _ := splitCauseAndFix(probeErr.Error())
	return warning("sandbox",
		"an executor on this host would refuse jobs: "+text.Line(cause),
		text.Line(fix)+"; or run jobs unconfined, "+
			"with croft up --executor-sandbox=false or croft executor run --sandbox=false")
}

// ScratchDir returns a directory in which trial containers can be made. Whether machines can start
// depends on the file system, so the directory is on the home's file system if that is writable.
func ScratchDir(home string) string {
	dir := nearestExisting(home)
	// The trailing dot makes the check fail for anything but a directory.
	if err := unix.Access(dir+"/.", unix.W_OK|unix.X_OK); err != nil {
		return os.TempDir()
	}
	return dir
}

// nearestExisting returns path if it exists, and otherwise the nearest of its parents that does.
func nearestExisting(path string) string {
	for {
		exists := unix.Access(path, unix.F_OK) == nil
		parent := filepath.Dir(path)
		if exists || parent == path {
			return path
		}
		path = parent
	}
}
