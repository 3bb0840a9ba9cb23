package pivot

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"syscall"
)

// oldRoot is where the staging root is while its mounts are taken over. The empty directory
// stays, so that a later boot has nothing to write.
const oldRoot = "/.croft-staging"

func init() {
	if len(os.Args) < 2 || os.Args[1] != verb {
		return
	}
	err := run(os.Args[2:])
	fmt.Fprintln(os.Stderr, "croft: cannot enter the image:", err)
	os.Exit(1)
}

// run returns only if it fails.
func run(args []string) error {
	if os.Getpid() != 1 {
		return errors.New("this is only for the first process of a container")
	}
	end := slices.Index(args, separator)
	if end < 0 || end == len(args)-1 {
		return errors.New("there is no command to run")
	}
	mountPoints, command := args[:end], args[end+1:]
	if err := changeRoot(mountPoints); err != nil {
		return err
	}
	err := syscall.Exec(command[0], command, os.Environ())
	return fmt.Errorf("cannot run %s: %w", command[0], err)
}

// changeRoot mounts only after the root has changed. A link in the image, such as one from
// /var/lib to /data, then leads where it does for every other program of the container.
func changeRoot(mountPoints []string) error {
	if err := os.MkdirAll(NewRoot+oldRoot, 0o755); err != nil {
		return err
	}
	if err := syscall.PivotRoot(NewRoot, NewRoot+oldRoot); err != nil {
		return os.NewSyscallError("pivot_root", err)
	}
	if err := os.Chdir("/"); err != nil {
		return err
	}
	for _, mountPoint := range mountPoints {
		if err := bind(oldRoot+mountPoint, mountPoint); err != nil {
			return fmt.Errorf("cannot mount %s: %w", mountPoint, err)
		}
	}
	return os.NewSyscallError("umount", syscall.Unmount(oldRoot, syscall.MNT_DETACH))
}

// bind keeps the options of the mounts at source, such as that one is read-only.
func bind(source, target string) error {
	if err := makeDir(target); err != nil {
		return err
	}
	return syscall.Mount(source, target, "", syscall.MS_BIND|syscall.MS_REC, "")
}

// makeDir is os.MkdirAll, but it also makes the target of a link that leads nowhere. The
// kernel reports a loop of links as another error than that, so the recursion ends.
func makeDir(dir string) error {
	_, err := os.Stat(dir)
	if !errors.Is(err, os.ErrNotExist) {
		return err
	}
	parent := path.Dir(dir)
	if err := makeDir(parent); err != nil {
		return err
	}
	target, err := os.Readlink(dir)
	if err != nil {
		return os.Mkdir(dir, 0o755)
	}
	if path.IsAbs(target) {
		return makeDir(target)
	}
	return makeDir(path.Join(parent, target))
}
