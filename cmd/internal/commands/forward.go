package commands

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"
	"golang.org/x/crypto/ssh"

	"github.com/croftworks/croft/cmd/internal/relay"
	"github.com/croftworks/croft/internal/streamconn"
)

func newForwardCommand(s *session) *cobra.Command {
	return &cobra.Command{
		Use:   "forward MACHINE [LOCAL:]PORT...",
		Short: "Reach a machine's ports on this computer's loopback",
		Long: `Listen on 127.0.0.1, and pass each connection to a port on the machine's own loopback,
until you interrupt it. LOCAL is the same as PORT unless it is given, and 0 picks a free one.`,
		Example: `  croft forward box 3000
  croft forward box 8080:80 5432`,
		Args:              rangeArgs(2, unlimited),
		ValidArgsFunction: s.completeWith(s.machineNames),
		RunE:              s.withController(s.forwardPorts),
	}
}

// A portPair is one argument of croft forward.
type portPair struct{ local, remote uint16 }

func parsePortPair(arg string) (portPair, error) {
	typedLocal, typedRemote, hasLocal := strings.Cut(arg, ":")
	if !hasLocal {
		typedRemote = typedLocal
	}

	local, localErr := strconv.ParseUint(typedLocal, 10, 16)
	remote, remoteErr := strconv.ParseUint(typedRemote, 10, 16)
	if localErr != nil || remoteErr != nil || remote == 0 {
		return portPair{}, usageErrorf("%q is not PORT or LOCAL:PORT, with ports up to 65535", arg)
	}
	return portPair{local: uint16(local), remote: uint16(remote)}, nil
}

func (s *session) forwardPorts(ctx context.Context, args []string) error {
	machine := args[0]
	var pairs []portPair
	for _, arg := range args[1:] {
		pair, err := parsePortPair(arg)
		if err != nil {
			return err
		}
		pairs = append(pairs, pair)
	}

	const poolsUser = ""
	tunnel, err := relay.OpenTunnel(ctx, s.client, s.modelName(), machine, poolsUser)
	if err != nil {
		return err
	}
	defer func() { _ = tunnel.Close() }()
	client, err := tunnel.LogIn()
	if err != nil {
		return err
	}

	listening, stopListening := context.WithCancel(ctx)
	defer stopListening()
	for _, pair := range pairs {
		if err := s.forwardPort(listening, client, machine, pair); err != nil {
			return err
		}
	}

	_ = client.Wait() // It says only that the tunnel has ended.
	if ctx.Err() != nil {
		return nil // An interrupt is the normal way to stop.
	}
	return tunnel.Explain(errors.Errorf("lost the connection to machine %s", machine))
}

// forwardPort begins to pass the connections of one local port on, until ctx ends.
func (s *session) forwardPort(ctx context.Context, client *ssh.Client, machine string, pair portPair) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprint("127.0.0.1:", pair.local))
	if err != nil {
		return errors.Errorf("%v; choose another port with LOCAL:%d", err, pair.remote)
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	s.linef("Forwarding %s to port %d of machine %s", listener.Addr(), pair.remote, machine)

	go func() {
		for {
			local, err := listener.Accept()
			if err != nil {
				return
			}
			go s.passOn(ctx, client, local, pair.remote)
		}
	}()
	return nil
}

func (s *session) passOn(ctx context.Context, client *ssh.Client, local net.Conn, port uint16) {
	// An image need not know the name localhost, and a server may listen on only one of its addresses.
	remote, err := client.DialContext(ctx, "tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		remote, _ = client.DialContext(ctx, "tcp", fmt.Sprint("[::1]:", port))
	}
	if remote == nil {
		s.warn(fmt.Sprintf("cannot reach port %d of the machine: %v", port, err))
		_ = local.Close()
		return
	}
	streamconn.Join(local.(streamconn.HalfCloser), remote.(streamconn.HalfCloser))
}
