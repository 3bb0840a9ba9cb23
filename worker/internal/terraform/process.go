package terraform

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sys/unix"
)

// A Process is one command of an engine. All that is needed to follow and stop it
// is in files, so that whoever comes after a dead executor can do both:
//
//   - Its output is a file, since an engine whose pipe closes dies without saving.
//   - That file is locked through the engine's own descriptor, and so for exactly
//     as long as the engine lives.
//   - Only whoever removes the marker sends SIGINT, since a second one aborts.
type Process struct {
	base string // the path of its files, but for their extensions

	// ended is closed by Supervise, which first sets exit for a process that
	// this one started.
	command *exec.Cmd
	ended   chan struct{}
	exit    *os.ProcessState
}

const (
	outputExtension  = ".out"
	errorsExtension  = ".err"
	ownerExtension   = ".owner"
	sandboxExtension = ".sandbox"
	optionsExtension = ".options"
	markerExtension  = ".uninterrupted"

	pollInterval = 100 * time.Millisecond

	// startPatience is how long a SIGINT waits for an engine that is still starting.
	startPatience = 10 * time.Second
)

// An owner is a process's id, which is also that of its group, and the run of the
// executor that started it.
type owner struct {
	PID int    `json:"pid"`
	Run string `json:"run"`
}

// A launch says how to start a process.
type launch struct {
	program, dir string
	args, env    []string
	run          string

	// errorsApart keeps standard error out of the output.
	errorsApart bool

	// In a sandbox it may write only in work, which dir is below, and may also read the readable paths.
	sandbox  *Sandbox
	work     string
	readable []string
}

func start(base string, l launch) (_ *Process, err error) {
	defer errors.DeferredAnnotatef(&err, "cannot start %s", l.program)
	files := processFiles{base: base}
	defer files.close()

	command, err := l.command(&files)
	if err != nil {
		return nil, err
	}
	if _, err := files.create(markerExtension); err != nil {
		return nil, err
	}
	output, err := files.create(outputExtension)
	if err != nil {
		return nil, err
	}
	ownerFile, err := files.create(ownerExtension)
	if err != nil {
		return nil, err
	}
	command.Stdout, command.Stderr = output, output
	if l.errorsApart {
		if command.Stderr, err = files.create(errorsExtension); err != nil {
			return nil, err
		}
	}
	if err := unix.Flock(int(output.Fd()), unix.LOCK_EX); err != nil {
		return nil, err
	}
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := command.Start(); err != nil {
		return nil, err
	}
	// Without this file it can only be stopped from here, but it still saves its state.
	_ = json.NewEncoder(ownerFile).Encode(owner{PID: command.Process.Pid, Run: l.run})
	return &Process{base: base, command: command, ended: make(chan struct{})}, nil
}

// command returns the engine's command, or that of the sandbox around it.
func (l launch) command(files *processFiles) (*exec.Cmd, error) {
	if l.sandbox == nil {
		command := exec.Command(l.program, l.args...)
		command.Dir = l.dir
		command.Env = l.env
		return command, nil
	}
	// The environment is for the engine alone, and is no argument that others could see.
	options := append(l.sandbox.options(l.program, l.work, l.dir, l.readable), "--info-fd", "4")
	for _, pair := range l.env {
		if name, value, _ := strings.Cut(pair, "="); name != "TMPDIR" {
			options = append(options, "--setenv", name, value)
		}
	}
	optionsFile, err := files.create(optionsExtension)
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(optionsFile.Name(), []byte(strings.Join(options, "\x00")+"\x00"), 0o600); err != nil {
		return nil, err
	}
	infoFile, err := files.create(sandboxExtension)
	if err != nil {
		return nil, err
	}
	command := exec.Command(l.sandbox.program, slices.Concat([]string{"--args", "3", l.program}, l.args)...)
	command.Dir = l.dir
	command.Env = []string{}
	command.ExtraFiles = []*os.File{optionsFile, infoFile}
	return command, nil
}

// processFiles are the files of a process that is being started.
type processFiles struct {
	base string
	open []*os.File
}

func (f *processFiles) create(extension string) (*os.File, error) {
	file, err := os.OpenFile(f.base+extension, os.O_RDWR|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	f.open = append(f.open, file)
	return file, nil
}

func (f *processFiles) close() {
	for _, file := range f.open {
		_ = file.Close()
	}
}

// processes returns those that were started with their files in a directory.
func processes(dir string) (all []*Process, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), outputExtension); ok {
			all = append(all, &Process{base: filepath.Join(dir, name), ended: make(chan struct{})})
		}
	}
	return all, errors.Trace(err)
}

