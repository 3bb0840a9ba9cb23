package oci

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"strings"

	specs "github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/environs/internal/local"
)

// defaultPids is the constraint pids of a container that has none.
const defaultPids = 4096

// An enforcement is the means that one container has to enforce its constraints.
type enforcement struct {
	// cgroup is set if the container has a cgroup, which then limits its cores and its memory. The
	// next two say what else the host's cgroups can limit.
	cgroup     bool
	cgroupPids bool
	cgroupSwap bool

	// processRlimit is set if the kernel counts RLIMIT_NPROC for each user namespace. That limit needs
	// no cgroup, but it holds for each of the container's users by itself.
	processRlimit bool

	// disk is set if the container has a disk of its own.
	disk bool
}

func enforcementWith(group cgroup, hasDisk bool) enforcement {
	return enforcement{
		cgroup:        group != noCgroup,
		cgroupPids:    group.canLimitPids(),
		cgroupSwap:    group != noCgroup && canLimitSwap(),
		processRlimit: kernelIsAtLeast(5, 14),
		disk:          hasDisk,
	}
}

// resources returns the limits of the container's cgroup, or nil if it has none.
func (e enforcement) resources(wanted constraints.Value) *specs.LinuxResources {
	if !e.cgroup {
		return nil
	}
	limits := &specs.LinuxResources{}
	if wanted.Cores != 0 {
		// In each period, the container may use one period's worth of time for each core.
		const periodMicroseconds = 100_000
		limits.CPU = &specs.LinuxCPU{
			Period: new(uint64(periodMicroseconds)),
			Quota:  new(int64(wanted.Cores) * periodMicroseconds),
		}
	}
	if wanted.Mem != 0 {
		limits.Memory = &specs.LinuxMemory{Limit: new(wanted.Mem.Bytes())}
		if e.cgroupSwap {
			limits.Memory.Swap = new(wanted.Mem.Bytes()) // This is memory and swap together.
		}
	}
	if e.cgroupPids {
		limits.Pids = &specs.LinuxPids{Limit: int64(cmp.Or(wanted.Pids, defaultPids))}
	}
	return limits
}

// rlimits returns the limits that each of the container's processes inherits. The agent gives scripts a
// slightly lower one on processes, so that they run out of those before the agent does.
func (e enforcement) rlimits(wanted constraints.Value) []specs.POSIXRlimit {
	var limits []specs.POSIXRlimit
	if e.processRlimit {
		// Only real root could give a container more than this process may have.
		most := uint64(min(cmp.Or(wanted.Pids, defaultPids), ownProcessLimit()))
		limits = append(limits, specs.POSIXRlimit{Type: "RLIMIT_NPROC", Soft: most, Hard: most})
	}
	if !e.disk && wanted.RootDisk != 0 {
		// The agent counts the files only now and then. This stops a single one at once.
		most := min(uint64(diskBytes(wanted)), ownHardLimit(unix.RLIMIT_FSIZE))
		limits = append(limits, specs.POSIXRlimit{Type: "RLIMIT_FSIZE", Soft: most, Hard: most})
	}
	return limits
}

// limitsEnv returns the NAME=VALUE pairs that tell the agent which limits to watch.
func (e enforcement) limitsEnv(wanted constraints.Value) []string {
	var env []string
	var limits []work.Limit
	if e.cgroup && wanted.Mem != 0 {
		limits = append(limits, work.MemoryLimit)
	}
	if e.cgroupPids {
		limits = append(limits, work.ProcessLimit)
	}
	if e.disk {
		limits = append(limits, work.DiskLimit)
	} else {
		limits = append(limits, work.SharedDiskLimit)
	}
	if !e.disk && wanted.RootDisk != 0 {
		env = append(env, fmt.Sprint(work.DiskBytesVariable, "=", diskBytes(wanted)))
	}
	return append(env, work.LimitsVariable+"="+strings.Join(text.Strings(limits), " "))
}

// shortfalls returns a note for each constraint that does not hold for the container.
func (e enforcement) shortfalls(wanted constraints.Value, host local.Host, hostProcesses int) []string {
	var notes []string
	needsCgroup := wanted.Cores != 0 || wanted.Mem != 0
	if needsCgroup && !e.cgroup {
		notes = append(notes, "cores and mem cannot be enforced: no cgroup is delegated to this user")
	}
	notes = append(notes, host.Shortfalls(wanted)...)
	if wanted.Pids > hostProcesses {
		notes = append(notes, fmt.Sprintf("the host allows only %d processes", hostProcesses))
	}
	if wanted.Pids != 0 && !e.cgroupPids && !e.processRlimit {
		notes = append(notes, "pids cannot be enforced: that needs a cgroup, or Linux 5.14")
	}
	if wanted.RootDisk != 0 && !e.disk {
		notes = append(notes, "root-disk is checked only every few seconds: a disk of its own needs the host's root, loop devices and mkfs.ext4")
	}
	return notes
}

// ownProcessLimit returns the most processes that this process's user may have.
func ownProcessLimit() int { return int(min(ownHardLimit(unix.RLIMIT_NPROC), math.MaxInt32)) }

func ownHardLimit(resource int) uint64 {
	var own unix.Rlimit
	if err := unix.Getrlimit(resource, &own); err != nil {
		return math.MaxUint64
	}
	return own.Max
}

func kernelIsAtLeast(wantMajor, wantMinor int) bool {
	// On a system without the file, the version counts as 0.0.
	release, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	var major, minor int
	_, _ = fmt.Sscanf(string(release), "%d.%d", &major, &minor)
	return major > wantMajor || (major == wantMajor && minor >= wantMinor)
}
