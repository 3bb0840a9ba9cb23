//go:build !linux

package oci

import "github.com/juju/errors"

func mayAdministerNetwork() bool      { return false }
func holdNamespace(_, _ string) error { return errors.NotSupported }
func isNamespace(string) bool         { return false }
func releaseNamespace(string) error   { return errors.NotSupported }
func removeBridge(string) error       { return errors.NotSupported }
