package terraform

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/juju/errors"
)

// The extensions of a process's files. The files are in the job's directory, and are named after
// the step, as in apply.out.
const (
	// outputExtension is for what the process prints. The file is locked while the process lives.
	outputExtension = ".out"

	// stderrExtension is for the standard error of a process that keeps it out of its output.
	stderrExtension = ".err"

	// ownerExtension is for the JSON of a processOwner.
	ownerExtension = ".owner"

	// sandboxOptionsExtension is for the options that bubblewrap reads, and sandboxInfoExtension
	// for the JSON in which bubblewrap reports the engine's process id.
	sandboxOptionsExtension = ".options"
	sandboxInfoExtension    = ".sandbox"

	// networkLogExtension is for the log of the sandbox's gateway.
	networkLogExtension = ".network"

	// uninterruptedExtension is for an empty marker, which exists until the process is sent SIGINT.
	uninterruptedExtension = ".uninterrupted"
)

// pollInterval is how often files are looked at for a change that nothing announces.
const pollInterval = 100 * time.Millisecond

// A Process is one command of an engine. All that is needed to follow and stop it is in files, so
// that the guard or the next executor can do both after an executor has died:
//
//   - The output goes to a file, since an engine whose pipe closes dies without saving its state.
//   - That file is locked through the engine's own descriptor, and so for exactly as long as the
//     engine lives.
//   - Only whoever removes the marker file sends SIGINT, since a second one makes an engine abort.
type Process struct {
	// basePath is the path of the process's files, without their extensions.
	basePath string

	// command is nil for a process that was found on disk, and so is no child of this program.
	command *exec.Cmd

	// ended is closed when Supervise returns. By then exit is set, unless command is nil.
	ended chan struct{}
	exit  *os.ProcessState
}

// A processOwner records which run of an executor started a process.
type processOwner struct {
	// PID is the id of the process and of its process group. With a sandbox, that is bubblewrap.
	PID   int    `json:"pid"`
	RunID string `json:"run"`
}

// findProcesses returns the processes whose files are in a job's directory. With an error, it
// still returns those that it found.
func findProcesses(jobDir string) ([]*Process, error) {
	entries, err := os.ReadDir(jobDir)

	var processes []*Process
	for _, entry := range entries {
		step, isOutput := strings.CutSuffix(entry.Name(), outputExtension)
		if isOutput {
			processes = append(processes, &Process{basePath: filepath.Join(jobDir, step), ended: make(chan struct{})})
		}
	}
	return processes, errors.Trace(err)
}

// Step returns the command that the process runs.
func (p *Process) Step() Step {
	return Step(filepath.Base(p.basePath))
}

// Wait waits for Supervise to return, and returns how the process ended. The result is nil for a
// process that an earlier run of the executor started.
func (p *Process) Wait() *os.ProcessState {
	<-p.ended
	return p.exit
}

// path returns the path of one of the process's files.
func (p *Process) path(extension string) string {
	return p.basePath + extension
}

func (p *Process) isRunning() bool {
	return isLocked(p.path(outputExtension))
}

// readOwner returns the zero value if the owner's file is missing or incomplete.
func (p *Process) readOwner() processOwner {
	var owner processOwner
	data, _ := os.ReadFile(p.path(ownerExtension))
	_ = json.Unmarshal(data, &owner)
	return owner
}

// groupID returns the id of the process's group, or 0 if that is not known.
func (p *Process) groupID() int {
	if p.command != nil {
		return p.command.Process.Pid
	}
	return p.readOwner().PID
}

// enginePID returns the id of the engine itself, and not of the sandbox around it. It returns 0 if
// the id is not known yet.
func (p *Process) enginePID() int {
	data, err := os.ReadFile(p.path(sandboxInfoExtension))
	if err != nil {
		return p.groupID() // There is no sandbox, so the engine leads the group.
	}
	var info struct {
		PID int `json:"child-pid"`
	}
	_ = json.Unmarshal(data, &info) // The file is empty until bubblewrap has started the engine.
	return info.PID
}
