package terraform

import (
	"bytes"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/stack"
)

// ErrTorn says that the engine has not finished writing the state.
const ErrTorn = errors.ConstError("the state file is not whole")

// StateTime returns when the state was last written.
func (w *Workspace) StateTime() time.Time {
	info, err := os.Lstat(w.statePath())
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// State returns the newest state. An engine that could not write it in its
// place leaves it in the root module.
func (w *Workspace) State() (stack.State, error) {
	state, err := w.parseState(w.statePath())
	if errored, erroredErr := w.parseState(w.root(erroredFile)); erroredErr == nil && w.wroteErrored() && errored.Serial >= state.Serial {
		state, err = errored, nil
	}
	return state, err
}

// wroteErrored tells the engine's errored state from one that came with the template.
func (w *Workspace) wroteErrored() bool {
	errored, erroredErr := os.Lstat(w.root(erroredFile))
	prepared, preparedErr := os.Lstat(w.path(variablesFile))
	return erroredErr == nil && (preparedErr != nil || !errored.ModTime().Before(prepared.ModTime()))
}

func (w *Workspace) parseState(path string) (stack.State, error) {
	data, err := w.read(path, stack.MaxState)
	if errors.Is(err, fs.ErrNotExist) {
		return stack.State{}, ErrTorn
	}
	if err != nil {
		return stack.State{}, err
	}
	state, err := stack.ParseState(data)
	if err != nil && !json.Valid(data) {
		return state, ErrTorn
	}
	return state, err
}

// read reads a file that an engine may have made anything of, such as a link to
// what its sandbox hides.
func (w *Workspace) read(path string, limit int64) ([]byte, error) {
	top := w.path()
	name, err := filepath.Rel(top, path)
	if err != nil || !filepath.IsLocal(name) {
		top, name = filepath.Split(path)
	}
	root, err := os.OpenRoot(top)
	if err != nil {
		return nil, errors.Trace(err)
	}
	defer func() { _ = root.Close() }()
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, errors.Trace(err)
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, errors.Trace(err)
	case !info.Mode().IsRegular() || info.Size() > limit:
		return nil, errors.Errorf("%s is not a file of at most %d MiB", name, limit>>20)
	}
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	_, err = data.ReadFrom(io.LimitReader(file, limit))
	return data.Bytes(), errors.Trace(err)
}
