package limits

import "golang.org/x/sys/unix"

func limitOf(pid, resource int) (unix.Rlimit, error) {
	var limit unix.Rlimit
	err := unix.Prlimit(pid, resource, nil, &limit)
	return limit, err
}

func setLimitOf(pid, resource int, limit unix.Rlimit) error {
	return unix.Prlimit(pid, resource, &limit, nil)
}
