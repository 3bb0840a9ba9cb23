package commands

// This file has both sides of starting a controller in the background. The parent starts
// "croft controller run --background" with a pipe as its standard error, and reads the pipe to its
// end. If the controller cannot start, it writes the reason there, and leaves no log file.
// Otherwise it writes readyLine, and replaces the pipe with its log file.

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

const (
	backgroundFlag = "background"
	readyLine      = "ready\n"

	// maxLogSize is the size past which a controller's log is set aside at the next start.
	maxLogSize = 16 << 20

	// A controller that runs but does not answer yet is tried so often, and for so long.
	controllerPollInterval = 20 * time.Millisecond
	controllerReadyTimeout = 10 * time.Second
)

// ensureController starts the home's controller in the background, unless it runs, and connects to
// it as the admin. It returns true if no controller was running before. The database and the flags
// are used only for a start.
func (s *session) ensureController(ctx context.Context, database controller.Database, flags ...string) (bool, error) {
	pid, err := s.home.ControllerPID()
	if err != nil {
		return false, err
	}

	wasStopped := pid == 0
	if wasStopped {
		err := s.spawnController(ctx, database, flags)
		// If two commands start a controller at once, the loser can use the winner's.
		if err != nil && !s.home.ControllerRuns() {
			return false, err
		}
	}

	if err := s.awaitController(ctx); err != nil {
		return false, err
	}
	return wasStopped, nil
}

// awaitController connects to the home's controller. One that another command has just started may
// not have stored its login, or begun to listen, so this tries again while the controller runs.
func (s *session) awaitController(ctx context.Context) error {
	deadline := time.Now().Add(controllerReadyTimeout)
	for {
		reached, err := s.pingAsAdmin(ctx)
		if reached {
			return err
		}
		if !s.home.ControllerRuns() || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(controllerPollInterval)
	}
}

// pingAsAdmin makes one call to the home's controller. A controller that answers with an error
// still counts as reached.
func (s *session) pingAsAdmin(ctx context.Context) (reached bool, err error) {
	if err := s.connectAsAdmin(); err != nil {
		return false, err
	}
	_, err = s.client.GetController(ctx, &croftv1.GetControllerRequest{})
	return !api.Unreachable(err), err
}

// spawnController starts a controller that outlives this process, and waits until it is ready.
func (s *session) spawnController(ctx context.Context, database controller.Database, flags []string) error {
	executable, err := os.Executable()
	if err != nil {
		return errors.Trace(err)
	}
	args := append([]string{"controller", "run", "--" + backgroundFlag}, flags...)
	process := exec.CommandContext(context.WithoutCancel(ctx), executable, args...)
	process.Dir = "/"
	process.Env = s.controllerEnvironment(database)
	// In a session of its own, the controller gets no signal from the user's terminal.
	process.SysProcAttr = &syscall.SysProcAttr{Setsid: true}

	stderr, err := process.StderrPipe()
	if err != nil {
		return errors.Trace(err)
	}
	if err := process.Start(); err != nil {
		return errors.Annotate(err, "cannot start the controller")
	}

	report, _ := io.ReadAll(stderr) // A report that is cut short counts as a failure to start.
	if string(report) == readyLine {
		return errors.Trace(process.Process.Release())
	}

	exitErr := process.Wait()
	reason := strings.TrimSpace(strings.TrimPrefix(string(report), "croft:"))
	if reason == "" {
		return errors.Errorf("the controller ended before it was ready: %v", exitErr)
	}
	return errors.New(reason)
}

// controllerEnvironment returns this process's environment for a controller, without the user's
// token, and with the home and the database.
func (s *session) controllerEnvironment(database controller.Database) []string {
	isToken := func(variable string) bool { return strings.HasPrefix(variable, tokenVariable+"=") }
	environment := slices.DeleteFunc(os.Environ(), isToken)
	return append(environment, "CROFT_HOME="+string(s.home), databaseVariable+"="+string(database))
}

// A controllerLog is what a controller logs to. It writes to standard error, except while a
// controller in the background is starting. Standard error is then still the parent's pipe, so
// the lines are held back.
type controllerLog struct {
	mu sync.Mutex

	// heldBack is nil unless a controller in the background is starting.
	heldBack *bytes.Buffer
}

func newControllerLog(inBackground bool) *controllerLog {
	if inBackground {
		return &controllerLog{heldBack: &bytes.Buffer{}}
	}
	return &controllerLog{}
}

// Write implements io.Writer.
func (l *controllerLog) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()

	if l.heldBack != nil {
		return l.heldBack.Write(line)
	}
	return os.Stderr.Write(line)
}

// announceReady tells the parent that the controller has started, and makes the file at path the
// process's standard error. For a controller in the foreground it does nothing.
func (l *controllerLog) announceReady(path string) error {
	l.mu.Lock()
	defer l.mu.Unlock()

	if l.heldBack == nil {
		return nil
	}
	file, err := openLogFile(path)
	if err != nil {
		return errors.Annotate(err, "cannot open the log")
	}
	defer func() { _ = file.Close() }()

	_, _ = os.Stderr.WriteString(readyLine)
	// This also closes the pipe, which is what the parent waits for.
	if err := unix.Dup2(int(file.Fd()), unix.Stderr); err != nil {
		return errors.Trace(err)
	}
	_, _ = l.heldBack.WriteTo(os.Stderr)
	l.heldBack = nil
	return nil
}

// openLogFile opens a log for appending. A log that has grown too large is first set aside.
func openLogFile(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxLogSize {
		_ = os.Rename(path, path+".1") // If this fails, the log only grows on.
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}
