package oci

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"github.com/juju/errors"
	"golang.org/x/sys/unix"
)

// mountWithShiftedIDs mounts source at target. A file that has an id in the shared block appears there with
// the same place in the block which begins at shownFirst.
func mountWithShiftedIDs(source, target string, shownFirst int, access mountAccess) error {
	mapping, err := newUserNamespace(syscall.SysProcIDMap{ContainerID: sharedFirstID, HostID: shownFirst, Size: idsPerContainer})
	if err != nil {
		return err
	}
	defer func() { _ = mapping.Close() }()

	tree, err := unix.OpenTree(unix.AT_FDCWD, source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return os.NewSyscallError("open_tree", err)
	}
	defer func() { _ = unix.Close(tree) }()

	attributes := &unix.MountAttr{
		Attr_set:    unix.MOUNT_ATTR_IDMAP,
		Propagation: unix.MS_PRIVATE,
		Userns_fd:   uint64(mapping.Fd()),
	}
	if access == readOnly {
		attributes.Attr_set |= unix.MOUNT_ATTR_RDONLY
	}
	if err := unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH, attributes); err != nil {
		return os.NewSyscallError("mount_setattr", err)
	}
	return os.NewSyscallError("move_mount", unix.MoveMount(tree, "", unix.AT_FDCWD, target, unix.MOVE_MOUNT_F_EMPTY_PATH))
}

// newUserNamespace returns a user namespace with one range of user and group ids. Only a process can
// make one, so a cat waits in it until the namespace has been opened.
func newUserNamespace(ids syscall.SysProcIDMap) (*os.File, error) {
	holder := exec.Command("cat")
	holder.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{ids},
		GidMappings: []syscall.SysProcIDMap{ids},
	}
	input, err := holder.StdinPipe()
	if err != nil {
		return nil, errors.Trace(err)
	}
	if err := holder.Start(); err != nil {
		return nil, errors.Trace(err)
	}
	defer func() {
		_ = input.Close()
		_ = holder.Wait()
	}()
	return os.Open(fmt.Sprintf("/proc/%d/ns/user", holder.Process.Pid))
}

// unmountAll detaches all that is mounted at a path. It is no error if nothing is.
func unmountAll(mountPoint string) error {
	for {
		err := unix.Unmount(mountPoint, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW)
		if errors.Is(err, unix.EINVAL) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func setCapabilitiesAttribute(path string, attribute []byte) error {
	err := unix.Lsetxattr(path, "security.capability", attribute, 0)
	if errors.Is(err, unix.ENOTSUP) {
		return nil // The file system has no attributes. The program then runs without the capabilities.
	}
	return os.NewSyscallError("setxattr", err)
}
