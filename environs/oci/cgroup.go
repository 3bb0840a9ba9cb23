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
	"golang.org/x/sys/unix"

	"github.com/croftworks/croft/core/instance"
)

const (
	cgroupRoot = "/sys/fs/cgroup"

	// machineSlice is where systemd keeps a host's containers and virtual machines.
	machineSlice = "machine.slice"

	// scopePrefix begins the name of the unit that systemd makes for a container.
	scopePrefix = "runc"
)

// A cgroup is the control group in which a container's limits are enforced. It is never below the
// cgroup of the process that starts the container, so stopping that process's service leaves the
// container running.
type cgroup struct {
	// path is in the form that runc's config takes.
	path string

	// systemdDir is set if runc must ask systemd to create the cgroup. It is the directory of the cgroup
	// whose controllers that systemd has.
	systemdDir string
}

func (c cgroup) isViaSystemd() bool { return c.systemdDir != "" }

// systemdScope returns a cgroup that systemd delegates to the container, and removes with its last process.
func systemdScope(systemdDir, slice string, id instance.ID) cgroup {
	return cgroup{path: slice + ":" + scopePrefix + ":" + string(id), systemdDir: systemdDir}
}

// noCgroup is for a container whose limits cannot be enforced.
var noCgroup = cgroup{}

// chooseCgroup returns the cgroup that this process can give to an instance, or noCgroup. If this
// process is itself in a container with cgroup v2, it first moves that container's processes into a
// child cgroup. The caller tells the user if limits cannot be enforced.
func chooseCgroup(id instance.ID, p privilege) cgroup {
	topLevel := cgroup{path: "/" + string(id)}

	if !hasCgroupV2() {
		if isWritable(cgroupRoot+"/memory") && isWritable(cgroupRoot+"/cpu") {
			return topLevel
		}
		return noCgroup
	}

	if !isWritable(cgroupRoot) {
		if canLimitCPUAndMemory(userServiceCgroup()) {
			return systemdScope(userServiceCgroup(), "user.slice", id)
		}
		return noCgroup
	}

	if p == realRoot && isDir("/run/systemd/system") {
		// The whole tree is systemd's, which may take the controllers away from a cgroup that it does not know.
		return systemdScope(cgroupRoot, machineSlice, id)
	}
	if p == realRoot {
		return topLevel
	}
	// Only real root may write in the host's root cgroup. So this process runs in a container, and
	// sees that container's cgroup as the root.
	if !canLimitCPUAndMemory(cgroupRoot) {
		return noCgroup
	}
	if err := moveRootProcessesToLeaf(); err != nil {
		return noCgroup
	}
	return topLevel
}

// userServiceCgroup is the directory of the cgroup that systemd delegates to this user.
func userServiceCgroup() string {
	return fmt.Sprintf("%s/user.slice/user-%d.slice/user@%[2]d.service", cgroupRoot, os.Geteuid())
}

// hasCgroupV2 reports whether the host has cgroup v2 alone, and not v1 or a mix of both.
func hasCgroupV2() bool {
	_, err := os.Stat(cgroupRoot + "/cgroup.controllers")
	return err == nil
}

func isWritable(dir string) bool { return unix.Access(dir, unix.W_OK) == nil }

// canLimitCPUAndMemory reports whether a cgroup of v2 has the controllers cpu and memory.
func canLimitCPUAndMemory(cgroupDir string) bool {
	return hasController(cgroupDir, "cpu") && hasController(cgroupDir, "memory")
}

func hasController(cgroupDir, name string) bool {
	data, err := os.ReadFile(cgroupDir + "/cgroup.controllers")
	return err == nil && slices.Contains(strings.Fields(string(data)), name)
}

func (c cgroup) canLimitPids() bool {
	switch {
	case c == noCgroup:
		return false
	case c.isViaSystemd():
		return hasController(c.systemdDir, "pids")
	case hasCgroupV2():
		return hasController(cgroupRoot, "pids")
	default:
		return isWritable(cgroupRoot + "/pids")
	}
}

// canLimitSwap reports whether the kernel accounts for swap. If it does not, runc fails on a limit.
func canLimitSwap() bool {
	// Under v2 the host's root cgroup lacks the file. That of a container has it.
	for _, pattern := range []string{"/memory.swap.max", "/*/memory.swap.max", "/memory/memory.memsw.limit_in_bytes"} {
		if found, _ := filepath.Glob(cgroupRoot + pattern); len(found) > 0 {
			return true
		}
	}
	return false
}

