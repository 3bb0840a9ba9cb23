package launch

import (
	"runtime"
	"slices"
	"strings"

	"github.com/juju/errors"
)

// Platform is a system and an architecture, as Go names them.
type Platform struct {
	// OS and Arch are values of GOOS and GOARCH.
	OS   string
	Arch string
}

// Here returns the platform of this program.
func Here() Platform { return Platform{OS: runtime.GOOS, Arch: runtime.GOARCH} }

// ParseUname reads a platform as uname -s and uname -m print it.
func ParseUname(system, hardware string) Platform {
	p := Platform{OS: strings.ToLower(system), Arch: hardware}
	switch {
	case hardware == "x86_64":
		p.Arch = "amd64"
	case hardware == "aarch64":
		p.Arch = "arm64"
	case strings.HasPrefix(hardware, "armv"):
		p.Arch = "arm"
	case len(hardware) == len("i686") && strings.HasSuffix(hardware, "86"):
		p.Arch = "386"
	}
	return p
}

func (p Platform) String() string { return p.OS + "/" + p.Arch }

// Binary is the agent for one platform.
type Binary struct {
	Platform

	// Version is Croft's, and SHA256 the file's checksum, in hexadecimal.
	Version string
	SHA256  string
}

// BinaryPath is where a controller serves a Binary, followed by its SHA256.
const BinaryPath = "/agent/"

// Serves says how to mend it if the controller has no agent for a platform. An
// empty OS stands for any.
func (c Controller) Serves(p Platform) error {
	if slices.ContainsFunc(c.Binaries, func(b Binary) bool { return b.Arch == p.Arch && (p.OS == "" || b.OS == p.OS) }) {
		return nil
	}
	return errors.Errorf("the controller has no agent for %s; add a croft that was built for it with: croft controller add-binary FILE",
		strings.TrimPrefix(p.String(), "/"))
}
