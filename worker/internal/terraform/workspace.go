package terraform

import (
	"bytes"
	"crypto/rand"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
)

// workDir is the only part of a job's directory that a sandboxed engine sees.
const workDir = "work"

// The names in workDir. The archive of a saved plan is unpacked there too.
const (
	// moduleDir has the unpacked template. The root module is that directory, or one below it.
	moduleDir = "module"

	// homeDir is the engine's $HOME.
	homeDir = "home"

	// identityDir has the job's identity token.
	identityDir = "identity"

	// authorityDir has the controller's certificate authority, for a job that reads remote states.
	authorityDir = "authority"

	// providersDir is the job's own provider cache. See ProviderCache.
	providersDir = "providers"

	// namedWorkspacesDir has the state if the stack has chosen one of the engine's named
	// workspaces.
	namedWorkspacesDir = "workspaces"

	stateFile     = "terraform.tfstate"
	variablesFile = "croft.tfvars.json"
	planFile      = "plan"
)

// The names that an engine writes in the root module.
const (
	engineDataDir      = ".terraform"
	dependencyLockFile = ".terraform.lock.hcl"
	erroredStateFile   = "errored.tfstate"
)

// maxSmallFile limits how much is read of an engine's settings and error messages.
const maxSmallFile = 1 << 20

// ExecutorRun is what all workspaces share during one run of an executor, from its start to its
// end.
type ExecutorRun struct {
	// ID is recorded with each process, so that the run's guard stops only the run's own engines.
	ID        string
	Guard     *Guard
	Providers ProviderCache
}

// Workspace is the directory of one job. It is unrelated to the engines' own named workspaces,
// of which the job's Order may choose one.
//
// A job calls Unpack, then Prepare, and then Start for each of its steps.
type Workspace struct {
	Run   ExecutorRun
	Dir   string
	Order *job.Order

	// Sandbox is nil if the engine runs without one.
	Sandbox *Sandbox

	// remoteStateEnv has the NAME=VALUE pairs that AllowRemoteState has chosen.
	remoteStateEnv []string

	// preparedFiles describes the files in workDir before the engine first ran, by their paths
	// there. It is set only for a job that saves its plan.
	preparedFiles map[string]fs.FileInfo
}

// workPath returns the absolute path of a file in workDir.
func (w *Workspace) workPath(names ...string) string {
	return filepath.Join(w.Dir, workDir, filepath.Join(names...))
}

// rootModulePath returns the absolute path of a file in the root module, where the engine runs.
func (w *Workspace) rootModulePath(names ...string) string {
	return w.workPath(moduleDir, w.Order.Source.Workdir, filepath.Join(names...))
}

// pathFromRootModule returns the relative path from the root module to a file in workDir. The
// engine gets only such paths, because a plan records them and may be applied in another directory.
func (w *Workspace) pathFromRootModule(name string) string {
	relative, _ := filepath.Rel(w.rootModulePath(), w.workPath(name)) // Both paths are absolute.
	return relative
}

// replaceEngineFile writes a file in a directory of workDir, all at once. An engine may have left links
// there, and none of them leads the write out of workDir.
func (w *Workspace) replaceEngineFile(dir, name, content string) error {
	root, err := os.OpenRoot(w.workPath())
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = root.Close() }()

	if err := root.MkdirAll(dir, 0o700); err != nil {
		return errors.Trace(err)
	}
	draft := filepath.Join(dir, rand.Text())
	if err := root.WriteFile(draft, []byte(content), 0o600); err != nil {
		return errors.Trace(err)
	}
	return errors.Trace(root.Rename(draft, filepath.Join(dir, name)))
}

// readUntrustedFile reads a file that an engine could have replaced with anything, such as a named
// pipe, or a link to a file that the engine's sandbox hides. No link may lead out of workDir or,
// for a file outside workDir, out of the file's own directory.
func (w *Workspace) readUntrustedFile(path string, maxSize int64) ([]byte, error) {
	dir := w.workPath()
	name, err := filepath.Rel(dir, path)
	if err != nil || !filepath.IsLocal(name) {
		dir, name = filepath.Split(path)
	}

	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, errors.Trace(err)
	}
	defer func() { _ = root.Close() }()

	// Without O_NONBLOCK, opening a named pipe would wait for a writer.
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, errors.Trace(err)
	}
	defer func() { _ = file.Close() }()

	info, err := file.Stat()
	if err != nil {
		return nil, errors.Trace(err)
	}
	if !info.Mode().IsRegular() || info.Size() > maxSize {
		return nil, errors.Errorf("%s is not a file of at most %d MiB", name, maxSize>>20)
	}

	// The file may be large, so the buffer has its final size from the start.
	content := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := content.ReadFrom(io.LimitReader(file, maxSize)); err != nil {
		return nil, errors.Trace(err)
	}
	return content.Bytes(), nil
}
