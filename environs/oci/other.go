//go:build !linux

package oci

import (
	"github.com/juju/errors"
	specs "github.com/opencontainers/runtime-spec/specs-go"
)

// Only Linux runs containers. These stand-ins for the files that end in _linux.go let the package
// compile elsewhere.

func isMountedNamespace(string) bool                             { return false }
func removeLink(string) error                                    { return errors.NotSupported }
func mountWithShiftedIDs(string, string, int, mountAccess) error { return errors.NotSupported }
func unmountAll(string) error                                    { return errors.NotSupported }
func setCapabilitiesAttribute(string, []byte) error              { return errors.NotSupported }

func seccompFilterFor(*specs.Spec) (*specs.LinuxSeccomp, error) { return nil, errors.NotSupported }
