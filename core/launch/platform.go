package launch

import (
	"runtime"
	"strings"
)

// Platform is an operating system and a processor architecture, as Go names them.
type Platform struct {
	// OS and Arch are values of GOOS and GOARCH.
	OS   string
	Arch string
}

// Here returns the platform of the running program.
func Here() Platform {
	return Platform{OS: runtime.GOOS, Arch: runtime.GOARCH}
}

// ParseUname reads a platform as uname -s and uname -m print it.
func ParseUname(system, hardware string) Platform {
	return Platform{OS: strings.ToLower(system), Arch: goArch(hardware)}
}

// goArch returns Go's name for what uname -m prints. The script install.sh has the same table.
func goArch(hardware string) string {
	isX86 := len(hardware) == len("i686") && strings.HasSuffix(hardware, "86")
	switch {
	case hardware == "x86_64":
		return "amd64"
	case hardware == "aarch64":
		return "arm64"
	case strings.HasPrefix(hardware, "armv"):
		return "arm"
	case isX86:
		return "386"
	default:
		return hardware
	}
}

// String returns the platform as OS/ARCH.
func (p Platform) String() string {
	return p.OS + "/" + p.Arch
}
