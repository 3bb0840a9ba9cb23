//go:build !linux

package privatenet

import (
	"context"
	"net/netip"

	"github.com/juju/errors"
)

// Attach fails, since only Linux has network namespaces.
func Attach(context.Context, int, Config) (netip.Addr, error) {
	return netip.Addr{}, errors.NotSupported
}

// Detach does nothing.
func Detach(context.Context, string) error { return nil }

// Mend does nothing.
func Mend(context.Context, [][]Endpoint) error { return nil }
