package pivot

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"syscall"
)

// oldRoot is where the staging root is mounted while its mounts are carried over. The empty
// directory stays in the container, so that a later boot has nothing to write.
const oldRoot = "/.croft-staging"

func init() {
	if len(os.Args) < 2 || os.Args[1] != subcommand {
		return
	}
	err := pivotAndExec(os.Args[2:])
	fmt.Fprintln(os.Stderr, "croft: cannot enter the image:", err)
	os.Exit(1)
}

// pivotAndExec changes the root, and replaces this process with the container's real command. It
// returns only if it fails.
func pivotAndExec(args []string) error {
	if os.Getpid() != 1 {
		return errors.New("this is only for the first process of a container")
	}
	mountPoints, command, err := splitArguments(args)
	if err != nil {
		return err
	}
	if err := changeRoot(mountPoints); err != nil {
		return err
	}
	err = syscall.Exec(command[0], command, os.Environ())
	return fmt.Errorf("cannot run %s: %w", command[0], err)
}

// splitArguments reads the arguments that Command puts after the subcommand.
func splitArguments(args []string) (mountPoints, command []string, err error) {
	separatorIndex := slices.Index(args, separator)
	if separatorIndex < 0 || separatorIndex == len(args)-1 {
		return nil, nil, errors.New("there is no command to run")
	}
	return args[:separatorIndex], args[separatorIndex+1:], nil
}

// changeRoot makes NewRoot the root, and carries mounts over from the staging root. It mounts only
// after the root has changed. A link in the image, such as one from /var/lib to /data, then leads
// to the same place as it does for every other program in the container.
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
		if err := bindMount(oldRoot+mountPoint, mountPoint); err != nil {
			return fmt.Errorf("cannot mount %s: %w", mountPoint, err)
		}
	}
	if err := syscall.Unmount(oldRoot, syscall.MNT_DETACH); err != nil {
		return os.NewSyscallError("umount", err)
	}
	return nil
}

// bindMount mounts source, with all mounts below it, at target. Each mount keeps its options, so
// one that is read-only stays so.
func bindMount(source, target string) error {
	if err := makeDirFollowingLinks(target); err != nil {
		return err
	}
	return syscall.Mount(source, target, "", syscall.MS_BIND|syscall.MS_REC, "")
}

// makeDirFollowingLinks is like os.MkdirAll, but it also creates the target of a link that leads
// nowhere. The recursion ends for a loop of links, since os.Stat fails there with another error
// than os.ErrNotExist.
func makeDirFollowingLinks(dir string) error {
	_, err := os.Stat(dir)
	if err == nil {
		return nil
	}
	if !errors.Is(err, os.ErrNotExist) {
		return err
	}

	parent := path.Dir(dir)
	if err := makeDirFollowingLinks(parent); err != nil {
		return err
	}
	target, err := os.Readlink(dir)
	if isLink := err == nil; !isLink {
		return os.Mkdir(dir, 0o755)
	}
	if !path.IsAbs(target) {
		target = path.Join(parent, target)
	}
	return makeDirFollowingLinks(target)
}
