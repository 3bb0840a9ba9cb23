package launch

import (
	"github.com/juju/errors"
)

// Controller is what an agent needs to find its controller, and to verify it.
type Controller struct {
	// Addresses are HOST:PORT pairs, to be tried in order.
	Addresses []string `json:"addresses"`

	// CACert is the controller's certificate authority, in PEM.
	CACert string `json:"ca_cert"`

	// Binaries are the agents that the controller serves. Only the user data needs them, to fetch
	// the agent, so they are not in the agent's own file.
	Binaries []Binary `json:"-"`
}

// Binary describes the agent's program for one platform.
type Binary struct {
	Platform

	// Version is the version of Croft that the program is.
	Version string

	// SHA256 is the checksum of the program's file, in hexadecimal.
	SHA256 string
}

// BinaryPath begins the URL path at which a controller serves a Binary. Its SHA256 follows.
const BinaryPath = "/agent/"

// CompressedSuffix follows the SHA256 in that path, to ask for the binary in the format of gzip.
const CompressedSuffix = ".gz"

// Serves returns nil if the controller has an agent for a platform. Otherwise its error tells the
// user how to add one. A platform with an empty OS stands for any system.
func (c Controller) Serves(p Platform) error {
	for _, binary := range c.Binaries {
		systemFits := p.OS == "" || p.OS == binary.OS
		if systemFits && p.Arch == binary.Arch {
			return nil
		}
	}

	name := p.String()
	if p.OS == "" {
		name = p.Arch
	}
	return errors.Errorf("the controller has no agent for %s; "+
		"add a croft that was built for it with: croft controller add-binary FILE", name)
}
