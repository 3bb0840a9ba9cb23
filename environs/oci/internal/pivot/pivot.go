// Package pivot is the first step of a container that has an image. It makes the overlay of that
// image the container's root, and then runs the container's real command.
//
// runc cannot do that. It refuses a mount on the root itself, from versions 1.2.8, 1.3.3 and 1.4.0
// on. Nor can the overlay be mounted before runc starts: a user who is not root may mount one only
// in a user namespace, and AppArmor often lets no program but runc make such a namespace. So runc
// starts the container in a temporary staging root, with the overlay at [NewRoot]. The container's
// first process is croft, run with the arguments from [Command], and changes the root from inside.
//
// That work is done in an init function, in pivot_linux.go, which never returns. Go initialises a
// package as soon as its imports are initialised. This package has few imports, so it runs before
// the clouds' libraries set themselves up.
package pivot

// NewRoot is the directory of the staging root at which the overlay is mounted.
const NewRoot = "/rootfs"

const (
	// subcommand is the first argument of a croft that must change its root.
	subcommand = "pivot-root"

	// separator stands between the mount points and the command, among the arguments.
	separator = "--"
)

// Command returns the command line that changes a container's root, and then runs command. croft is
// the path of Croft's program in the staging root. The mounts at mountPoints, and all mounts below
// them, are carried over into the new root.
func Command(croft string, mountPoints, command []string) []string {
	args := []string{croft, subcommand}
	args = append(args, mountPoints...)
	args = append(args, separator)
	return append(args, command...)
}
