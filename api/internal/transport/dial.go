package transport

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/juju/errors"
)

const (
	// dialTimeout is how long one address has, with its handshake.
	dialTimeout = 5 * time.Second

	// AgentQueue is how much longer an agent waits, for the controller to begin its handshake.
	AgentQueue = 7 * time.Second

	// headStart is how long an address has before the next is tried beside it.
	headStart = 500 * time.Millisecond
)

// Dialer finds a controller at the first of its addresses that answers.
type Dialer struct {
	tls   *tls.Config
	queue time.Duration

	mu        sync.Mutex
	addresses []string
	answered  string
	latest    net.Conn
}

// Addresses returns those that are tried, in order.
func (d *Dialer) Addresses() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.addresses
}

// Answered returns the address that last answered.
func (d *Dialer) Answered() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.answered
}

// Move takes the addresses that the controller gives for itself, and reports whether
// that changes anything. The one that last answered stays, and comes first if the
// controller does not know it: it may be the only way there from here.
func (d *Dialer) Move(addresses []string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.answered != "" && !slices.Contains(addresses, d.answered) {
		addresses = slices.Concat([]string{d.answered}, addresses)
	}
	was := d.addresses
	d.addresses = addresses
	return !slices.Equal(was, addresses)
}

func (d *Dialer) dial(ctx context.Context) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var tries sync.WaitGroup
	var won sync.Once
	var winner net.Conn
	addresses := d.Addresses()
	failure := errors.New("the controller has no address")
	for i, address := range addresses {
		failed := make(chan struct{})
		tries.Go(func() {
			conn, err := d.dialAt(ctx, address)
			if err != nil {
				if i == len(addresses)-1 {
					failure = &DialError{Address: address, Others: i, Err: err}
				}
				close(failed)
				return
			}
			won.Do(func() {
				d.mu.Lock()
				defer d.mu.Unlock()
				winner, d.latest, conn, d.answered = conn, conn, nil, address
				cancel()
			})
			if conn != nil {
				_ = conn.Close()
			}
		})
		select {
		case <-failed:
		case <-time.After(headStart):
		case <-ctx.Done():
		}
	}
	if tries.Wait(); winner == nil {
		return nil, failure
	}
	return winner, nil
}

func (d *Dialer) dialAt(ctx context.Context, address string) (net.Conn, error) {
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	proxy, badProxy := http.ProxyFromEnvironment(&http.Request{URL: &url.URL{Scheme: "https", Host: address}})
	conn, err := d.dialThrough(ctx, proxy, address)
	if err != nil && proxy != nil {
		// A proxy for the internet often has no way to a controller next door.
		conn, _ = d.dialThrough(ctx, nil, address)
	}
	if conn == nil {
		return nil, cmp.Or(badProxy, err)
	}
	return conn, nil
}

func (d *Dialer) dialThrough(ctx context.Context, proxy *url.URL, address string) (conn net.Conn, err error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout+d.queue)
	defer cancel()
	if proxy == nil {
		conn, err = new(net.Dialer).DialContext(ctx, "tcp", address)
	} else if conn, err = tunnel(ctx, proxy, address); err != nil {
		err = errors.Errorf("the proxy %s: %v", proxy.Host, err)
	}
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

// tunnel has an HTTP proxy connect to an address.
func tunnel(ctx context.Context, proxy *url.URL, address string) (conn net.Conn, err error) {
	switch proxy.Scheme {
	case "http":
		conn, err = new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), "80")))
	case "https":
		conn, err = new(tls.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), "443")))
	default:
		err = errors.Errorf("its scheme is %s, and not http or https", proxy.Scheme)
	}
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user := proxy.User; user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	var response *http.Response
	if err = request.Write(conn); err == nil {
		// The reader can take nothing of the controller's, which does not speak first.
		response, err = http.ReadResponse(bufio.NewReader(conn), request) //nolint:bodyclose // the body is the tunnel
	}
	if err == nil && response.StatusCode != http.StatusOK {
		err = errors.Errorf("it answered %s", response.Status)
	}
	if err != nil {
		_ = conn.Close()
	}
	return conn, err
}

// DialError says that a request was never sent.
type DialError struct {
	// Address is the last that was tried, after so many others.
	Address string
	Others  int
	Err     error
}

func (e *DialError) Error() string {
	cause := e.Err
	if op, ok := errors.AsType[*net.OpError](cause); ok {
		cause = op.Err
	}
	message := "cannot reach the controller at " + e.Address + ": " + cause.Error()
	if e.Others > 0 {
		message += "; nor does any other of its addresses answer"
	}
	return message
}

func (e *DialError) Unwrap() error { return e.Err }
