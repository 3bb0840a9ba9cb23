package work

// LimitsVariable is set for the agent of a machine whose limits are enforced around it. It lists,
// with spaces between them, those limits that the agent can watch from inside.
const LimitsVariable = "CROFT_LIMITS"

// A Limit is one that LimitsVariable can list. It is named after its constraint.
type Limit string

// The cgroup in /sys/fs/cgroup has the first two limits. The third is the size of the file system that
// has the agent's directory.
const (
	MemoryLimit  Limit = "mem"
	ProcessLimit Limit = "pids"
	DiskLimit    Limit = "root-disk"

	// SharedDiskLimit is for a machine that writes to its host's own disk. Its agent enforces it, on the
	// files in its own directory and in WrittenDir.
	SharedDiskLimit Limit = "shared-disk"
)

// WrittenDir shows all that a machine with SharedDiskLimit has written outside its agent's directory.
const WrittenDir = "/.croft/written"

// DiskBytesVariable has the constraint root-disk, in bytes, if a machine with SharedDiskLimit has that.
const DiskBytesVariable = "CROFT_DISK_BYTES"
