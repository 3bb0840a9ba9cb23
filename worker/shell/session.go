package shell

import (
	"fmt"
	"io/fs"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sys/unix"

	"github.com/croftworks/croft/core/remote"
)

const (
	// A process that a command has left running can keep the command's output open for ever. So
	// after the command's exit, each output is read for at most outputGrace, and at most
	// maxOutputAfterExit bytes, which is the most that a pipe can hold.
	outputGrace        = 200 * time.Millisecond
	maxOutputAfterExit = 1 << 20

	outputBufferSize = 32 << 10

	// hangUpTimeout is the time from SIGHUP to SIGKILL, for a command whose user has gone.
	hangUpTimeout = 2 * time.Second
)

// The exit codes of a command that could not be started. They are those of a shell.
const (
	exitCodeCannotRun int32 = 126
	exitCodeNotFound  int32 = 127
)

// A session joins one running command to the stream of its user.
type session struct {
	process *process
	stream  remote.AgentStream

	// sendMu lets only one goroutine at a time send on the stream.
	sendMu sync.Mutex
}

// runSession runs a command. It returns once the user has hung up, which they do when they have the
// exit code. If they hang up sooner, the command is ended.
func runSession(stream remote.AgentStream, command remote.Command, config sessionConfig) {
	wanted := config.programFor(command)
	if config.userErr != nil {
		reportStartFailure(stream, wanted.name, config.userErr)
		return
	}
	process, err := startProcess(wanted)
	if err != nil {
		reportStartFailure(stream, wanted.name, err)
		return
	}
	s := &session{process: process, stream: stream}
	s.send(remote.Output{}) // An empty first message says that the command has started.
	isInteractive := command.Terminal != nil && len(command.Args) == 0
	if isInteractive && command.Notice != "" {
		s.send(remote.Output{Stdout: []byte(command.Notice + "\r\n")})
	}

	outputDone := make(chan struct{})
	go func() {
		defer close(outputDone)
		s.forwardOutputAndExitCode()
	}()
	s.forwardInput()

	// The user has hung up. If the command has exited, this sends no signal and does not wait.
	for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGKILL} {
		process.signal(signal)
		select {
		case <-outputDone:
		case <-time.After(hangUpTimeout):
		}
	}
	process.close()
	<-outputDone
}

// reportStartFailure answers as a shell would, and waits for the user to hang up.
func reportStartFailure(stream remote.AgentStream, program string, err error) {
	exitCode := exitCodeCannotRun
	if errors.Is(err, fs.ErrNotExist) {
		exitCode = exitCodeNotFound
	}
	// The outer error names the path that was tried, which may be a made-up one.
	if reason := errors.Unwrap(err); reason != nil {
		err = reason
	}
	_ = stream.Send(remote.Output{
		Stderr:   fmt.Appendf(nil, "croft: cannot run %q: %v\n", program, err),
		ExitCode: &exitCode,
	})

	for {
		if _, err := stream.Receive(); err != nil {
			return
		}
	}
}

func (s *session) send(output remote.Output) {
	s.sendMu.Lock()
	defer s.sendMu.Unlock()
	_ = s.stream.Send(output) // A broken stream also fails Receive, and is handled there.
}

// forwardOutputAndExitCode sends all the command's output, and then its exit code.
func (s *session) forwardOutputAndExitCode() {
	stdout, stderr := s.process.stdout, s.process.stderr

	var copying sync.WaitGroup
	copying.Go(func() {
		s.copyOutput(stdout, func(data []byte) { s.send(remote.Output{Stdout: data}) })
	})
	if stderr != nil {
		copying.Go(func() {
			s.copyOutput(stderr, func(data []byte) { s.send(remote.Output{Stderr: data}) })
		})
	}

	exitCode := s.process.wait()

	// A read that began before the exit has no deadline yet.
	_ = stdout.SetReadDeadline(time.Now().Add(outputGrace))
	if stderr != nil {
		_ = stderr.SetReadDeadline(time.Now().Add(outputGrace))
	}
	copying.Wait()
	s.send(remote.Output{ExitCode: &exitCode})
}

// copyOutput passes what it reads to send, until the file ends or the limits after the command's
// exit are used up. Only the time spent reading counts, and not the time in send, so that a slow
// user loses nothing that the pipe holds.
func (s *session) copyOutput(from *os.File, send func([]byte)) {
	timeLeft := outputGrace
	bytesLeft := maxOutputAfterExit
	buffer := make([]byte, outputBufferSize)

	for timeLeft > 0 && bytesLeft > 0 {
		hasExited := s.process.exited.Load()
		readBegan := time.Now()
		if hasExited {
			_ = from.SetReadDeadline(readBegan.Add(timeLeft))
		}
		n, err := from.Read(buffer)
		if hasExited {
			timeLeft -= time.Since(readBegan)
			bytesLeft -= n
		}

		if n > 0 {
			send(buffer[:n])
		}
		if err != nil {
			return
		}
	}
}

// forwardInput passes on the user's input, signals and window sizes, until the user hangs up.
func (s *session) forwardInput() {
	// Another goroutine writes the input, so that a signal gets through to a command that does not
	// read. The user sends no data until the last was taken, so at most that and the end can wait.
	pending := make(chan remote.Input, 2)
	var writing sync.WaitGroup
	writing.Go(func() {
		for input := range pending {
			s.writeInput(input)
		}
	})

	for {
		input, err := s.stream.Receive()
		if err != nil {
			break
		}
		if signal := unix.SignalNum(input.Signal); signal != 0 {
			s.process.signal(signal)
		}
		if input.Size != nil {
			s.process.resizeTerminal(*input.Size)
		}
		if len(input.Data) > 0 || input.End {
			pending <- input
		}
	}

	close(pending)
	_ = s.process.stdin.SetWriteDeadline(time.Now()) // This ends a write that is blocked.
	writing.Wait()
}

func (s *session) writeInput(input remote.Input) {
	if len(input.Data) > 0 {
		// If the write fails, the command wants no more input. Without Taken, the user sends none.
		if _, err := s.process.stdin.Write(input.Data); err == nil {
			s.send(remote.Output{Taken: true})
		}
	}
	if input.End {
		s.process.endInput()
	}
}
