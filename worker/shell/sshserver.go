package shell

import (
	"context"
	"crypto/ed25519"
	"io"
	"sync"

	"github.com/juju/errors"
	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/croftworks/croft/core/remote"
	"github.com/croftworks/croft/internal/streamconn"
)

// An sshServer serves one SSH connection. The controller has checked the user's token and has chosen the account,
// so the server asks for no key, and ignores the name with which the client logs in.
type sshServer struct {
	conn        *ssh.ServerConn
	config      sessionConfig
	notice      string
	sftpCommand []string

	// channels has a goroutine for each channel, and for each port on which the server listens.
	channels sync.WaitGroup
}

// serveSSH returns once the client has hung up, and all that it began has ended.
func serveSSH(ctx context.Context, stream remote.AgentStream, command remote.Command, config sessionConfig, sftpCommand []string) error {
	serverConfig, err := newSSHConfig(*command.HostKey)
	if err != nil {
		return err
	}
	conn, channels, requests, err := ssh.NewServerConn(connOf(stream), serverConfig)
	if err != nil {
		return errors.Annotate(err, "the SSH client did not log in")
	}

	s := &sshServer{conn: conn, config: config, notice: command.Notice, sftpCommand: sftpCommand}
	ctx, cancel := context.WithCancel(ctx)
	defer s.channels.Wait()
	defer cancel()

	s.channels.Go(func() { s.serveRemoteForwards(ctx, requests) })
	for channel := range channels {
		switch channel.ChannelType() {
		case "session":
			s.channels.Go(func() { s.serveSession(ctx, channel) })
		case "direct-tcpip":
			s.channels.Go(func() { serveLocalForward(ctx, channel) })
		default:
			_ = channel.Reject(ssh.UnknownChannelType, "Croft serves sessions, and forwards only TCP ports")
		}
	}
	return nil
}

func newSSHConfig(key remote.HostKey) (*ssh.ServerConfig, error) {
	public, err := ssh.ParsePublicKey(key.Certificate)
	if err != nil {
		return nil, errors.Trace(err)
	}
	certificate, isCertificate := public.(*ssh.Certificate)
	if !isCertificate || len(key.Seed) != ed25519.SeedSize {
		return nil, errors.NotValidf("the host key")
	}

	signer, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(key.Seed))
	if err != nil {
		return nil, errors.Trace(err)
	}
	certified, err := ssh.NewCertSigner(certificate, signer)
	if err != nil {
		return nil, errors.Trace(err)
	}

	config := &ssh.ServerConfig{NoClientAuth: true, ServerVersion: "SSH-2.0-Croft"}
	config.AddHostKey(certified)
	return config, nil
}

// connOf returns a call's stream as a connection.
func connOf(stream remote.AgentStream) *streamconn.Conn {
	return streamconn.New(streamconn.Stream{
		Receive: func() ([]byte, error) {
			input, err := stream.Receive()
			return input.Data, err
		},
		Send:  func(data []byte) error { return stream.Send(remote.Output{Stdout: data}) },
		Close: stream.Close,
	})
}

// ServeSFTP serves the files of this process's user, until its input ends.
func ServeSFTP(input io.Reader, output io.WriteCloser) error {
	server, err := sftp.NewServer(struct {
		io.Reader
		io.WriteCloser
	}{Reader: input, WriteCloser: output}, sftp.WithAllocator())
	if err != nil {
		return errors.Trace(err)
	}
	return errors.Trace(server.Serve())
}
