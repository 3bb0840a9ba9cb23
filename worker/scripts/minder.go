package scripts

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sys/unix"

	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/internal/durable"
	"github.com/croftworks/croft/internal/lockfile"
)

// The signals that a minder takes.
const stopOrder, killOrder = syscall.SIGTERM, syscall.SIGUSR1

// begunMark is the first that a minder prints, unless it fails.
const begunMark = 0

// lastWords is how long the output of a script that has ended is waited for.
const lastWords = 100 * time.Millisecond

type minder struct {
	dir    Dir
	launch work.Launch
	record record
	orders chan os.Signal

	// pipe is the file that the script has as its output.
	pipe os.FileInfo

	stopping, killed bool
}

// Mind runs the script that input describes. It says on status that it has begun, and
// closes that when the end is on record.
func Mind(dir Dir, input io.Reader, status io.WriteCloser) error {
	m := minder{dir: dir, orders: make(chan os.Signal, 2)}
	signal.Notify(m.orders, stopOrder, killOrder)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // its agent may be gone
	err := json.NewDecoder(input).Decode(&m.launch)
	if err == nil {
		err = m.mind(status)
	}
	if err != nil {
		_, _ = fmt.Fprint(status, err)
	}
	return err
}

func (m *minder) mind(status io.WriteCloser) error {
	source := m.launch.Source
	lock, err := m.lock()
	earlier := m.dir.read(source)
	if err == nil {
		defer func() { _ = lock.Close() }()
	}
	if errors.Is(err, lockfile.ErrHeld) || (m.launch.Once && !earlier.Begun.IsZero()) {
		_, err := status.Write([]byte{begunMark}) // an earlier agent got this far
		return errors.Trace(err)
	}
	if err != nil {
		return err
	}
	script, err := m.command()
	if err != nil {
		return err
	}
	// The start is on disk first, so that no crash lets a script run twice.
	m.record.Begun = time.Now()
	if err := m.save(); err != nil {
		return err
	}
	seenBusy := func() bool { return false }
	if source == work.Run && m.launch.Once {
		seenBusy = m.dir.watchBusy()
	}
	output := m.dir.Spool().NewWriter(source, m.launch.Secrets...)
	drained, err := m.start(script, output)
	_, _ = status.Write([]byte{begunMark})
	if err == nil {
		err = m.await(script)
		select {
		case <-drained:
		case <-time.After(lastWords):
		}
	}
	if source == work.Run {
		m.record.WasBusy = seenBusy() || m.dir.Busy()
		_ = os.Remove(m.dir.busyFile())
	}
	m.record.Ended, m.record.Failure, m.record.LastLines = time.Now(), describe(err), output.Flush()
	err = m.save()
	_ = status.Close()
	// What setup has left running may still print, and ends with the machine.
	if source == work.Setup && m.record.Group != 0 {
		m.awaitGroup(time.Second)
		m.awaitDaemons(drained)
	}
	return err
}

// lock waits a little for a minder that is about to end.
func (m *minder) lock() (lock *os.File, err error) {
	for range 200 {
		if lock, err = lockfile.Acquire(m.dir.own(m.launch.Source, ".lock")); !errors.Is(err, lockfile.ErrHeld) {
			break
		}
		time.Sleep(5 * time.Millisecond)
	}
	return lock, err
}

func (m *minder) save() error {
	return durable.WriteJSON(m.dir.own(m.launch.Source, ".json"), m.record)
}

func (m *minder) command() (*exec.Cmd, error) {
	who, err := lookUp(m.launch.User)
	if err != nil {
		return nil, err
	}
	path := m.dir.own(m.launch.Source, "")
	if err := os.WriteFile(path, []byte(m.launch.Script+"\n"), 0o700); err != nil {
		return nil, errors.Trace(err)
	}
	if who.credential != nil {
		if err := os.Chown(path, -1, int(who.credential.Gid)); err != nil {
			return nil, errors.Trace(err)
		}
		if err := os.Chmod(path, 0o750); err != nil {
			return nil, errors.Trace(err)
		}
	}
	args := []string{"/bin/sh", "-e", path}
	if strings.HasPrefix(string(m.launch.Script), "#!") {
		args = []string{path}
	}
	env := map[string]string{}
	maps.Copy(env, who.env)
	maps.Copy(env, m.launch.Env)
	script := exec.CommandContext(context.Background(), args[0], args[1:]...)
	script.Dir, script.Env, script.SysProcAttr = m.dir.Work(), m.dir.Environ(env), &syscall.SysProcAttr{Setpgid: true, Credential: who.credential}
	return script, nil
}

