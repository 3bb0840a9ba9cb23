package shell

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/creack/pty"
	"github.com/juju/errors"
	"golang.org/x/sys/unix"

	"github.com/croftworks/croft/core/remote"
)

const (
	// lastWords is how long the output of a command that has ended is waited for. What it
	// has left running can keep that open.
	lastWords = 200 * time.Millisecond

	// hangUpPatience is the time from SIGHUP to SIGKILL, for a command whose user has gone.
	hangUpPatience = 2 * time.Second
)

// A session is one command, and the line to its user.
type session struct {
	line    remote.AgentStream
	sending sync.Mutex

	process  *exec.Cmd
	terminal bool
	ended    atomic.Bool

	// These are this end of the command's input and of its outputs. A terminal is all of them.
	stdin   *os.File
	outputs []*os.File
}

func (s *session) send(out remote.Output) {
	s.sending.Lock()
	defer s.sending.Unlock()
	_ = s.line.Send(out) // whoever receives hears of it
}

// run returns once the user has hung up, which they do when they have the exit code.
func (s *session) run(command remote.Command, dir string, env []string) {
	if err := s.start(command, dir, env); err != nil {
		code := int32(126) // as in a shell
		if errors.Is(err, fs.ErrNotExist) {
			code = 127
		}
		s.send(remote.Output{Stderr: fmt.Appendf(nil, "croft: cannot run %q: %v\n", command.Args[0], cmp.Or(errors.Unwrap(err), err)), ExitCode: &code})
		for err = nil; err == nil; {
			_, err = s.line.Receive()
		}
		return
	}
	s.send(remote.Output{})
	done := make(chan struct{})
	go func() {
		defer close(done)
		s.await()
	}()
	s.listen()
	for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGKILL} {
		s.signal(signal)
		select {
		case <-done:
		case <-time.After(hangUpPatience):
		}
	}
	s.closeFiles()
	<-done
}

func (s *session) start(command remote.Command, dir string, env []string) (err error) {
	s.process = &exec.Cmd{Path: find(command.Args[0], env), Args: command.Args, Dir: dir, Env: env, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	var theirs [3]*os.File
	if s.terminal = command.Terminal != nil; s.terminal {
		s.stdin, theirs[0], err = openTerminal()
		theirs[1], theirs[2], s.outputs, s.process.SysProcAttr.Setctty = theirs[0], theirs[0], []*os.File{s.stdin}, true
		s.resize(command.Terminal)
	} else {
		var errs [3]error
		s.outputs = make([]*os.File, 2)
		theirs[0], s.stdin, errs[0] = os.Pipe()
		s.outputs[0], theirs[1], errs[1] = os.Pipe()
		s.outputs[1], theirs[2], errs[2] = os.Pipe()
		err = cmp.Or(errs[:]...)
	}
	if s.process.Stdin, s.process.Stdout, s.process.Stderr = theirs[0], theirs[1], theirs[2]; err == nil {
		err = s.process.Start()
	}
	for _, file := range theirs {
		_ = file.Close()
	}
	if err != nil {
		s.closeFiles()
	}
	return err
}

// find looks for a program on the command's own PATH. Without one, it returns a path that is not there.
func find(program string, env []string) string {
	if strings.Contains(program, "/") {
		return program
	}
	for _, pair := range slices.Backward(env) {
		if dirs, ok := strings.CutPrefix(pair, "PATH="); ok {
			for _, dir := range filepath.SplitList(dirs) {
				if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil {
					return path
				}
			}
			break
		}
	}
	return filepath.Join("/nonexistent", program)
}

// openTerminal returns a terminal whose near end takes deadlines.
func openTerminal() (near, far *os.File, err error) {
	blocking, far, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = blocking.Close() }()
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, far, err
	}
	err = unix.SetNonblock(fd, true)
	return os.NewFile(uintptr(fd), blocking.Name()), far, err
}

func (s *session) resize(size *remote.Size) {
	if raw, err := s.stdin.SyscallConn(); err == nil && size != nil {
		_ = raw.Control(func(fd uintptr) {
			_ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Row: size.Rows, Col: size.Columns})
		})
	}
}

func (s *session) closeFiles() {
	for _, file := range append([]*os.File{s.stdin}, s.outputs...) {
		_ = file.Close()
	}
}

func (s *session) signal(signal syscall.Signal) {
	if signal != 0 && !s.ended.Load() {
		_ = syscall.Kill(-s.process.Process.Pid, signal)
	}
}

// await sends the command's output, and then its exit code.
func (s *session) await() {
	var pumps sync.WaitGroup
	for i, file := range s.outputs {
		pumps.Go(func() { s.pump(file, i == 1) })
	}
	_ = s.process.Wait() // its state has the rest
	s.ended.Store(true)
	for _, file := range s.outputs {
		_ = file.SetReadDeadline(time.Now().Add(lastWords))
	}
	pumps.Wait()
	code := int32(s.process.ProcessState.ExitCode())
	if status := s.process.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		code = 128 + int32(status.Signal())
	}
	s.send(remote.Output{ExitCode: &code})
}

func (s *session) pump(from *os.File, stderr bool) {
	// Only the time spent reading counts: a slow user must lose nothing that the pipe holds.
	const mostInPipe = 1 << 20
	patience, room := lastWords, mostInPipe
	for buffer := make([]byte, 32<<10); patience > 0 && room > 0; {
		ended, began := s.ended.Load(), time.Now()
		if ended {
			_ = from.SetReadDeadline(began.Add(patience))
		}
		n, err := from.Read(buffer)
		if ended {
			patience, room = patience-time.Since(began), room-n
		}
		if n > 0 && stderr {
			s.send(remote.Output{Stderr: buffer[:n]})
		} else if n > 0 {
			s.send(remote.Output{Stdout: buffer[:n]})
		}
		if err != nil {
			return
		}
	}
}

// listen does what the user says, until they hang up.
func (s *session) listen() {
	typed := make(chan remote.Input, 2)
	var typist sync.WaitGroup
	typist.Go(func() {
		for in := range typed {
			s.feed(in)
		}
	})
	for in, err := s.line.Receive(); err == nil; in, err = s.line.Receive() {
		s.signal(unix.SignalNum(in.Signal))
		if s.resize(in.Size); len(in.Data) > 0 || in.End {
			typed <- in
		}
	}
	close(typed)
	_ = s.stdin.SetWriteDeadline(time.Now())
	typist.Wait()
}

func (s *session) feed(in remote.Input) {
	const endOfText = "\x04"
	if len(in.Data) > 0 {
		if _, err := s.stdin.Write(in.Data); err == nil { // otherwise it wants no more
			s.send(remote.Output{Taken: true})
		}
	}
	if in.End && s.terminal {
		_, _ = s.stdin.WriteString(endOfText)
	} else if in.End {
		_ = s.stdin.Close()
	}
}
