//go:build !linux

package gateway

import (
	"io"

	"github.com/juju/errors"
)

// Run fails, since only Linux has private networks.
func Run(io.Reader) error { return errors.NotSupported }
