package limits

import (
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/internal/durable"
)

const (
	// remembered is how long a limit is still named after it was last reached.
	remembered = 10 * time.Minute

	// A disk with less room than this counts as full.
	minFreeBytes = 1 << 20
)

// A Watch notices when a machine reaches one of its limits. It is not safe for concurrent use.
type Watch struct {
	limits []work.Limit

	// cgroup is the machine's /sys/fs/cgroup, and diskDir is a directory on its disk.
	cgroup  fs.FS
	diskDir string

	sharedDisk *sharedDisk

	// These are the cgroup's counters, as they were last read.
	oomKills         int
	peakProcessCount int

	// reachedAt has when each limit was last found to be reached.
	reachedAt map[work.Limit]time.Time
}

// NewWatch returns a watch on the limits that this agent's environment lists, or nil if that lists
// none. What has happened before it was made is not reported.
func NewWatch(agentDir string) *Watch {
	limits := enforcedLimits()
	if len(limits) == 0 {
		return nil
	}
	return newWatch(limits, os.DirFS("/sys/fs/cgroup"), agentDir)
}

// enforcedLimits returns the limits that this process's environment lists.
func enforcedLimits() []work.Limit {
	return text.As[work.Limit](strings.Fields(os.Getenv(work.LimitsVariable)))
}

func newWatch(limits []work.Limit, cgroup fs.FS, diskDir string) *Watch {
	w := &Watch{limits: limits, cgroup: cgroup, diskDir: diskDir, reachedAt: map[work.Limit]time.Time{}}
	w.sharedDisk = newSharedDisk(diskDir)
	w.oomKills = w.readOOMKills()
	w.peakProcessCount = w.readPids("pids.peak")
	return w
}

// Reached names the limits that the machine has reached lately, in words for its status. It returns
// "" if there are none. The words have no changing figure, since each change is a line of history.
func (w *Watch) Reached() string {
	var messages []string
	for _, limit := range w.limits {
		if w.hasJustReached(limit) {
			w.reachedAt[limit] = time.Now()
		}
		if at, ever := w.reachedAt[limit]; ever && time.Since(at) < remembered {
			messages = append(messages, w.describe(limit))
		}
	}
	return text.Clauses(messages...)
}

func (w *Watch) hasJustReached(limit work.Limit) bool {
	switch limit {
	case work.MemoryLimit:
		before := w.oomKills
		w.oomKills = w.readOOMKills()
		return w.oomKills > before
	case work.ProcessLimit:
		return w.hasJustRunOutOfProcesses()
	case work.DiskLimit:
		return durable.FreeBytes(w.diskDir) < minFreeBytes
	case work.SharedDiskLimit:
		go w.sharedDisk.check() // The next call has its outcome.
		return w.sharedDisk.isExceeded.Load()
	default:
		return false // Only a later release knows this limit.
	}
}

func (w *Watch) hasJustRunOutOfProcesses() bool {
	most := w.readPids("pids.current")

	// The peak shows a burst that has already ended.
	if peak := w.readPids("pids.peak"); peak > w.peakProcessCount {
		w.peakProcessCount = peak
		most = max(most, peak)
	}
	limit := w.readPids("pids.max")
	return limit > 0 && most >= limit-agentReserve
}

func (w *Watch) describe(limit work.Limit) string {
	switch limit {
	case work.MemoryLimit:
		return "out of memory: the kernel has killed processes; raise the constraint mem"
	case work.ProcessLimit:
		return fmt.Sprintf("out of processes: the limit is %d; raise the constraint pids", w.readPids("pids.max"))
	case work.SharedDiskLimit:
		if w.sharedDisk.bound == 0 {
			return "out of disk space: the host's disk is nearly full, and this machine was filling it"
		}
		return "out of disk space; raise the constraint root-disk, or make room on the host"
	default:
		return "out of disk space; raise the constraint root-disk"
	}
}

// readOOMKills returns how often the machine has run out of memory. Under cgroup v2, only the local
// counters leave out the containers that have reached a limit of their own.
func (w *Watch) readOOMKills() int {
	counters := w.readCgroupFile("memory.events.local", "memory/memory.oom_control")
	for line := range strings.Lines(counters) {
		// The file of v2 has "oom" before "oom_kill". That of v1 has only the latter.
		if name, count, _ := strings.Cut(line, " "); name == "oom" || name == "oom_kill" {
			return parseCount(count)
		}
	}
	return 0
}

// readPids returns the number in a file of the controller pids, or 0 if it has none.
func (w *Watch) readPids(name string) int {
	return parseCount(w.readCgroupFile(name, "pids/"+name))
}

// readCgroupFile returns the content of a file, which has one path under cgroup v2 and another under
// v1. It returns "" if the kernel has no such file.
func (w *Watch) readCgroupFile(pathInV2, pathInV1 string) string {
	content, err := fs.ReadFile(w.cgroup, pathInV2)
	if err != nil {
		content, _ = fs.ReadFile(w.cgroup, pathInV1)
	}
	return string(content)
}

// parseCount returns 0 for anything but a number, such as "max".
func parseCount(content string) int {
	count, _ := strconv.Atoi(strings.TrimSpace(content))
	return count
}
