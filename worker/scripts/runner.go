package scripts

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sys/unix"

	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/internal/lockfile"
	"github.com/croftworks/croft/worker/internal/account"
	"github.com/croftworks/croft/worker/internal/limits"
)

// The signals by which an agent asks a runner to send its script SIGTERM, or SIGKILL.
const (
	stopRequest = syscall.SIGTERM
	killRequest = syscall.SIGUSR1
)

// startedByte is what a runner writes on its status once its script's start is on record.
const startedByte = 0

// A scriptRunner is the state of the process that runs one script.
type scriptRunner struct {
	dir    Dir
	launch work.Launch
	record record

	// status is the pipe to the agent that started this runner.
	status io.WriteCloser

	// requests delivers each stopRequest and killRequest.
	requests chan os.Signal
}

// RunScript is the body of a script runner's process, the hidden command "croft agent mind". It runs the
// script that input describes, as the JSON of a work.Launch.
//
// It writes startedByte on status once the start is on record, and closes status once the end is.
// If it fails before the start, it writes the reason there instead.
func RunScript(dir Dir, input io.Reader, status io.WriteCloser) error {
	runner := scriptRunner{dir: dir, status: status, requests: make(chan os.Signal, 2)}
	signal.Notify(runner.requests, stopRequest, killRequest)

	// The agent may be gone when status is written, and that must not end the runner. SIGPIPE is
	// caught and not ignored, because the script would inherit an ignored signal.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	err := runner.run(input)
	if err != nil {
		_, _ = fmt.Fprint(status, err)
	}
	return err
}

// run reads the launch, and runs its script unless an earlier agent has got that far.
func (r *scriptRunner) run(input io.Reader) error {
	if err := json.NewDecoder(input).Decode(&r.launch); err != nil {
		return err
	}

	lock, err := r.acquireLock()
	if err == nil {
		defer func() { _ = lock.Close() }()
	}
	isRunning := errors.Is(err, lockfile.ErrHeld)
	hasHadItsOneStart := r.launch.Once && !r.dir.readRecord(r.launch.Source).Begun.IsZero()
	if isRunning || hasHadItsOneStart {
		return errors.Trace(r.reportStarted())
	}
	if err != nil {
		return err
	}
	return r.runScript()
}

// acquireLock takes the script's lock. It waits about a second for an earlier runner, which may
// have recorded its script's end and be about to exit.
func (r *scriptRunner) acquireLock() (*os.File, error) {
	const tries, pause = 200, 5 * time.Millisecond
	for range tries {
		lock, err := lockfile.Acquire(r.dir.lockPath(r.launch.Source))
		if !errors.Is(err, lockfile.ErrHeld) {
			return lock, err
		}
		time.Sleep(pause)
	}
	return nil, lockfile.ErrHeld
}

func (r *scriptRunner) reportStarted() error {
	_, err := r.status.Write([]byte{startedByte})
	return err
}

func (r *scriptRunner) saveRecord() error {
	return r.dir.writeRecord(r.launch.Source, r.record)
}

// runScript runs the script to its end. A script that fails, or that the system cannot start, is
// no error of the runner's: the record says what happened.
func (r *scriptRunner) runScript() error {
	source := r.launch.Source
	command, err := r.prepareCommand()
	if err != nil {
		return err
	}

	// The start is on disk before the script starts, so that no crash lets a script run twice.
	r.record.Begun = time.Now()
	if err := r.saveRecord(); err != nil {
		return err
	}

	releaseDisk := limits.ReserveDisk(r.dir.scriptPath(source) + ".ballast")

	var busy busyWatch
	if source == work.Run && r.launch.Once {
		busy.start(r.dir)
	}
	log := r.dir.Spool().NewWriter(source, r.launch.Secrets...)
	script, scriptErr := r.startScript(command, log)
	_ = r.reportStarted() // The agent may be gone.

	if script != nil {
		mayLeaveProcesses := source == work.Setup
		scriptErr = script.wait(mayLeaveProcesses)
	}
	releaseDisk()
	if source == work.Run {
		r.record.WasBusy = busy.sawBusyFile() || r.dir.Busy()
		_ = os.Remove(r.dir.busyFile())
	}

	r.record.Ended = time.Now()
	r.record.Failure = describeFailure(scriptErr)
	r.record.LastLines = log.Flush()
	saveErr := r.saveRecord()
	_ = r.status.Close()

	// What setup has left running may still print, so the runner stays until that has ended.
	if source == work.Setup && script != nil {
		script.waitForBackgroundProcesses()
	}
	return saveErr
}

// startScript starts the script's command, records its process group, and spools its output.
func (r *scriptRunner) startScript(command *exec.Cmd, log io.Writer) (*runningScript, error) {
	script, err := startWithPipe(command, r.requests)
	if err != nil {
		return nil, err
	}
	r.record.ProcessGroup = command.Process.Pid
	r.record.LeaderStartTime = processStartTime(command.Process.Pid)
	_ = r.saveRecord() // The group is needed only if this runner is killed before its script.

	go script.copyOutput(log)
	return script, nil
}

// prepareCommand writes the script to its file, and returns the command that runs that file.
func (r *scriptRunner) prepareCommand() (*exec.Cmd, error) {
	user, err := account.LookUp(r.launch.User)
	if err != nil {
		return nil, err
	}
	path := r.dir.scriptPath(r.launch.Source)
	if err := writeScript(path, r.launch.Script, user); err != nil {
		return nil, errors.Trace(err)
	}

	env := map[string]string{}
	maps.Copy(env, user.Env)
	maps.Copy(env, r.launch.Env)

	command := exec.Command("/bin/sh", "-e", path)
	if strings.HasPrefix(string(r.launch.Script), "#!") {
		command = exec.Command(path)
	}
	command.Dir = r.dir.WorkDir()
	command.Env = r.dir.Environ(env)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: user.Credential}
	return command, nil
}

// writeScript writes a script's file so that the account can run it, but not change it.
func writeScript(path string, script work.Script, user account.Account) error {
	if err := os.WriteFile(path, []byte(script+"\n"), 0o700); err != nil {
		return err
	}
	if user.IsAgentsOwn() {
		return nil
	}
	if err := os.Chown(path, unchangedID, int(user.Credential.Gid)); err != nil {
		return err
	}
	return os.Chmod(path, 0o750)
}

// describeFailure words the error of a script's start or end, to follow the script's name in a
// sentence. It returns "" for a script that has succeeded.
func describeFailure(err error) string {
	if err == nil {
		return ""
	}
	if errors.Is(err, os.ErrNotExist) {
		return "could not be started: the machine lacks its interpreter"
	}
	exit, hasExited := errors.AsType[*exec.ExitError](err)
	if !hasExited {
		return "could not be started: " + err.Error()
	}
	if status := exit.Sys().(syscall.WaitStatus); status.Signaled() {
		return "was ended by " + unix.SignalName(status.Signal())
	}
	return fmt.Sprintf("exited with %d", exit.ExitCode())
}