// start returns a channel that closes with the script's output.
func (m *minder) start(script *exec.Cmd, output io.Writer) (<-chan struct{}, error) {
	from, to, err := os.Pipe()
	if err != nil {
		return nil, errors.Trace(err)
	}
	if who := script.SysProcAttr.Credential; who != nil {
		_ = to.Chown(int(who.Uid), -1) // so that it can open /dev/stdout
	}
	if m.pipe, err = to.Stat(); err != nil {
		return nil, errors.Trace(err)
	}
	script.Stdout, script.Stderr = to, to
	err = script.Start()
	if _ = to.Close(); err != nil {
		return nil, err
	}
	m.record.Group, m.record.Birth = script.Process.Pid, birth(script.Process.Pid)
	_ = m.save() // only an agent that outlives this process needs the group
	drained := make(chan struct{})
	go func() { // it ends with the process
		_, _ = io.Copy(output, from)
		close(drained)
	}()
	return drained, nil
}

func (m *minder) obey(order os.Signal) {
	signal := syscall.SIGTERM
	if m.stopping = true; order == killOrder {
		signal, m.killed = syscall.SIGKILL, true
	}
	_ = syscall.Kill(-m.record.Group, signal)
}

// await returns when a script has ended. Only setup may leave processes behind.
func (m *minder) await(script *exec.Cmd) error {
	ended := make(chan error, 1)
	go func() { ended <- script.Wait() }()
	for {
		select {
		case order := <-m.orders:
			m.obey(order)
		case err := <-ended:
			if m.stopping {
				m.awaitGroup(10 * time.Millisecond) // a shell dies at once, and its program may take its time
			} else if m.launch.Source != work.Setup {
				m.obey(killOrder)
			}
			return err
		}
	}
}

func (m *minder) awaitGroup(poll time.Duration) {
	for !m.killed && syscall.Kill(-m.record.Group, 0) == nil {
		select {
		case order := <-m.orders:
			m.obey(order)
		case <-time.After(poll):
		}
	}
}

// awaitDaemons goes on reading for the processes that have left the script's group, as with setsid, and
// still have its output. Without a reader, the next line that one of them printed would kill it.
func (m *minder) awaitDaemons(drained <-chan struct{}) {
	for !m.killed {
		select {
		case <-drained:
			return
		case order := <-m.orders:
			// The group is gone, and its id may be another's by now.
			m.killed = order == killOrder
		}
	}
	for _, pid := range writersOf(m.pipe) {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}

// writersOf returns the processes that have a pipe as their standard output or error, where the system tells.
func writersOf(pipe os.FileInfo) []int {
	var pids []int
	// Asking for the file itself could hang on a network file system, so only the link is read.
	target := fmt.Sprintf("pipe:[%d]", pipe.Sys().(*syscall.Stat_t).Ino)
	links, _ := filepath.Glob("/proc/[0-9]*/fd/[12]") // the pattern is well formed
	for _, link := range links {
		if found, _ := os.Readlink(link); found != target {
			continue
		}
		if pid, err := strconv.Atoi(strings.Split(link, "/")[2]); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// describe says how a script has ended, unless that was well.
func describe(err error) string {
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return ""
	case errors.Is(err, os.ErrNotExist):
		return "could not be started: the machine lacks its interpreter"
	case !exited:
		return "could not be started: " + err.Error()
	}
	if status := exit.Sys().(syscall.WaitStatus); status.Signaled() {
		return "was ended by " + unix.SignalName(status.Signal())
	}
	return fmt.Sprintf("exited with %d", exit.ExitCode())
}
