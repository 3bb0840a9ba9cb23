package terraform

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/internal/archive"
)

// Unpack unpacks the job's template into the workspace.
func (w *Workspace) Unpack() error {
	source := w.Order.Source
	if err := source.Validate(); err != nil {
		return err
	}
	if err := os.MkdirAll(w.workPath(moduleDir), 0o700); err != nil {
		return errors.Trace(err)
	}
	if err := archive.Unpack(source.Archive, w.workPath(moduleDir)); err != nil {
		return err
	}
	if !w.rootModuleIsInPlace() {
		return errors.Errorf("the template has no directory %s, or that is a link", source.Workdir)
	}
	return nil
}

// rootModuleIsInPlace reports whether the root module exists, and no link of the template leads to
// it. Behind a link, the paths from pathFromRootModule would lead elsewhere.
func (w *Workspace) rootModuleIsInPlace() bool {
	templateDir, err := filepath.EvalSymlinks(w.workPath(moduleDir))
	if err != nil {
		return false
	}
	rootModule, err := filepath.EvalSymlinks(w.rootModulePath())
	if err != nil {
		return false
	}
	return rootModule == filepath.Join(templateDir, w.Order.Source.Workdir)
}

// Inspect reads what the unpacked root module declares.
func (w *Workspace) Inspect() (template.Module, error) {
	return w.inspectFor(w.Order.Source.Engine.Name)
}

func (w *Workspace) inspectFor(engine template.EngineName) (template.Module, error) {
	return template.Inspect(os.DirFS(w.workPath(moduleDir)), w.Order.Source.Workdir, engine)
}

// Prepare gives the unpacked template its backend, its state, its variables and, if the job applies
// one, its saved plan.
func (w *Workspace) Prepare(program Program) error {
	variables, err := w.variablesFor(program)
	if err != nil {
		return err
	}
	if err := w.overrideBackend(); err != nil {
		return errors.Trace(err)
	}
	if err := os.Mkdir(w.workPath(homeDir), 0o700); err != nil {
		return errors.Trace(err)
	}
	if err := os.MkdirAll(filepath.Dir(w.statePath()), 0o700); err != nil {
		return errors.Trace(err)
	}
	if err := os.WriteFile(w.statePath(), w.Order.State, 0o600); err != nil {
		return errors.Trace(err)
	}
	if err := os.WriteFile(w.workPath(variablesFile), variables, 0o600); err != nil {
		return errors.Trace(err)
	}

	if w.Order.Files != nil {
		err := archive.Unpack(w.Order.Files, w.workPath())
		return errors.Annotate(err, "cannot unpack the saved plan")
	}
	if w.Order.Kind == job.Plan {
		return w.notePreparedFiles()
	}
	return nil
}

// variablesFor returns the content of the variables file.
//
// Terraform 1.10.0 and 1.10.1 read the variables again when they apply a saved plan, and may take
// a list or a map from TF_VAR_name for a changed value. They compare a value from the file rightly,
// and such a value hides the environment's. So for those two versions, the file also gets each
// value that only the environment gives.
func (w *Workspace) variablesFor(program Program) ([]byte, error) {
	misreadsEnvironment := program.Name == template.Terraform && program.AtLeast("1.10.0") && !program.AtLeast("1.10.2")
	if !misreadsEnvironment {
		return w.Order.Variables, nil
	}

	module, err := w.inspectFor(program.Name)
	if err != nil {
		return nil, err
	}
	values := template.Values{}
	if err := json.Unmarshal(w.Order.Variables, &values); err != nil {
		return nil, errors.Trace(err)
	}

	for _, parameter := range module.Parameters {
		fromEnvironment, inEnvironment := w.Order.Env["TF_VAR_"+parameter.Name]
		inAFile := values[parameter.Name] != nil || slices.Contains(module.Preset, parameter.Name)
		if !inEnvironment || inAFile {
			continue
		}
		value, err := parameter.Read(fromEnvironment)
		if err != nil {
			return nil, err
		}
		values[parameter.Name] = value
	}

	encoded, err := json.Marshal(values)
	return encoded, errors.Trace(err)
}
