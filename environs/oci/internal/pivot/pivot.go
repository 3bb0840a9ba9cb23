// Package pivot is the first step of a container that has an image: it makes the overlay of
// that image the container's root, and then runs the container's real command.
//
// runc refuses a mount on the root itself, from 1.2.8, 1.3.3 and 1.4.0 on. Nor can the overlay
// be mounted before runc starts: a user who is not root may mount one only in a user namespace,
// and AppArmor often lets no program but runc make that. So runc starts the container in a
// staging root, with the overlay at NewRoot, and croft finishes the job from inside.
//
// It runs while the program is being initialised, and never returns. Go initialises a package as
// soon as its imports are, so this one has few, and runs before the clouds' libraries set
// themselves up.
package pivot

// NewRoot is where the staging root has the overlay.
const NewRoot = "/rootfs"

const (
	// verb is the first argument of a croft that is to do this.
	verb = "pivot-root"

	// separator ends the list of mount points among the arguments.
	separator = "--"
)

// Command returns the arguments with which croft, as a container's first process, changes the root
// and then runs a command. The mounts at mountPoints are taken along, with all that are below them.
func Command(croft string, mountPoints, command []string) []string {
	args := []string{croft, verb}
	args = append(args, mountPoints...)
	args = append(args, separator)
	return append(args, command...)
}
