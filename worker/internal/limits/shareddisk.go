package limits

import (
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/work"
)

const (
	// A disk is nearly full when it has less room than a tenth of its size, and than maxHostReserve.
	maxHostReserve = 10 << 30

	// restFactor is how many times as long as a count of the files has taken passes before the next.
	restFactor = 10
)

// A diskRoom is the state of a file system, in bytes.
type diskRoom struct{ size, free int64 }

func (r diskRoom) isNearlyFull() bool { return r.free < min(r.size/10, maxHostReserve) }

// fillsTheDisk is the rule for every machine that shares its host's disk. Once that is nearly full, the
// machine may not grow by more than is left. So the machine that fills a disk is stopped, and neither its
// small neighbours nor its idle ones are.
func fillsTheDisk(growthSinceNearlyFull int64, room diskRoom) bool {
	return room.isNearlyFull() && growthSinceNearlyFull > room.free
}

// A sharedDisk enforces work.SharedDiskLimit. While the machine has used too much, a process of its users
// that writes to a file gets SIGXFSZ, which ends most programs. It can still delete files.
type sharedDisk struct {
	// dirs have the machine's files. Those in containersDir count only towards its bound, since the agent
	// of each container looks after the host's disk itself.
	dirs          []string
	containersDir string

	// bound is 0 for a machine without the constraint root-disk.
	bound int64

	// isExceeded is the outcome of the latest check.
	isExceeded atomic.Bool

	// checking is held during a check, and guards the fields below.
	checking sync.Mutex

	// own and ofContainers are the latest count, in bytes. That was made when the disk had roomAtCount,
	// and holds until nextCount.
	own, ofContainers int64
	roomAtCount       diskRoom
	nextCount         time.Time

	// least is the least that own has been since the disk became nearly full.
	least int64

	// mayHaveBlocked is set at first too, since an earlier agent may have blocked writes.
	mayHaveBlocked bool
}

func newSharedDisk(agentDir string) *sharedDisk {
	bound, _ := strconv.ParseInt(os.Getenv(work.DiskBytesVariable), 10, 64) // Without the variable there is none.
	return &sharedDisk{
		dirs:           []string{agentDir, work.WrittenDir},
		containersDir:  filepath.Join(agentDir, launch.ContainersDir),
		bound:          bound,
		least:          math.MaxInt64,
		mayHaveBlocked: true,
	}
}

// check blocks or unblocks writes, unless another check is under way. It can take seconds.
func (d *sharedDisk) check() {
	if !d.checking.TryLock() {
		return
	}
	defer d.checking.Unlock()

	room, err := measureRoom(d.dirs[0])
	if err != nil {
		return
	}
	d.countIfDue(room)

	hasReachedBound := d.bound > 0 && d.own+d.ofContainers >= d.bound
	isExceeded := hasReachedBound || fillsTheDisk(d.own-d.least, room)
	if isExceeded || d.mayHaveBlocked {
		pids := usersProcesses()
		if d.bound == 0 || (isExceeded && !hasReachedBound) {
			pids = slices.DeleteFunc(pids, isInContainer)
		}
		setWritesBlocked(pids, isExceeded)
	}
	d.mayHaveBlocked = isExceeded
	d.isExceeded.Store(isExceeded)
}

// countIfDue counts the machine's files, which most machines never need to do.
func (d *sharedDisk) countIfDue(room diskRoom) {
	if !room.isNearlyFull() {
		d.least = math.MaxInt64
	}
	needsCount := d.bound > 0 || room.isNearlyFull()
	if !needsCount || room == d.roomAtCount || time.Now().Before(d.nextCount) {
		return
	}

	began := time.Now()
	d.own = countBytes(d.dirs, d.containersDir)
	if d.bound > 0 {
		d.ofContainers = countBytes([]string{d.containersDir}, "")
	}
	d.least = min(d.least, d.own)
	d.roomAtCount = room
	d.nextCount = time.Now().Add(restFactor * time.Since(began))
}

// isInContainer reports whether a process is in a PID namespace below this one's.
func isInContainer(pid int) bool {
	own, _ := os.Readlink("/proc/self/ns/pid")
	other, _ := os.Readlink(fmt.Sprintf("/proc/%d/ns/pid", pid)) // It is "" for a process that has ended.
	return other != own
}

func measureRoom(dir string) (diskRoom, error) {
	var fileSystem unix.Statfs_t
	if err := unix.Statfs(dir, &fileSystem); err != nil {
		return diskRoom{}, err
	}
	blockSize := uint64(fileSystem.Bsize)
	return diskRoom{size: int64(fileSystem.Blocks * blockSize), free: int64(fileSystem.Bavail * blockSize)}, nil
}

// countBytes returns how much room the files in some directories take. It skips one directory, and
// what it cannot read.
func countBytes(dirs []string, skipped string) int64 {
	const blockSize = 512
	var total int64
	for _, dir := range dirs {
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if path == skipped {
				return fs.SkipDir
			}
			if err != nil {
				return nil //nolint:nilerr // a file may be deleted at any moment
			}
			if info, err := entry.Info(); err == nil && !entry.IsDir() {
				// Each name of a file counts for its share.
				stat := info.Sys().(*syscall.Stat_t)
				total += stat.Blocks * blockSize / max(int64(stat.Nlink), 1)
			}
			return nil
		})
	}
	return total
}

// usersProcesses returns the ids of the scripts and commands of this machine, and of all that they have
// started. They are known by the score that StartScript and StartCommand have given them.
func usersProcesses() []int {
	scoreFiles, _ := filepath.Glob("/proc/[0-9]*/oom_score_adj") // The pattern is well formed.
	var pids []int
	for _, path := range scoreFiles {
		if score, err := os.ReadFile(path); err == nil && string(score) == killFirst+"\n" {
			pids = append(pids, parseCount(filepath.Base(filepath.Dir(path))))
		}
	}
	return pids
}

// setWritesBlocked sets the processes' limit on the size of a file to nothing, or lifts such a limit.
func setWritesBlocked(pids []int, blocked bool) {
	for _, pid := range pids {
		// These calls fail for a process that has just ended.
		limit, err := limitOf(pid, unix.RLIMIT_FSIZE)
		if err != nil || (limit.Cur == 0) == blocked {
			continue
		}
		limit.Cur = limit.Max
		if blocked {
			limit.Cur = 0
		}
		_ = setLimitOf(pid, unix.RLIMIT_FSIZE, limit)
	}
}
