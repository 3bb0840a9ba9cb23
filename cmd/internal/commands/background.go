package commands

import (
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sys/unix"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/worker/controller"
)

// A controller in the background begins with a pipe for its standard error. If it
// cannot start, it says why there and leaves no file. Otherwise it writes
// readyLine, and swaps the pipe for its log.
const (
	backgroundFlag = "background"
	readyLine      = "ready\n"

	// maxLog is the size past which a log is set aside at the next start.
	maxLog = 16 << 20
)

// A startupLog holds a background controller's lines until it has a log.
type startupLog struct {
	mu   sync.Mutex
	held *bytes.Buffer
}

func newStartupLog(background bool) *startupLog {
	if background {
		return &startupLog{held: &bytes.Buffer{}}
	}
	return &startupLog{}
}

func (l *startupLog) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.held != nil {
		return l.held.Write(line)
	}
	return os.Stderr.Write(line)
}

func (l *startupLog) ready(path string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.held == nil {
		return nil
	}
	if info, err := os.Stat(path); err == nil && info.Size() > maxLog {
		_ = os.Rename(path, path+".1")
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return errors.Annotate(err, "cannot open the log")
	}
	defer func() { _ = file.Close() }()
	_, _ = os.Stderr.WriteString(readyLine)
	if err := unix.Dup2(int(file.Fd()), unix.Stderr); err != nil {
		return errors.Trace(err)
	}
	_, _ = l.held.WriteTo(os.Stderr)
	l.held = nil
	return nil
}

// ensureController starts the home's controller unless it runs, and connects to
// it. It reports whether it started one.
func (s *session) ensureController(ctx context.Context, database controller.Database, flags ...string) (started bool, err error) {
	pid, err := s.home.ControllerPID()
	if err != nil {
		return false, err
	}
	started = pid == 0
	if started {
		err := s.spawnController(ctx, database, flags)
		// Of two that start at once, the one that loses can use the other's.
		pid, _ = s.home.ControllerPID()
		if err != nil && pid == 0 {
			return false, err
		}
	}
	// One that somebody else started may not be ready yet.
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		if err = s.connectAsAdmin(); err == nil {
			if _, err = s.client.GetController(ctx, &croftv1.GetControllerRequest{}); !api.Unreachable(err) {
				return started, err
			}
		}
		pid, _ = s.home.ControllerPID()
		if pid == 0 || ctx.Err() != nil || time.Now().After(deadline) {
			return started, err
		}
	}
}

func (s *session) spawnController(ctx context.Context, database controller.Database, flags []string) error {
	executable, err := os.Executable()
	if err != nil {
		return errors.Trace(err)
	}
	args := append([]string{"controller", "run", "--" + backgroundFlag}, flags...)
	controller := exec.CommandContext(context.WithoutCancel(ctx), executable, args...)
	controller.Dir, controller.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
	controller.Env = append(slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, tokenVariable+"=") }),
		"CROFT_HOME="+string(s.home), databaseVariable+"="+string(database))
	pipe, err := controller.StderrPipe()
	if err != nil {
		return errors.Trace(err)
	}
	if err := controller.Start(); err != nil {
		return errors.Annotate(err, "cannot start the controller")
	}
	said, _ := io.ReadAll(pipe)
	if string(said) == readyLine {
		return errors.Trace(controller.Process.Release())
	}
	err = controller.Wait()
	if message := strings.TrimSpace(strings.TrimPrefix(string(said), "croft:")); message != "" {
		return errors.New(message)
	}
	return errors.Errorf("the controller ended before it was ready: %v", err)
}