// Step returns the command that the process runs.
func (p *Process) Step() Step { return Step(filepath.Base(p.base)) }

func (p *Process) running() bool { return locked(p.base + outputExtension) }

func (p *Process) owner() (o owner) {
	if p.command != nil {
		return owner{PID: p.command.Process.Pid}
	}
	data, _ := os.ReadFile(p.base + ownerExtension)
	_ = json.Unmarshal(data, &o) // then its id is not known
	return o
}

// A Stopper says when processes are to end.
type Stopper struct {
	// Interrupt sends one SIGINT. Kill, or Timeout after that, sends SIGKILL to the
	// process's group.
	Interrupt, Kill context.Context
	Timeout         time.Duration
}

// Supervise returns once the process has ended, and reports whether it had to kill it.
func (p *Process) Supervise(s Stopper) (killed bool) {
	defer close(p.ended)
	gone := make(chan struct{})
	go func() {
		defer close(gone)
		if p.command != nil {
			_ = p.command.Wait() // its state says more
			p.exit = p.command.ProcessState
			return
		}
		for p.running() {
			time.Sleep(pollInterval)
		}
	}()
	alive := p.running()
	select {
	case <-gone:
		return false
	case <-s.Interrupt.Done():
		p.interrupt(s.Kill)
	case <-s.Kill.Done():
	}
	select {
	case <-gone:
	case <-s.Kill.Done():
		killed = true
	case <-time.After(s.Timeout):
		killed = true
	}
	// An engine that stops in order still leaves the children of its provisioners.
	pid := p.owner().PID
	if alive && pid > 0 {
		_ = unix.Kill(-pid, unix.SIGKILL)
	}
	<-gone
	return killed && alive && pid > 0
}

func (p *Process) interrupt(giveUp context.Context) {
	pid := p.enginePID()
	for deadline := time.Now().Add(startPatience); !p.listens(pid) && p.running() && giveUp.Err() == nil && time.Now().Before(deadline); {
		time.Sleep(pollInterval)
		pid = p.enginePID()
	}
	if pid > 0 && p.running() && os.Remove(p.base+markerExtension) == nil {
		_ = unix.Kill(pid, unix.SIGINT)
	}
}

// listens reports whether a SIGINT would not be lost. In a sandbox the engine is
// process 1, which gets no signal until it has a handler. It has one once it speaks.
func (p *Process) listens(pid int) bool {
	if _, err := os.Stat(p.base + sandboxExtension); err != nil {
		return pid > 0
	}
	output, err := os.Stat(p.base + outputExtension)
	return pid > 0 && err == nil && output.Size() > 0
}

// enginePID returns the id of the engine and not of its sandbox, or 0 if that is
// not known yet.
func (p *Process) enginePID() int {
	data, err := os.ReadFile(p.base + sandboxExtension)
	if err != nil {
		return p.owner().PID
	}
	var info struct {
		PID int `json:"child-pid"`
	}
	_ = json.Unmarshal(data, &info)
	return info.PID
}

// Exit waits for Supervise, and returns how the process ended. That is nil for one
// that an earlier run of the executor started.
func (p *Process) Exit() *os.ProcessState {
	<-p.ended
	return p.exit
}

// maxLine is how much of a line of output is read.
const maxLine = 1 << 20

// Follow passes on each line of the output, until the process has ended.
func (p *Process) Follow(each func(Event)) error {
	file, err := os.Open(p.base + outputExtension)
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = file.Close() }()
	reader := bufio.NewReaderSize(file, 64<<10)
	var line []byte
	var start, end int64
	for over := false; ; {
		piece, err := reader.ReadSlice('\n')
		end += int64(len(piece))
		line = append(line, piece[:min(len(piece), maxLine-len(line))]...)
		last := over && errors.Is(err, io.EOF)
		if err == nil || (last && len(line) > 0) {
			event := parseEvent(line)
			event.End, event.Cut = end, end-start-int64(len(line))
			each(event)
			line, start = line[:0], end
		}
		switch {
		case last:
			return nil
		case errors.Is(err, io.EOF):
			select {
			case <-p.ended:
				over = true
			case <-time.After(pollInterval):
			}
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return errors.Trace(err)
		}
	}
}