// moveRootProcessesToLeaf moves the processes of the root cgroup into its child "init". Under v2,
// a cgroup that has processes of its own cannot hand controllers to its children.
func moveRootProcessesToLeaf() error {
	const leaf = cgroupRoot + "/init"
	if err := os.MkdirAll(leaf, 0o755); err != nil {
		return errors.Trace(err)
	}
	for _, pid := range processesIn(cgroupRoot) {
		err := os.WriteFile(leaf+"/cgroup.procs", []byte(strconv.Itoa(pid)), 0)
		if errors.Is(err, unix.ESRCH) {
			continue // The process has ended.
		}
		if err != nil {
			return errors.Trace(err)
		}
	}
	return nil
}

// processesIn returns the ids of the processes in a cgroup, or none if the cgroup cannot be read.
func processesIn(cgroupDir string) []int {
	data, err := os.ReadFile(cgroupDir + "/cgroup.procs")
	if err != nil {
		return nil
	}
	var pids []int
	for _, field := range strings.Fields(string(data)) {
		// A process in another PID namespace is listed as 0. To signal 0 would hit this process's
		// group.
		if pid, err := strconv.Atoi(field); err == nil && pid > 0 {
			pids = append(pids, pid)
		}
	}
	return pids
}

// cgroupHierarchies returns the top directory of each tree of cgroups. Version 2 has one tree, and
// version 1 has one for each controller.
func cgroupHierarchies() []string {
	if hasCgroupV2() {
		return []string{cgroupRoot}
	}
	// A system without the directory has no cgroups.
	entries, _ := os.ReadDir(cgroupRoot)
	var hierarchies []string
	for _, entry := range entries {
		if entry.IsDir() {
			hierarchies = append(hierarchies, filepath.Join(cgroupRoot, entry.Name()))
		}
	}
	return hierarchies
}

// delegate creates the cgroup for a container of real root. The container's user gets the cgroup's
// directory, but not the files that hold its limits. So the container can limit its own containers,
// and cannot lift the limits on itself. Under any other privilege, and under systemd, runc does that.
func (c cgroup) delegate(ids idRange) error {
	if c == noCgroup || c.isViaSystemd() || ids.privilege != realRoot {
		return nil
	}
	delegatedNames := []string{"."}
	if hasCgroupV2() {
		delegatedNames = append(delegatedNames, "cgroup.procs", "cgroup.subtree_control", "cgroup.threads")
	}

	for _, hierarchy := range cgroupHierarchies() {
		dir := filepath.Join(hierarchy, c.path)
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return errors.Trace(err)
		}
		for _, name := range delegatedNames {
			if err := ids.chownToContainerRoot(filepath.Join(dir, name)); err != nil {
				return errors.Trace(err)
			}
		}
	}
	return nil
}

// removeCgroup removes an instance's cgroup, if it has one, with all cgroups below that. It kills any
// process that is still in them.
func removeCgroup(ctx context.Context, id instance.ID) error {
	scope := fmt.Sprintf("%s-%s.scope", scopePrefix, id)
	candidates := []string{filepath.Join(cgroupRoot, machineSlice, scope), filepath.Join(userServiceCgroup(), "user.slice", scope)}
	for _, hierarchy := range cgroupHierarchies() {
		candidates = append(candidates, filepath.Join(hierarchy, string(id)))
	}

	var dirs []string
	for _, top := range candidates {
		// What cannot be read is skipped. Most often the cgroup does not exist.
		_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				dirs = append(dirs, path)
			}
			return nil
		})
	}

	// The walk lists a parent before its children, and the children must be removed first.
	for _, dir := range slices.Backward(dirs) {
		if err := killAndRemoveCgroupDir(ctx, dir); err != nil {
			return err
		}
	}
	return nil
}

// killAndRemoveCgroupDir removes a cgroup that has no children. The kernel refuses that while the
// cgroup has processes, so those are killed until the removal succeeds or ctx ends.
func killAndRemoveCgroupDir(ctx context.Context, dir string) error {
	for pause := time.Millisecond; ; pause *= 2 {
		err := os.Remove(dir)
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			return nil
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
