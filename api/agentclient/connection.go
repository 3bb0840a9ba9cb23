// Package agentclient is a machine agent's connection to its controller, and the
// backend of all its workers. It is not offered to other programs.
//
// The connection dials again inside itself, and its calls wait for it. So the
// workers that depend on it never see it drop, and nothing that they began is
// cancelled.
package agentclient

import (
	"context"
	"net/http"
	"sync"
	"time"

	"connectrpc.com/connect"
	"github.com/juju/errors"
	"github.com/juju/loggo"
	"golang.org/x/sync/errgroup"
	"gopkg.in/tomb.v2"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/transport"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/api/pki"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/report"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/backoff"
)

// Config is what a connection needs.
type Config struct {
	Agent   launch.Agent
	Version string

	// Credential is the agent's own secret. It must be on disk already.
	Credential string

	// Moved, if set, saves the controller's addresses when they have changed.
	Moved func(addresses []string) error

	Report func() report.Worker
	Logger loggo.Logger
}

// Validate reports what is missing from the config.
func (c Config) Validate() error {
	switch {
	case len(c.Agent.Controller.Addresses) == 0 || pki.Fingerprint(c.Agent.Controller.CACert) == "":
		return errors.NotValidf("agent without the controller's addresses and certificate")
	case c.Credential == "" || c.Report == nil:
		return errors.NotValidf("empty Credential or Report")
	}
	return nil
}

// Connection is the worker that keeps an agent connected.
type Connection struct {
	tomb   tomb.Tomb
	config Config
	http   *transport.Client
	client croftv1.AgentServiceClient
	feeds  feeds

	mu        sync.Mutex
	up        chan struct{} // closed while the stream stands
	lastError string
}

// New starts a connection.
func New(config Config) (*Connection, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	a := config.Agent
	c := &Connection{config: config, up: make(chan struct{})}
	c.http = transport.NewClient(a.Controller.Addresses, pki.Fingerprint(a.Controller.CACert), http.Header{
		transport.AuthorizationHeader: {transport.BearerPrefix + config.Credential},
		transport.VersionHeader:       {config.Version},
		transport.AgentHeader:         {string(a.Model) + "/" + string(a.Machine)},
	})
	c.client = croftv1.NewAgentServiceClient(c.http, transport.BaseURL, connect.WithAcceptCompression("gzip", nil, nil))
	c.tomb.Go(c.loop)
	return c, nil
}

// Kill asks the connection to close.
func (c *Connection) Kill() { c.tomb.Kill(nil) }

// Wait returns once the connection has closed.
func (c *Connection) Wait() error { return c.tomb.Wait() }

// Describe returns why the connection last dropped.
func (c *Connection) Describe() report.Worker {
	c.mu.Lock()
	defer c.mu.Unlock()
	return report.Worker{LastError: c.lastError}
}

func (c *Connection) loop() error {
	defer c.http.HangUp()
	ctx := c.tomb.Context(context.Background())
	joined := false
	for pause := backoff.Redial(); ; {
		var err error
		if !joined {
			err = c.join(ctx)
		}
		joined = err == nil
		if joined {
			began := time.Now()
			err = c.attend(ctx)
			joined = connect.CodeOf(err) != connect.CodeUnauthenticated // a credential that was refused may be taken anew
			if c.setUp(false) {
				pause.Held(time.Since(began))
			}
		}
		if ctx.Err() != nil {
			return tomb.ErrDying
		}
		// An agent that the controller does not know waits, like any other.
		c.noteError(err)
		if !pause.Wait(ctx) {
			return tomb.ErrDying
		}
	}
}

// join is harmless to repeat, so an agent need not remember that it has.
func (c *Connection) join(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, transport.Silence)
	defer cancel()
	ctx, call := connect.NewClientContext(ctx)
	call.RequestHeader().Set(transport.JoinHeader, c.config.Agent.JoinSecret)
	_, err := c.client.Join(ctx, &croftv1.JoinRequest{})
	return errors.Trace(err)
}

// attend holds the standing stream until it fails.
func (c *Connection) attend(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	stream, err := c.client.Attend(ctx)
	if err != nil {
		return errors.Trace(err)
	}
	asked := make(chan uint64, 16)
	group.Go(func() error {
		defer func() { _ = stream.CloseResponse() }()
		for {
			event, err := stream.Receive()
			if err != nil {
				return errors.Trace(err)
			}
			c.move(event.GetAddresses())
			if !c.setUp(true) {
				c.config.Logger.Infof("connected to the controller")
			}
			c.feeds.deliver(event)
			if id := event.GetReportId(); id != 0 && len(asked) < cap(asked) {
				asked <- id
			}
		}
	})
	group.Go(func() error {
		defer func() { _ = stream.CloseRequest() }()
		heartbeat := time.NewTicker(transport.Heartbeat)
		defer heartbeat.Stop()
		for message := (&croftv1.AttendRequest{}); stream.Send(message) == nil; {
			select {
			case <-ctx.Done():
				return nil
			case <-heartbeat.C:
				message = &croftv1.AttendRequest{}
			case id := <-asked:
				message = &croftv1.AttendRequest{ReportId: id, Report: wire.EncodeReport(c.config.Report())}
			}
		}
		return nil // the receiver has the reason
	})
	return group.Wait()
}

func (c *Connection) move(addresses []string) {
	if len(addresses) == 0 || !c.http.Move(addresses) || c.config.Moved == nil {
		return
	}
	addresses = c.http.Addresses()
	c.config.Logger.Infof("the controller's addresses are now %s", text.Join(addresses))
	if err := c.config.Moved(addresses); err != nil {
		c.config.Logger.Warningf("cannot save the controller's addresses: %v", err)
	}
}

// setUp says whether the stream stands, and reports whether it did before.
func (c *Connection) setUp(up bool) (was bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	select {
	case <-c.up:
		if !up {
			c.up = make(chan struct{})
		}
		return true
	default:
		if up {
			close(c.up)
		}
		return false
	}
}

func (c *Connection) noteError(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err.Error() != c.lastError {
		c.lastError = err.Error()
		c.config.Logger.Warningf("not connected to the controller, and will keep trying: %v", err)
	}
}

// call makes a call once the stream stands, and again until the controller has
// answered it. Every call of the service is harmless to repeat.
func call[Request, Response any](
	ctx context.Context, c *Connection, rpc func(context.Context, *Request) (*Response, error), request *Request,
) (*Response, error) {
	for pause := backoff.Retry(); ; {
		c.mu.Lock()
		up := c.up
		c.mu.Unlock()
		select {
		case <-up:
		case <-ctx.Done():
			return nil, errors.Trace(ctx.Err())
		}
		response, err := rpc(ctx, request)
		if err == nil || (connect.IsWireError(err) && !passing(connect.CodeOf(err))) {
			return response, errors.Trace(err)
		}
		if !pause.Wait(ctx) {
			return nil, errors.Trace(ctx.Err())
		}
	}
}

// passing reports whether a refusal is about the connection, and not the call.
func passing(code connect.Code) bool {
	return code == connect.CodeUnavailable || code == connect.CodeUnauthenticated || code == connect.CodeResourceExhausted
}
