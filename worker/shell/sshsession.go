package shell

import (
	"context"
	"io"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/croftworks/croft/core/remote"
	"github.com/croftworks/croft/core/work"
)

// These are the payloads of the requests on a session's channel, as in RFC 4254, section 6.
type (
	terminalRequest struct {
		Term                         string
		Columns, Rows, Width, Height uint32
		Modes                        string
	}
	resizeRequest   struct{ Columns, Rows, Width, Height uint32 }
	variableRequest struct{ Name, Value string }
	exitRequest     struct{ Status uint32 }

	// A wordRequest has a command line, the name of a subsystem, or that of a signal.
	wordRequest struct{ Word string }
)

// An sshSession gathers what a client asks for before its command starts.
type sshSession struct {
	server  *sshServer
	command remote.Command
	config  sessionConfig
}

// serveSession runs the one command of a channel.
func (s *sshServer) serveSession(ctx context.Context, offered ssh.NewChannel) {
	channel, requests, err := offered.Accept()
	if err != nil {
		return
	}
	defer func() { _ = channel.Close() }()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	session := &sshSession{server: s, config: s.config, command: remote.Command{Login: true, Notice: s.notice}}
	for request := range requests {
		isAccepted, starts := session.takeRequest(ctx, request)
		_ = request.Reply(isAccepted, nil)
		if starts {
			stream := newSSHStream(channel, requests)
			defer stream.Close()
			runSession(stream, session.command, session.config)
			return
		}
	}
}

// takeRequest reports whether a request is accepted, and whether it starts the command.
func (s *sshSession) takeRequest(ctx context.Context, request *ssh.Request) (isAccepted, starts bool) {
	switch request.Type {
	case "pty-req":
		var terminal terminalRequest
		if ssh.Unmarshal(request.Payload, &terminal) != nil {
			return false, false
		}
		s.command.Term = terminal.Term
		s.command.Terminal = &remote.Size{Rows: uint16(terminal.Rows), Columns: uint16(terminal.Columns)}
		return true, false
	case "env":
		return s.setVariable(request.Payload), false
	case "auth-agent-req@openssh.com":
		socket, err := s.server.forwardAgent(ctx)
		if err != nil {
			return false, false
		}
		s.config = s.config.with(map[string]string{"SSH_AUTH_SOCK": socket})
		return true, false
	case "shell":
		return true, true
	case "exec", "subsystem":
		isAccepted := s.setCommand(request)
		return isAccepted, isAccepted
	default:
		return false, false
	}
}

// setVariable takes the variables that sshd commonly does: those of the locale, and that of git's protocol.
func (s *sshSession) setVariable(payload []byte) (isAccepted bool) {
	var variable variableRequest
	if ssh.Unmarshal(payload, &variable) != nil || work.CheckVariable(variable.Name, variable.Value) != nil {
		return false
	}
	if variable.Name != "LANG" && variable.Name != "GIT_PROTOCOL" && !strings.HasPrefix(variable.Name, "LC_") {
		return false
	}
	s.config = s.config.with(map[string]string{variable.Name: variable.Value})
	return true
}

func (s *sshSession) setCommand(request *ssh.Request) (isAccepted bool) {
	var asked wordRequest
	if ssh.Unmarshal(request.Payload, &asked) != nil {
		return false
	}
	if request.Type == "exec" {
		s.command.Args = []string{asked.Word}
		return true
	}
	if asked.Word != "sftp" {
		return false
	}

	// The files are served by a process of their user's, so that the kernel checks every access.
	s.command = remote.Command{Args: s.server.sftpCommand}
	s.config.startsAtHome = true
	return true
}

// An sshStream is a session's channel as a remote.AgentStream.
type sshStream struct {
	channel ssh.Channel

	// inputs has the client's data and requests, and hungUp is closed once the channel is.
	inputs chan remote.Input
	hungUp chan struct{}

	// taken says that the last data has been written to the command.
	taken chan struct{}

	readers sync.WaitGroup
}

func newSSHStream(channel ssh.Channel, requests <-chan *ssh.Request) *sshStream {
	s := &sshStream{channel: channel, inputs: make(chan remote.Input), hungUp: make(chan struct{}), taken: make(chan struct{}, 1)}
	s.readers.Go(s.readData)
	s.readers.Go(func() { s.readRequests(requests) })
	return s
}

func (s *sshStream) readData() {
	buffer := make([]byte, inputBufferSize)
	for {
		count, err := s.channel.Read(buffer)
		if err != nil {
			s.deliver(remote.Input{End: true})
			return
		}

		s.deliver(remote.Input{Data: buffer[:count]})
		select {
		case <-s.taken:
		case <-s.hungUp:
			return
		}
	}
}

// inputBufferSize is the most that a pipe holds.
const inputBufferSize = 64 << 10

func (s *sshStream) readRequests(requests <-chan *ssh.Request) {
	defer close(s.hungUp)
	for request := range requests {
		input, isKnown := inputOf(request)
		_ = request.Reply(isKnown, nil)
		if isKnown {
			s.inputs <- input // The session receives until hungUp is closed.
		}
	}
}

func inputOf(request *ssh.Request) (_ remote.Input, isKnown bool) {
	var size resizeRequest
	var signal wordRequest
	switch {
	case request.Type == "window-change" && ssh.Unmarshal(request.Payload, &size) == nil:
		return remote.Input{Size: &remote.Size{Rows: uint16(size.Rows), Columns: uint16(size.Columns)}}, true
	case request.Type == "signal" && ssh.Unmarshal(request.Payload, &signal) == nil:
		return remote.Input{Signal: "SIG" + signal.Word}, true
	default:
		return remote.Input{}, false
	}
}

func (s *sshStream) deliver(input remote.Input) {
	select {
	case s.inputs <- input:
	case <-s.hungUp:
	}
}

func (s *sshStream) Receive() (remote.Input, error) {
	select {
	case input := <-s.inputs:
		return input, nil
	case <-s.hungUp:
		return remote.Input{}, io.EOF
	}
}

func (s *sshStream) Send(output remote.Output) error {
	if output.Taken {
		s.taken <- struct{}{}
		return nil
	}
	if _, err := s.channel.Write(output.Stdout); err != nil {
		return err
	}
	if _, err := s.channel.Stderr().Write(output.Stderr); err != nil {
		return err
	}
	if output.ExitCode == nil {
		return nil
	}

	// The client answers by closing its end, which ends the session.
	defer func() { _ = s.channel.Close() }()
	if err := s.channel.CloseWrite(); err != nil {
		return err
	}
	_, err := s.channel.SendRequest("exit-status", false, ssh.Marshal(exitRequest{Status: uint32(*output.ExitCode)}))
	return err
}

func (s *sshStream) Close() { s.readers.Wait() }
