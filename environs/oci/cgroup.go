package oci

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"
	specs "github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/instance"
)

const cgroupRoot = "/sys/fs/cgroup"

// A cgroup is where a container's limits are set. The zero value is none.
//
// It is never below the cgroup of whoever starts the container, so that stopping
// that service leaves the container running.
type cgroup struct {
	path    string
	systemd bool // the user's systemd makes it
}

func chooseCgroup(id instance.ID, u user) cgroup {
	direct := cgroup{path: "/" + string(id)}
	writable := func(dir string) bool { return unix.Access(dir, unix.W_OK) == nil }
	switch {
	case !unified():
		if writable(cgroupRoot+"/memory") && writable(cgroupRoot+"/cpu") {
			return direct
		}
	case writable(cgroupRoot):
		if u == realRoot || (hasControllers(cgroupRoot) && vacateRoot() == nil) {
			return direct
		}
	case hasControllers(fmt.Sprintf("%s/user.slice/user-%d.slice/user@%[2]d.service", cgroupRoot, os.Geteuid())):
		return cgroup{path: "user.slice:croft:" + string(id), systemd: true}
	}
	return cgroup{}
}

// unified reports whether the host has cgroup v2 alone.
func unified() bool {
	_, err := os.Stat(cgroupRoot + "/cgroup.controllers")
	return err == nil
}

func hasControllers(dir string) bool {
	data, _ := os.ReadFile(dir + "/cgroup.controllers")
	controllers := strings.Fields(string(data))
	return slices.Contains(controllers, "cpu") && slices.Contains(controllers, "memory")
}

// vacateRoot moves a machine's own processes into a leaf. Under cgroup v2, a
// cgroup that has processes cannot hand controllers to its children.
func vacateRoot() error {
	const leaf = cgroupRoot + "/init"
	if err := os.MkdirAll(leaf, 0o755); err != nil {
		return errors.Trace(err)
	}
	for _, pid := range processesIn(cgroupRoot) {
		if err := os.WriteFile(leaf+"/cgroup.procs", []byte(strconv.Itoa(pid)), 0); err != nil && !errors.Is(err, unix.ESRCH) {
			return errors.Trace(err)
		}
	}
	return nil
}

func processesIn(dir string) []int {
	data, _ := os.ReadFile(dir + "/cgroup.procs")
	var pids []int
	for _, field := range strings.Fields(string(data)) {
		if pid, err := strconv.Atoi(field); err == nil && pid > 0 {
			pids = append(pids, pid)
		}
	}
	return pids
}

func hierarchies() []string {
	if unified() {
		return []string{cgroupRoot}
	}
	var dirs []string
	entries, _ := os.ReadDir(cgroupRoot)
	for _, entry := range entries {
		if entry.IsDir() {
			dirs = append(dirs, filepath.Join(cgroupRoot, entry.Name()))
		}
	}
	return dirs
}

// create makes the cgroup and gives the container its directories, but not the
// files with its limits. So it can limit its own containers and not free itself.
func (c cgroup) create(u user) error {
	if c.path == "" || u != realRoot {
		return nil
	}
	given := []string{"."}
	if unified() {
		given = append(given, "cgroup.procs", "cgroup.subtree_control", "cgroup.threads")
	}
	for _, hierarchy := range hierarchies() {
		if err := os.MkdirAll(hierarchy+c.path, 0o755); err != nil {
			return errors.Trace(err)
		}
		for _, name := range given {
			if err := u.give(filepath.Join(hierarchy+c.path, name)); err != nil {
				return errors.Trace(err)
			}
		}
	}
	return nil
}

func (c cgroup) resources(wanted constraints.Value) *specs.LinuxResources {
	const period = 100_000 // microseconds
	if c.path == "" {
		return nil
	}
	resources := &specs.LinuxResources{}
	if wanted.Cores != 0 {
		resources.CPU = &specs.LinuxCPU{Period: new(uint64(period)), Quota: new(int64(wanted.Cores) * period)}
	}
	if wanted.Mem != 0 {
		resources.Memory = &specs.LinuxMemory{Limit: new(wanted.Mem.Bytes())}
	}
	return resources
}

// removeCgroup ends whatever is in an instance's cgroup, and removes it with all
// that are below it.
func removeCgroup(ctx context.Context, id instance.ID) error {
	var dirs []string
	for _, hierarchy := range hierarchies() {
		_ = filepath.WalkDir(filepath.Join(hierarchy, string(id)), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				dirs = append(dirs, path)
			}
			return nil
		})
	}
	for _, dir := range slices.Backward(dirs) {
		for pause := time.Millisecond; ; pause *= 2 {
			err := os.Remove(dir)
			if err == nil || errors.Is(err, fs.ErrNotExist) {
				break
			}
			for _, pid := range processesIn(dir) {
				_ = unix.Kill(pid, unix.SIGKILL)
			}
			select {
			case <-time.After(pause):
			case <-ctx.Done():
				return errors.Annotate(err, "cannot remove the cgroup")
			}
		}
	}
	return nil
}
