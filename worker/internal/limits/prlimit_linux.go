package limits

import "golang.org/x/sys/unix"

func setProcessLimitOf(pid int, limit unix.Rlimit) error {
	return unix.Prlimit(pid, unix.RLIMIT_NPROC, &limit, nil)
}
