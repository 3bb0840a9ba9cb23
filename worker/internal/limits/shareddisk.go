package limits

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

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

// hasUsedTooMuch is the rule for a machine that shares its host's disk. It may not use more than its
// bound, if it has one. Nor may it have more than is left, once the disk is nearly full. So the machine
// that fills a disk is stopped, and its small neighbours are not.
func hasUsedTooMuch(used, bound int64, room diskRoom) bool {
	return (bound > 0 && used >= bound) || (room.isNearlyFull() && used > room.free)
}

// A sharedDisk enforces work.SharedDiskLimit. While the machine has used too much, its users' processes
// cannot write to files, as on a full disk. They can still delete them.
type sharedDisk struct {
	dirs  []string
	bound int64

	// isExceeded is the outcome of the latest check.
	isExceeded atomic.Bool

	// checking is held during a check, and guards the fields below.
	checking sync.Mutex

	// used is the latest count. It was made when the disk had roomAtCount, and holds until nextCount.
	used        int64
	roomAtCount diskRoom
	nextCount   time.Time

	// mayHaveBlocked is set at first too, since an earlier agent may have blocked writes.
	mayHaveBlocked bool
}

func newSharedDisk(agentDir string) *sharedDisk {
	bound, _ := strconv.ParseInt(os.Getenv(work.DiskBytesVariable), 10, 64) // Without the variable there is none.
	return &sharedDisk{dirs: []string{agentDir, work.WrittenDir}, bound: bound, mayHaveBlocked: true}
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
	// Most machines never need to count their files.
	needsCount := d.bound > 0 || room.isNearlyFull()
	if needsCount && room != d.roomAtCount && !time.Now().Before(d.nextCount) {
		began := time.Now()
		d.used = countBytes(d.dirs)
		d.roomAtCount = room
		d.nextCount = time.Now().Add(restFactor * time.Since(began))
	}

	isExceeded := hasUsedTooMuch(d.used, d.bound, room)
	if isExceeded || d.mayHaveBlocked {
		setWritesBlocked(usersProcesses(), isExceeded)
	}
	d.mayHaveBlocked = isExceeded
	d.isExceeded.Store(isExceeded)
}

func measureRoom(dir string) (diskRoom, error) {
	var fileSystem unix.Statfs_t
	if err := unix.Statfs(dir, &fileSystem); err != nil {
		return diskRoom{}, err
	}
	blockSize := uint64(fileSystem.Bsize)
	return diskRoom{size: int64(fileSystem.Blocks * blockSize), free: int64(fileSystem.Bavail * blockSize)}, nil
}

// countBytes returns how much room the files in some directories take. It skips what it cannot read.
func countBytes(dirs []string) int64 {
	const blockSize = 512
	var total int64
	for _, dir := range dirs {
		_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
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
