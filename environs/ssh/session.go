package ssh

import (
	"cmp"
	"context"
	"io"
	"net"
	"strings"
	"time"

	"github.com/juju/errors"
	"golang.org/x/crypto/ssh"

	"github.com/croftworks/croft/core/enlist"
)

const (
	// errUnreachable and errLoginRefused mark the errors of runScript that callers treat specially.
	errUnreachable  = errors.ConstError("the host does not answer")
	errLoginRefused = errors.ConstError("the host refuses the login")

	defaultPort = "22"

	// connectTimeout applies to the TCP connection, and then again to the SSH handshake.
	connectTimeout = 15 * time.Second

	// maxOutputBytes is how much is kept of the end of a script's stdout, and of its stderr.
	maxOutputBytes = 64 << 10
)

// runScript runs a shell script on a host over a new connection, and returns the script's output.
// If the script itself fails, the error wraps an *ssh.ExitError.
func (l login) runScript(ctx context.Context, host enlist.Host, script string) (string, error) {
	// Canceling the context closes the connection.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	client, err := l.connect(ctx, host)
	if err != nil {
		return "", err
	}
	session, err := client.NewSession()
	if err != nil {
		return "", errors.Annotate(err, "cannot open a session")
	}

	var stdout, stderr tailBuffer
	session.Stdin = strings.NewReader(script)
	session.Stdout = &stdout
	session.Stderr = &stderr
	err = session.Run(enlist.Shell)
	switch {
	case err == nil:
		return string(stdout), nil
	case ctx.Err() != nil:
		timedOut := errors.Annotate(ctx.Err(), errUnreachable.Error())
		return "", errors.WithType(timedOut, errUnreachable)
	case len(stderr) == 0:
		return "", errors.Trace(err)
	default:
		return "", &scriptError{message: enlist.LastLines(string(stderr)), cause: err}
	}
}

// connect logs in to a host. The client is closed when ctx ends.
func (l login) connect(ctx context.Context, host enlist.Host) (*ssh.Client, error) {
	address := net.JoinHostPort(host.Name, cmp.Or(host.Port, defaultPort))
	keys, err := l.keys(ctx)
	if err != nil {
		return nil, err
	}
	known, err := readKnownHosts(expandHome(l.knownHostsFile))
	if err != nil {
		return nil, err
	}
	config := &ssh.ClientConfig{
		User:              host.User,
		Auth:              []ssh.AuthMethod{ssh.PublicKeys(keys...)},
		HostKeyCallback:   known.verify,
		HostKeyAlgorithms: known.algorithmsFor(address),
	}

	dialer := net.Dialer{Timeout: connectTimeout}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, errors.WithType(err, errUnreachable)
	}
	// The SSH library takes no context. Closing the connection is the only way to interrupt it.
	closeConn := func() { _ = conn.Close() }
	context.AfterFunc(ctx, closeConn)
	handshakeTimer := time.AfterFunc(connectTimeout, closeConn)
	defer handshakeTimer.Stop()

	sshConn, channels, requests, err := ssh.NewClientConn(conn, address, config)
	if err != nil {
		return nil, classifyHandshakeError(err)
	}
	return ssh.NewClient(sshConn, channels, requests), nil
}

// classifyHandshakeError tells a refused login and a broken connection from other failures, such
// as an unknown host key.
func classifyHandshakeError(err error) error {
	switch {
	case strings.Contains(err.Error(), "unable to authenticate"):
		return errors.WithType(errors.New("it takes none of the controller's keys"), errLoginRefused)
	case errors.HasType[*net.OpError](err), errors.Is(err, io.EOF):
		return errors.WithType(err, errUnreachable)
	default:
		return errors.New(strings.TrimPrefix(err.Error(), "ssh: handshake failed: "))
	}
}

// A scriptError has the last lines of a failed script's stderr as its message, and wraps the
// session's own error.
type scriptError struct {
	message string
	cause   error
}

func (e *scriptError) Error() string { return e.message }
func (e *scriptError) Unwrap() error { return e.cause }

// A tailBuffer keeps the last maxOutputBytes that are written to it.
type tailBuffer []byte

// Write implements io.Writer. It never fails.
func (b *tailBuffer) Write(p []byte) (int, error) {
	*b = append(*b, p...)
	if excess := len(*b) - maxOutputBytes; excess > 0 {
		*b = (*b)[excess:]
	}
	return len(p), nil
}
