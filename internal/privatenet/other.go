//go:build !linux

package privatenet

import (
	"context"
	"net/netip"

	"github.com/juju/errors"
)

// Only Linux has network namespaces. These stand-ins let the package compile elsewhere.

// MayRoute reports false.
func MayRoute() bool { return false }

// Attach fails.
func Attach(context.Context, int, Routed, AddressChoice) (netip.Addr, error) {
	return netip.Addr{}, ErrCannotRoute
}

// Detach does nothing.
func Detach(context.Context, string) error { return nil }

// Mend does nothing.
func Mend(context.Context, []Routed) error { return nil }

// JoinBridge does nothing.
func JoinBridge(string) error { return nil }

// ServeNamespace fails.
func (Gateway) ServeNamespace(context.Context, int) (GatewayReport, error) {
	return GatewayReport{}, errors.NotSupported
}

func assignedAddresses() ([]assignedAddress, error) { return nil, errors.NotSupported }
