package oci

import (
	"slices"

	"github.com/juju/errors"
	"github.com/moby/profiles/seccomp"
	specs "github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// seccompFilterFor returns Docker's default profile for a container's capabilities, with what a
// container needs besides to run and build containers itself.
func seccompFilterFor(spec *specs.Spec) (*specs.LinuxSeccomp, error) {
	filter, err := seccomp.GetDefaultProfile(spec)
	if err != nil {
		return nil, errors.Annotate(err, "cannot make the seccomp filter")
	}

	// Runc compiles the filter at each boot, for each architecture. Hardly any kernel runs x32 programs.
	filter.Architectures = slices.DeleteFunc(filter.Architectures, func(arch specs.Arch) bool { return arch == specs.ArchX32 })

	filter.Syscalls = append(filter.Syscalls,
		specs.LinuxSyscall{Names: []string{"pivot_root"}, Action: specs.ActAllow},

		// The kernel's keyrings stay closed. Runc goes on without them only if they seem not to exist.
		specs.LinuxSyscall{
			Names:    []string{"add_key", "keyctl", "request_key"},
			Action:   specs.ActErrno,
			ErrnoRet: new(uint(unix.ENOSYS)),
		},
	)
	return filter, nil
}
