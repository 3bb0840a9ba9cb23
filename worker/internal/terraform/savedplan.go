package terraform

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/archive"
)

// ShownPlan waits for the process of the step Show or Render to end, and returns what it printed.
func (w *Workspace) ShownPlan(show *Process) ([]byte, error) {
	if exit := show.Wait(); !exit.Success() {
		// If the message cannot be read, the exit status must do.
		message, _ := w.readUntrustedFile(show.path(stderrExtension), maxSmallFile)
		return nil, errors.Errorf("cannot show the plan: %v: %s", exit, text.Uncoloured(string(message)))
	}
	plan, err := w.readUntrustedFile(show.path(outputExtension), job.MaxPlanJSON)
	return plan, errors.Annotate(err, "cannot read what the engine shows of the plan")
}

// notePreparedFiles remembers the files as they are before the engine runs, so that PackPlanFiles
// can tell which of them the engine has written.
func (w *Workspace) notePreparedFiles() error {
	w.preparedFiles = map[string]fs.FileInfo{}
	return fs.WalkDir(os.DirFS(w.workPath()), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		w.preparedFiles[name] = info
		return nil
	})
}

// PackPlanFiles returns an archive of the plan, and of all else that init and planning wrote, for
// the job that will apply the plan. Providers are left out, since the lock file pins them.
func (w *Workspace) PackPlanFiles() ([]byte, error) {
	dataDir := path.Join(moduleDir, w.Order.Source.Workdir, engineDataDir)
	leftOut := []string{
		homeDir,
		identityDir,
		authorityDir,
		providersDir,
		namedWorkspacesDir,
		stateFile,
		stateFile + ".backup",
		path.Join(dataDir, "providers"),
		path.Join(dataDir, stateFile),
	}

	choose := func(name string, info fs.FileInfo) archive.Choice {
		isFetchedHistory := strings.HasPrefix(name, dataDir) && info.Name() == ".git"
		switch {
		case isFetchedHistory || slices.Contains(leftOut, name):
			return archive.Prune
		case w.isAsPrepared(name, info):
			return archive.Pass
		default:
			return archive.Take
		}
	}
	files, err := archive.Pack(w.workPath(), job.MaxPlanFiles, choose)
	return files, errors.Annotate(err, "cannot save the plan")
}

// isAsPrepared reports whether the engine has left a file as Prepare made it. A directory only
// needs to have existed, since each file in it is judged by itself.
func (w *Workspace) isAsPrepared(name string, current fs.FileInfo) bool {
	prepared, existed := w.preparedFiles[name]
	if !existed {
		return false
	}
	if current.IsDir() {
		return true
	}
	return current.ModTime().Equal(prepared.ModTime()) &&
		current.Size() == prepared.Size() &&
		current.Mode() == prepared.Mode()
}
