package terraform

import (
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/juju/errors"
	"golang.org/x/sys/unix"
)

// A processSpec says how to start a process.
type processSpec struct {
	program string
	args    []string
	env     []string
	dir     string

	// runID names the run of the executor that starts the process.
	runID string

	// separateStderr keeps standard error out of the output file.
	separateStderr bool

	// sandbox is nil for a process that runs without one. In a sandbox the process may write only
	// in writableDir, which contains dir. Besides the system's files it may read readablePaths.
	sandbox       *Sandbox
	writableDir   string
	readablePaths []string
}

// startProcess starts a process whose files are at basePath, each with its extension.
func startProcess(basePath string, spec processSpec) (*Process, error) {
	files := &processFiles{basePath: basePath}
	defer files.releaseEngine()

	command, err := spec.start(files)
	// Once these descriptors are closed, only the engine's own holds the lock on its output.
	files.closeAll()
	if err != nil {
		return nil, errors.Annotatef(err, "cannot start %s", spec.program)
	}
	process := &Process{basePath: basePath, command: command, ended: make(chan struct{})}
	if spec.sandbox == nil {
		return process, nil
	}

	if err := spec.sandbox.network.connect(process); err != nil {
		if lastWords := process.abandon(); lastWords != "" {
			return nil, errors.New(lastWords)
		}
		return nil, errors.Annotate(err, "cannot give the sandbox its network")
	}
	return process, nil
}

func (s processSpec) start(files *processFiles) (*exec.Cmd, error) {
	command, err := s.command(files)
	if err != nil {
		return nil, err
	}

	// The marker comes before the output file, by which others find the process.
	if _, err := files.create(uninterruptedExtension); err != nil {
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
	stderr := output
	if s.separateStderr {
		stderr, err = files.create(stderrExtension)
		if err != nil {
			return nil, err
		}
	}
	if err := unix.Flock(int(output.Fd()), unix.LOCK_EX); err != nil {
		return nil, err
	}

	command.Stdout = output
	command.Stderr = stderr
	// In a session of its own, the engine gets no signal that is meant for the executor.
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := command.Start(); err != nil {
		return nil, err
	}

	// If this write fails, only this executor can stop the engine, which still saves its state.
	_ = json.NewEncoder(ownerFile).Encode(processOwner{PID: command.Process.Pid, RunID: s.runID})
	return command, nil
}

// command returns the engine's command, or that of the sandbox around the engine.
func (s processSpec) command(files *processFiles) (*exec.Cmd, error) {
	if s.sandbox != nil {
		return s.sandboxedCommand(files)
	}
	command := exec.Command(s.program, s.args...)
	command.Dir = s.dir
	command.Env = s.env
	return command, nil
}

// sandboxedCommand passes bubblewrap its options in a file. They include the engine's environment,
// which other users could see in an argument, and which must not apply to bubblewrap itself.
func (s processSpec) sandboxedCommand(files *processFiles) (*exec.Cmd, error) {
	// A child gets its ExtraFiles as the descriptors from 3 on.
	const optionsDescriptor, infoDescriptor, holdDescriptor = "3", "4", "5"

	options := s.sandbox.options(sandboxAccess{
		program:       s.program,
		writableDir:   s.writableDir,
		startDir:      s.dir,
		readablePaths: s.readablePaths,
	})
	options = append(options, "--info-fd", infoDescriptor, "--block-fd", holdDescriptor)
	for _, pair := range s.env {
		name, value, _ := strings.Cut(pair, "=")
		if name != "TMPDIR" { // The sandbox has a /tmp of its own, and lacks the host's directory.
			options = append(options, "--setenv", name, value)
		}
	}

	optionsFile, err := files.create(sandboxOptionsExtension)
	if err != nil {
		return nil, err
	}
	// Writing by name leaves the open descriptor at the start, where bubblewrap is to read.
	if err := os.WriteFile(optionsFile.Name(), []byte(strings.Join(options, "\x00")+"\x00"), 0o600); err != nil {
		return nil, err
	}
	infoFile, err := files.create(sandboxInfoExtension)
	if err != nil {
		return nil, err
	}
	holdPipe, err := files.holdEngine()
	if err != nil {
		return nil, err
	}

	args := slices.Concat([]string{"--args", optionsDescriptor, s.program}, s.args)
	command := exec.Command(s.sandbox.bwrapPath, args...)
	command.Dir = s.dir
	command.Env = []string{}
	command.ExtraFiles = []*os.File{optionsFile, infoFile, holdPipe}
	return command, nil
}

// processFiles are the open files of a process that is being started.
type processFiles struct {
	basePath string
	open     []*os.File

	// hold is the writing end of a pipe. A sandbox starts its engine when that is closed.
	hold *os.File
}

// holdEngine returns the pipe on which a sandbox waits until releaseEngine is called.
func (f *processFiles) holdEngine() (*os.File, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	f.open = append(f.open, reader)
	f.hold = writer
	return reader, nil
}

func (f *processFiles) releaseEngine() {
	if f.hold != nil {
		_ = f.hold.Close()
	}
}

// create fails if the file exists, so that no step is started twice in one workspace.
func (f *processFiles) create(extension string) (*os.File, error) {
	file, err := os.OpenFile(f.basePath+extension, os.O_RDWR|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	f.open = append(f.open, file)
	return file, nil
}

func (f *processFiles) closeAll() {
	for _, file := range f.open {
		_ = file.Close()
	}
}
