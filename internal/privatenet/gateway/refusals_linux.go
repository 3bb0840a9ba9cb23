package gateway

import (
	"fmt"
	"io"
	"net/netip"
	"slices"
	"sync"
)

// maxLoggedRefusals keeps a machine from filling the log.
const maxLoggedRefusals = 10

// A refusalLog tells users which addresses a machine was refused, so that they know what to allow.
type refusalLog struct {
	output io.Writer

	mu     sync.Mutex
	logged []netip.AddrPort
}

// note logs an address, unless it has been logged before. Guests announce themselves to multicast groups unasked.
func (l *refusalLog) note(address netip.AddrPort) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if address.Addr().IsMulticast() || len(l.logged) == maxLoggedRefusals || slices.Contains(l.logged, address) {
		return
	}
	l.logged = append(l.logged, address)
	_, _ = fmt.Fprintf(l.output, "private network: %s is out of reach; if it is the host's, or link-local, open it with allow\n", address)
}
