//go:build !linux

package subids

import (
	"context"

	"github.com/juju/errors"
)

// Run fails, since only Linux has user namespaces.
func (Range) Run(context.Context, []byte, ...string) error { return errors.NotSupported }

func setCapabilities(string, []byte) error { return errors.NotSupported }
