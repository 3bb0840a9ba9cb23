package terraform

import (
	"encoding/json"
	"io/fs"
	"os"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/stack"
)

// ErrIncompleteState says that the engine has not finished writing the state file.
const ErrIncompleteState = errors.ConstError("the state file is not whole")

// statePath returns where the engine keeps the state. If the stack has chosen one of the engine's
// named workspaces (terraform.workspace), the state is in a directory with that name.
func (w *Workspace) statePath() string {
	if w.Order.Workspace == "" {
		return w.workPath(stateFile)
	}
	return w.workPath(namedWorkspacesDir, w.Order.Workspace, stateFile)
}

// StateModTime returns when the state file was last written, or the zero time if there is none.
func (w *Workspace) StateModTime() time.Time {
	info, err := os.Lstat(w.statePath())
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// State returns the newest state that the engine has written.
//
// An engine that cannot write the state file leaves its state in the root module instead, as
// errored.tfstate. That file wins unless its serial is lower.
func (w *Workspace) State() (stack.State, error) {
	state, err := w.readState(w.statePath())

	errored, ok := w.erroredState()
	if ok && errored.Serial >= state.Serial {
		return errored, nil
	}
	return state, err
}

// erroredState returns the state in errored.tfstate, if that is whole and this job's engine wrote
// it.
func (w *Workspace) erroredState() (_ stack.State, ok bool) {
	path := w.rootModulePath(erroredStateFile)
	state, err := w.readState(path)
	if err != nil {
		return stack.State{}, false
	}
	written, err := os.Lstat(path)
	if err != nil {
		return stack.State{}, false
	}

	// The variables file is written after the template is unpacked, and before the engine starts.
	// So an errored state that is older came with the template.
	prepared, err := os.Lstat(w.workPath(variablesFile))
	if err == nil && written.ModTime().Before(prepared.ModTime()) {
		return stack.State{}, false
	}
	return state, true
}

// readState returns ErrIncompleteState for a file that is missing, or is not whole JSON.
func (w *Workspace) readState(path string) (stack.State, error) {
	data, err := w.readUntrustedFile(path, stack.MaxState)
	if errors.Is(err, fs.ErrNotExist) {
		return stack.State{}, ErrIncompleteState
	}
	if err != nil {
		return stack.State{}, err
	}

	state, err := stack.ParseState(data)
	if err != nil && !json.Valid(data) {
		return state, ErrIncompleteState
	}
	return state, err
}
