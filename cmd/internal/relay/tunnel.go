package relay

import (
	"context"
	"io"
	"net"
	"sync/atomic"

	"github.com/juju/errors"
	"golang.org/x/crypto/ssh"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/internal/streamconn"
)

// A Tunnel is a connection to the SSH server of a machine's agent.
type Tunnel struct {
	net.Conn

	// failure is why the controller has ended the tunnel. The protocol inside would hide that.
	failure atomic.Pointer[error]
}

// OpenTunnel connects to a machine as one of its users or, with "", as its pool's. The tunnel ends with ctx.
func OpenTunnel(ctx context.Context, client croftv1.ModelServiceClient, model, machine, user string) (*Tunnel, error) {
	ctx, hangUp := context.WithCancel(ctx)
	stream, err := client.Exec(ctx)
	if err != nil {
		hangUp()
		return nil, err
	}
	// The end of ctx alone would not wake a Receive that is waiting.
	context.AfterFunc(ctx, func() { _ = stream.CloseRequest() })

	// If this fails, Receive returns the reason.
	_ = stream.Send(&croftv1.ExecRequest{Model: model, Machine: machine, Command: &croftv1.ExecCommand{Ssh: true, User: user}})

	tunnel := &Tunnel{}
	tunnel.Conn = streamconn.New(streamconn.Stream{
		Receive: func() ([]byte, error) {
			response, err := stream.Receive()
			if err != nil && ctx.Err() == nil {
				tunnel.failure.Store(&err)
			}
			return response.GetOutput().GetStdout(), err
		},
		Send: func(data []byte) error {
			return stream.Send(&croftv1.ExecRequest{Input: &croftv1.ExecInput{Data: data}})
		},
		Close: hangUp,
	})
	return tunnel, nil
}

// Explain returns the controller's reason for ending the tunnel, if it has, in the place of an error that followed.
func (t *Tunnel) Explain(err error) error {
	if failure := t.failure.Load(); err != nil && failure != nil && !errors.Is(*failure, io.EOF) {
		return *failure
	}
	return err
}

// Carry joins the tunnel to the input and the output of a ProxyCommand, until either end hangs up.
func (t *Tunnel) Carry(stdin io.Reader, stdout io.Writer) error {
	// This goroutine ends with the process, if the controller hangs up first.
	go func() {
		if _, err := io.CopyBuffer(t.Conn, struct{ io.Reader }{Reader: stdin}, make([]byte, chunkSize)); err == nil {
			_ = t.Close()
		}
	}()

	_, _ = io.CopyBuffer(struct{ io.Writer }{Writer: stdout}, t.Conn, make([]byte, chunkSize))
	if failure := t.failure.Load(); failure != nil && !errors.Is(*failure, io.EOF) {
		return *failure
	}
	return nil
}

// LogIn returns an SSH client that runs in the tunnel. Closing the client closes the tunnel.
func (t *Tunnel) LogIn() (*ssh.Client, error) {
	// The tunnel leads only to the machine's agent, through a controller whose certificate has been checked.
	config := &ssh.ClientConfig{HostKeyCallback: ssh.InsecureIgnoreHostKey()}

	conn, channels, requests, err := ssh.NewClientConn(t, "", config)
	if err != nil {
		return nil, t.Explain(err)
	}
	return ssh.NewClient(conn, channels, requests), nil
}
