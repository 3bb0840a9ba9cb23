// Package agentclient is a machine agent's connection to its controller, and the
// backend of all its workers. It is not offered to other programs.
//
// The connection dials again inside itself, and its calls wait for that. So the workers that depend
// on it never see it drop, and nothing that they began is cancelled.
//
// Begin with Connection. Its standing stream is in stream.go, and the retrying of calls in call.go.
package agentclient

import (
	"context"
	"sync"
	"time"

	"connectrpc.com/connect"
	"github.com/juju/errors"
	"github.com/juju/loggo"
	"gopkg.in/tomb.v2"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/transport"
	"github.com/croftworks/croft/api/pki"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/report"
	"github.com/croftworks/croft/internal/backoff"
)

// Config is what a connection needs.
type Config struct {
	// Agent says which machine this is, and where its controller is.
	Agent   launch.Agent
	Version string

	// Credential is the secret that the agent has made for itself. It must be on disk already.
	Credential string

	// AddressesChanged, if set, is called to save the controller's new addresses.
	AddressesChanged func(addresses []string) error

	// Report returns the tree of the agent's workers, when a user asks for it.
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
	tomb     tomb.Tomb
	config   Config
	http     *transport.Client
	client   croftv1.AgentServiceClient
	watchers watcherSet

	mu sync.Mutex

	// connected is set from the first event of a stream until that stream ends.
	connected bool

	// whenConnected is closed while connected is set. Calls wait on it.
	whenConnected chan struct{}

	// lastError says why the connection last dropped, or could not be made.
	lastError string
}

// New starts a connection.
func New(config Config) (*Connection, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Trace(err)
	}
	agent := config.Agent
	headers := transport.BearerHeader(config.Credential)
	headers.Set(transport.VersionHeader, config.Version)
	headers.Set(transport.AgentHeader, string(agent.Model)+"/"+string(agent.Machine))
	httpClient := transport.NewClient(agent.Controller.Addresses, pki.Fingerprint(agent.Controller.CACert), headers)

	c := &Connection{
		config:        config,
		http:          httpClient,
		client:        croftv1.NewAgentServiceClient(httpClient, transport.BaseURL, transport.WithoutCompression()),
		whenConnected: make(chan struct{}),
	}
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

// loop joins, holds the stream, and begins again when either fails. It never gives up, not even
// when the controller does not know the agent.
func (c *Connection) loop() error {
	defer c.http.Close()
	ctx := c.tomb.Context(context.Background())
	pause := backoff.Redial()
	joined := false
	for {
		var err error
		if !joined {
			err = c.join(ctx)
			joined = err == nil
		}
		if joined {
			err = c.stayConnected(ctx, &pause)
			if connect.CodeOf(err) == connect.CodeUnauthenticated {
				// The controller has forgotten the credential, and may accept it in a new join.
				joined = false
			}
		}
		if ctx.Err() != nil {
			return tomb.ErrDying
		}

		c.recordError(err)
		if running := pause.Wait(ctx); !running {
			return tomb.ErrDying
		}
	}
}

// join trades the join secret for the credential. That is harmless to repeat, so an agent need not
// remember across its restarts that it has joined.
func (c *Connection) join(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, transport.SilenceTimeout)
	defer cancel()
	ctx, callInfo := connect.NewClientContext(ctx)
	callInfo.RequestHeader().Set(transport.JoinHeader, c.config.Agent.JoinSecret)
	_, err := c.client.Join(ctx, &croftv1.JoinRequest{})
	return errors.Trace(err)
}

// stayConnected holds one stream, and returns why that ended. A stream that lasted resets the pause.
func (c *Connection) stayConnected(ctx context.Context, pause *backoff.Backoff) error {
	began := time.Now()
	err := c.runStream(ctx)
	if wasConnected := c.markDisconnected(); wasConnected {
		pause.NoteStreamEnded(time.Since(began))
	}
	return err
}

// markConnected lets waiting calls go ahead. It can be repeated.
func (c *Connection) markConnected() (wasConnected bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.connected {
		return true
	}
	c.connected = true
	close(c.whenConnected)
	return false
}

// markDisconnected makes new calls wait.
func (c *Connection) markDisconnected() (wasConnected bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.connected {
		return false
	}
	c.connected = false
	c.whenConnected = make(chan struct{})
	return true
}

// awaitConnected returns once a stream stands, or ctx has ended.
func (c *Connection) awaitConnected(ctx context.Context) error {
	c.mu.Lock()
	whenConnected := c.whenConnected
	c.mu.Unlock()

	select {
	case <-whenConnected:
		return nil
	case <-ctx.Done():
		return errors.Trace(ctx.Err())
	}
}

// recordError keeps an error for Describe, and logs it unless it repeats the one before.
func (c *Connection) recordError(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err.Error() == c.lastError {
		return
	}
	c.lastError = err.Error()
	c.config.Logger.Warningf("not connected to the controller, and will keep trying: %v", err)
}
