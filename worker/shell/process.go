package shell

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/croftworks/croft/core/remote"
	"github.com/croftworks/croft/worker/internal/limits"
)

// A process is a user's command, with the agent's ends of its input and output.
type process struct {
	command *exec.Cmd

	// stdio has the agent's ends. With a terminal, stdin and stdout are one file, and stderr is
	// nil.
	stdio
	hasTerminal bool

	// exited is set once the process has been waited for, after which its id may be another's.
	exited atomic.Bool
}

// stdio is one end of each of a process's standard streams.
type stdio struct {
	stdin, stdout, stderr *os.File
}

// close closes the files. It does no harm that some are nil, the same, or already closed.
func (s stdio) close() {
	_ = s.stdin.Close()
	_ = s.stdout.Close()
	_ = s.stderr.Close()
}

// giveTo lets a user open the files again, as /dev/stdout or by the name of the terminal. If that fails, they still work.
func (s stdio) giveTo(uid int) {
	const unchangedGroup = -1
	for _, file := range []*os.File{s.stdin, s.stdout, s.stderr} {
		_ = file.Chown(uid, unchangedGroup)
	}
}

// startProcess starts a command as the leader of a new session, on a terminal if it asks for one.
func startProcess(wanted program) (*process, error) {
	hasTerminal := wanted.terminal != nil
	open := openPipes
	if hasTerminal {
		open = openTerminal
	}
	agentEnds, childEnds, err := open()
	if err != nil {
		return nil, err
	}
	defer childEnds.close() // The child has its own copies.
	if user := wanted.user.Credential; user != nil {
		childEnds.giveTo(int(user.Uid))
	}

	p := &process{
		stdio:       agentEnds,
		hasTerminal: hasTerminal,
		command: &exec.Cmd{
			Path:        findProgram(wanted.name, wanted.env),
			Args:        wanted.args,
			Dir:         wanted.dir,
			Env:         wanted.env,
			Stdin:       childEnds.stdin,
			Stdout:      childEnds.stdout,
			Stderr:      childEnds.stderr,
			SysProcAttr: &syscall.SysProcAttr{Setsid: true, Setctty: hasTerminal, Credential: wanted.user.Credential},
		},
	}
	if hasTerminal {
		p.resizeTerminal(*wanted.terminal)
	}
	if err := limits.StartCommand(p.command); err != nil {
		agentEnds.close()
		return nil, err
	}
	return p, nil
}

func openPipes() (agentEnds, childEnds stdio, err error) {
	defer func() {
		if err != nil {
			agentEnds.close()
			childEnds.close()
		}
	}()

	childEnds.stdin, agentEnds.stdin, err = os.Pipe()
	if err != nil {
		return agentEnds, childEnds, err
	}
	agentEnds.stdout, childEnds.stdout, err = os.Pipe()
	if err != nil {
		return agentEnds, childEnds, err
	}
	agentEnds.stderr, childEnds.stderr, err = os.Pipe()
	return agentEnds, childEnds, err
}

func openTerminal() (agentEnds, childEnds stdio, err error) {
	blockingMaster, terminal, err := pty.Open()
	if err != nil {
		return stdio{}, stdio{}, err
	}
	defer func() { _ = blockingMaster.Close() }()

	master, err := nonBlockingCopy(blockingMaster)
	if err != nil {
		_ = terminal.Close()
		return stdio{}, stdio{}, err
	}
	return stdio{stdin: master, stdout: master}, stdio{stdin: terminal, stdout: terminal, stderr: terminal}, nil
}

// nonBlockingCopy duplicates a file so that its reads and writes obey deadlines.
func nonBlockingCopy(file *os.File) (*os.File, error) {
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	if err := unix.SetNonblock(fd, true); err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), file.Name()), nil
}

// findProgram looks for a program on the PATH of the command's environment, and not the agent's.
// If there is none, it returns a path that does not exist, so that the start fails for that reason.
func findProgram(program string, env []string) string {
	if strings.Contains(program, "/") {
		return program
	}
	for _, dir := range filepath.SplitList(lastValue(env, "PATH")) {
		if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil {
			return path
		}
	}
	return filepath.Join("/nonexistent", program)
}

// resizeTerminal has no effect on a process without a terminal.
func (p *process) resizeTerminal(size remote.Size) {
	// The file's Fd method is avoided, because that would make the file blocking again.
	raw, err := p.stdin.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		_ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Row: size.Rows, Col: size.Columns})
	})
}

// endInput tells the process that no more input will come.
func (p *process) endInput() {
	if p.hasTerminal {
		// Closing a terminal would end its output too, so Ctrl-D is typed instead.
		_, _ = p.stdin.WriteString("\x04")
		return
	}
	_ = p.stdin.Close()
}

// signal sends a signal to the process's group, unless the process has exited.
func (p *process) signal(signal syscall.Signal) {
	if !p.exited.Load() {
		_ = syscall.Kill(-p.command.Process.Pid, signal)
	}
}

// wait returns the process's exit code. As in a shell, a signal gives 128 plus its number.
func (p *process) wait() int32 {
	_ = p.command.Wait() // ProcessState says all that the error does.
	p.exited.Store(true)

	state := p.command.ProcessState
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int32(status.Signal())
	}
	return int32(state.ExitCode())
}
