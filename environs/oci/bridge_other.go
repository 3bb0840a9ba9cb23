//go:build !linux

package oci

import "github.com/juju/errors"

// Only Linux runs containers. These stand-ins for bridge_linux.go let the package compile
// elsewhere.

func hasNetAdminCapability() bool      { return false }
func mountNamespace(_, _ string) error { return errors.NotSupported }
func isMountedNamespace(string) bool   { return false }
func unmountNamespace(string) error    { return errors.NotSupported }
func removeBridge(string) error        { return errors.NotSupported }
