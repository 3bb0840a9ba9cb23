package shell

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/juju/errors"
	"golang.org/x/crypto/ssh"

	"github.com/croftworks/croft/internal/streamconn"
)

// These are the payloads of forwarding, as in RFC 4254, section 7.
type (
	listenRequest struct {
		Host string
		Port uint32
	}
	listenReply struct{ Port uint32 }

	forwardedConnection struct {
		Host       string
		Port       uint32
		OriginHost string
		OriginPort uint32
	}
)

// firstUnprivilegedPort is the lowest on which a user other than root may listen.
const firstUnprivilegedPort = 1024

func joinHostPort(host string, port uint32) string {
	return net.JoinHostPort(host, strconv.FormatUint(uint64(port), 10))
}

// serveLocalForward connects a channel to an address that the machine can reach, for the options -L and -D.
func serveLocalForward(ctx context.Context, offered ssh.NewChannel) {
	var target forwardedConnection
	if err := ssh.Unmarshal(offered.ExtraData(), &target); err != nil {
		_ = offered.Reject(ssh.ConnectionFailed, err.Error())
		return
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", joinHostPort(target.Host, target.Port))
	if err != nil {
		_ = offered.Reject(ssh.ConnectionFailed, err.Error())
		return
	}

	channel, requests, err := offered.Accept()
	if err != nil {
		_ = conn.Close()
		return
	}
	joinChannel(ctx, channel, requests, conn)
}

// joinChannel returns when a channel and its connection have both ended, or the client has gone.
func joinChannel(ctx context.Context, channel ssh.Channel, requests <-chan *ssh.Request, conn net.Conn) {
	stopWatching := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer stopWatching()

	go func() {
		ssh.DiscardRequests(requests)
		// The channel is closed. What it still holds is written, but a peer that stays silent is not waited for.
		_ = conn.SetReadDeadline(time.Now().Add(hangUpTimeout))
	}()
	streamconn.Join(channel, conn.(streamconn.HalfCloser))
}

// serveRemoteForwards answers the requests that belong to no channel. Those for the option -R are the only known ones.
func (s *sshServer) serveRemoteForwards(ctx context.Context, requests <-chan *ssh.Request) {
	listeners := map[listenRequest]net.Listener{}
	for request := range requests {
		var wanted listenRequest
		isWellFormed := ssh.Unmarshal(request.Payload, &wanted) == nil

		switch {
		case isWellFormed && request.Type == "tcpip-forward":
			listener, err := s.listenFor(ctx, &wanted)
			if err == nil {
				listeners[wanted] = listener
			}
			_ = request.Reply(err == nil, ssh.Marshal(listenReply{Port: wanted.Port}))
		case isWellFormed && request.Type == "cancel-tcpip-forward" && listeners[wanted] != nil:
			_ = listeners[wanted].Close()
			delete(listeners, wanted)
			_ = request.Reply(true, nil)
		default:
			_ = request.Reply(false, nil)
		}
	}
}

// listenFor opens a port whose connections go to the client, and fills in the port if the client left it open. As
// with sshd, that is on loopback, whichever host the client names.
func (s *sshServer) listenFor(ctx context.Context, wanted *listenRequest) (net.Listener, error) {
	isPrivileged := wanted.Port != 0 && wanted.Port < firstUnprivilegedPort
	if s.config.userErr != nil || (isPrivileged && !s.config.user.IsAgentsOwn()) {
		return nil, errors.Forbiddenf("port %d", wanted.Port)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", joinHostPort("127.0.0.1", wanted.Port))
	if err != nil {
		return nil, errors.Trace(err)
	}
	wanted.Port = uint32(listener.Addr().(*net.TCPAddr).Port)

	connection := forwardedConnection{Host: wanted.Host, Port: wanted.Port, OriginHost: "127.0.0.1", OriginPort: wanted.Port}
	s.channels.Go(func() { s.passToClient(ctx, listener, "forwarded-tcpip", ssh.Marshal(connection)) })
	return listener, nil
}

// forwardAgent returns a socket that only the user can reach, and that leads to the client's SSH agent until ctx ends.
func (s *sshServer) forwardAgent(ctx context.Context) (string, error) {
	dir, err := os.MkdirTemp("", "croft-ssh-")
	if err != nil {
		return "", errors.Trace(err)
	}
	socket := filepath.Join(dir, "agent")
	listener, err := s.listenAsUser(ctx, socket)
	if err != nil {
		_ = os.Remove(dir)
		return "", err
	}

	s.channels.Go(func() {
		defer func() { _ = os.RemoveAll(dir) }()
		s.passToClient(ctx, listener, "auth-agent@openssh.com", nil)
	})
	return socket, nil
}

// listenAsUser makes a socket, and gives that and then its directory to the user.
func (s *sshServer) listenAsUser(ctx context.Context, socket string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", socket)
	if err != nil {
		return nil, errors.Trace(err)
	}
	for _, path := range []string{socket, filepath.Dir(socket)} {
		if err := s.config.user.Give(path); err != nil {
			_ = listener.Close()
			return nil, errors.Trace(err)
		}
	}
	return listener, nil
}

// passToClient opens a channel to the client for each connection of a listener, until that is closed or ctx ends.
func (s *sshServer) passToClient(ctx context.Context, listener net.Listener, channelType string, payload []byte) {
	stopWatching := context.AfterFunc(ctx, func() { _ = listener.Close() })
	defer stopWatching()

	for {
		conn, err := listener.Accept()
		if err != nil {
			_ = listener.Close()
			return
		}
		s.channels.Go(func() {
			channel, requests, err := s.conn.OpenChannel(channelType, payload)
			if err != nil {
				_ = conn.Close()
				return
			}
			joinChannel(ctx, channel, requests, conn)
		})
	}
}
