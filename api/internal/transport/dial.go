package transport

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/pki"
)

const (
	// dialTimeout is how long one address has to connect and to finish its handshake.
	dialTimeout = 5 * time.Second

	// nextAddressDelay is how long one address is tried alone, before the next is tried beside it.
	nextAddressDelay = 500 * time.Millisecond
)

// A dialer connects to a controller at the first of its addresses that answers.
type dialer struct {
	tls     *tls.Config
	timeout time.Duration

	mu        sync.Mutex
	addresses []string

	// lastAnswered and lastConnection are those of the latest dial that succeeded.
	lastAnswered   string
	lastConnection net.Conn
}

// Addresses returns the addresses that are tried, in order.
func (d *dialer) Addresses() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.addresses
}

// LastAnswered returns the address that last answered, or "" if none has.
func (d *dialer) LastAnswered() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.lastAnswered
}

// UpdateAddresses takes the addresses that the controller gives for itself, and reports whether
// that changes anything. If they lack the address that last answered, that address is kept and
// comes first, since it may be the only way to the controller from here.
func (d *dialer) UpdateAddresses(addresses []string) (changed bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.lastAnswered != "" && !slices.Contains(addresses, d.lastAnswered) {
		addresses = slices.Concat([]string{d.lastAnswered}, addresses)
	}
	if route, hasRoute := d.routeToLoopback(); hasRoute && !slices.Contains(addresses, route) {
		addresses = slices.Concat([]string{route}, addresses)
	}
	changed = !slices.Equal(d.addresses, addresses)
	d.addresses = addresses
	return changed
}

// routeToLoopback returns the first address, if that has lost a race to the same port on loopback. In a
// virtual machine it is the gateway, which the controller does not know of, and which still leads there
// once the guest's loopback does not.
func (d *dialer) routeToLoopback() (route string, hasRoute bool) {
	answered, err := netip.ParseAddrPort(d.lastAnswered)
	if err != nil || !answered.Addr().IsLoopback() || len(d.addresses) == 0 {
		return "", false
	}
	first, err := netip.ParseAddrPort(d.addresses[0])
	return d.addresses[0], err == nil && first.Addr().IsPrivate() && first.Port() == answered.Port()
}

func (d *dialer) closeLastConnection() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.lastConnection != nil {
		_ = d.lastConnection.Close()
	}
}

// A dialResult is the outcome of dialling one address.
type dialResult struct {
	address string
	conn    net.Conn
	err     error
}

// dial returns a connection, past its TLS handshake, to one of the addresses.
func (d *dialer) dial(ctx context.Context) (net.Conn, error) {
	addresses := d.Addresses()
	if len(addresses) == 0 {
		return nil, errors.New("the controller has no address")
	}
	results := d.raceAddresses(ctx, addresses)

	winner := slices.IndexFunc(results, func(result dialResult) bool { return result.err == nil })
	if winner < 0 {
		last := results[len(results)-1]
		return nil, &DialError{Address: last.address, Others: len(results) - 1, Err: last.err}
	}
	// Several addresses may have answered at the same moment.
	for _, result := range results[winner+1:] {
		if result.err == nil {
			_ = result.conn.Close()
		}
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	d.lastAnswered = results[winner].address
	d.lastConnection = results[winner].conn
	return d.lastConnection, nil
}

// raceAddresses dials the addresses in order, each as soon as the one before has failed or has had
// nextAddressDelay. The first that answers cancels the rest. There is a result for every address.
func (d *dialer) raceAddresses(ctx context.Context, addresses []string) []dialResult {
	ctx, cancelOthers := context.WithCancel(ctx)
	defer cancelOthers()

	results := make([]dialResult, len(addresses))
	var dialling sync.WaitGroup
	for i, address := range addresses {
		failed := make(chan struct{})
		dialling.Go(func() {
			conn, err := d.dialAddress(ctx, address)
			results[i] = dialResult{address: address, conn: conn, err: err}
			if err != nil {
				close(failed)
				return
			}
			cancelOthers()
		})
		select {
		case <-failed:
		case <-time.After(nextAddressDelay):
		case <-ctx.Done():
		}
	}
	dialling.Wait()
	return results
}

// dialAddress connects to one address, through the proxy that the environment names for it, if any.
func (d *dialer) dialAddress(ctx context.Context, address string) (net.Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	proxy, proxyErr := http.ProxyFromEnvironment(&http.Request{URL: &url.URL{Scheme: "https", Host: address}})
	if proxy != nil {
		var conn net.Conn
		conn, proxyErr = d.dialTLS(ctx, proxy, address)
		if proxyErr == nil {
			return conn, nil
		}
	}

	// This is tried after a proxy has failed, too. A proxy for the internet often has no way to a
	// controller next door.
	conn, err := d.dialTLS(ctx, nil, address)
	if err != nil && proxyErr != nil {
		// The user has asked for the proxy, so its failure is the one to report.
		return nil, proxyErr
	}
	return conn, err
}

// dialTLS connects to an address and shakes hands. With a nil proxy it connects directly.
func (d *dialer) dialTLS(ctx context.Context, proxy *url.URL, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, d.timeout)
	defer cancel()
	conn, err := dialTCP(ctx, proxy, address)
	if err != nil {
		return nil, err
	}
	secure := tls.Client(conn, d.tls)
	if err := secure.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return secure, nil
}

func dialTCP(ctx context.Context, proxy *url.URL, address string) (net.Conn, error) {
	if proxy == nil {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	conn, err := dialThroughProxy(ctx, proxy, address)
	if err != nil {
		return nil, errors.Errorf("the proxy %s: %v", proxy.Host, err)
	}
	return conn, nil
}

// AuthorityAt returns the fingerprint of the authority that the controller at an address shows. Nothing proves that to be the right one.
func AuthorityAt(ctx context.Context, address string) (string, error) {
	unverified := &tls.Config{InsecureSkipVerify: true} //nolint:gosec // nothing is sent, and the caller decides on the result
	d := dialer{tls: unverified, timeout: dialTimeout, addresses: []string{address}}
	conn, err := d.dial(ctx)
	if err != nil {
		return "", err
	}
	defer func() { _ = conn.Close() }()

	chain := conn.(*tls.Conn).ConnectionState().PeerCertificates
	return pki.FingerprintOfDER(chain[len(chain)-1].Raw), nil
}

// DialError says that no address answered, so that a request was never sent.
type DialError struct {
	// Address is the last address that was tried, and Err is why that failed.
	Address string
	Err     error

	// Others counts the addresses that were tried before it.
	Others int
}

func (e *DialError) Error() string {
	cause := e.Err
	if opError, ok := errors.AsType[*net.OpError](cause); ok {
		cause = opError.Err // The OpError would repeat the address.
	}
	message := "cannot reach the controller at " + e.Address + ": " + cause.Error()
	if e.Others > 0 {
		message += "; nor does any other of its addresses answer"
	}
	return message
}

func (e *DialError) Unwrap() error { return e.Err }
