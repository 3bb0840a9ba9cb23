package terraform

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/archive"
)

// The files of a workspace. An engine sees what is in workDir, and a saved plan's
// archive is unpacked there.
const (
	workDir       = "work"
	moduleDir     = "module"
	homeDir       = "home"
	providersDir  = "providers"
	workspacesDir = "workspaces"
	stateFile     = "terraform.tfstate"
	variablesFile = "croft.tfvars.json"
	planFile      = "plan"

	dataDir     = ".terraform"
	lockFile    = ".terraform.lock.hcl"
	erroredFile = "errored.tfstate"
)

// Step is a command of an engine.
type Step string

// The steps.
const (
	Init  Step = "init"
	Plan  Step = "plan"
	Show  Step = "show"
	Apply Step = "apply"
)

// Host is what the workspaces of one run of an executor share.
type Host struct {
	Run       string
	Guard     *Guard
	Providers ProviderCache
}

// Workspace is the directory of one job.
type Workspace struct {
	Host
	Dir   string
	Order *job.Order

	// Sandbox is nil if the engine runs without one.
	Sandbox *Sandbox

	// before has the files as they were when the engine first saw them.
	before map[string]fs.FileInfo
}

func (w *Workspace) path(names ...string) string {
	return filepath.Join(w.Dir, workDir, filepath.Join(names...))
}

// root returns a path in the root module.
func (w *Workspace) root(names ...string) string {
	return w.path(moduleDir, w.Order.Source.Workdir, filepath.Join(names...))
}

// up returns a file of the workspace as seen from the root module. A plan records
// such paths, and may be applied in another directory.
func (w *Workspace) up(name string) string {
	relative, _ := filepath.Rel(w.root(), w.path(name)) // both are absolute
	return relative
}

// statePath returns where the engine keeps the state. That of a named workspace has a directory of its own.
func (w *Workspace) statePath() string {
	if w.Order.Workspace == "" {
		return w.path(stateFile)
	}
	return w.path(workspacesDir, w.Order.Workspace, stateFile)
}

// Unpack unpacks the template.
func (w *Workspace) Unpack() error {
	source := w.Order.Source
	if err := source.Validate(); err != nil {
		return err
	}
	if err := os.MkdirAll(w.path(moduleDir), 0o700); err != nil {
		return errors.Trace(err)
	}
	if err := archive.Unpack(source.Archive, w.path(moduleDir)); err != nil {
		return err
	}
	resolved, err := filepath.EvalSymlinks(w.root())
	if top, _ := filepath.EvalSymlinks(w.path(moduleDir)); err != nil || resolved != filepath.Join(top, source.Workdir) {
		return errors.Errorf("the template has no directory %s, or that is a link", source.Workdir)
	}
	return nil
}

// Inspect reads the root module.
func (w *Workspace) Inspect() (template.Module, error) {
	return template.Inspect(os.DirFS(w.path(moduleDir)), w.Order.Source.Workdir, w.Order.Source.Engine.Name)
}

// Prepare gives the unpacked template its state, its variables and its saved plan.
func (w *Workspace) Prepare(program Program) error {
	variables, err := w.variables(program)
	if err != nil {
		return err
	}
	if err := w.overrideBackend(); err != nil {
		return errors.Trace(err)
	}
	if err := os.Mkdir(w.path(homeDir), 0o700); err != nil {
		return errors.Trace(err)
	}
	if err := os.MkdirAll(filepath.Dir(w.statePath()), 0o700); err != nil {
		return errors.Trace(err)
	}
	if err := os.WriteFile(w.statePath(), w.Order.State, 0o600); err != nil {
		return errors.Trace(err)
	}
	if err := os.WriteFile(w.path(variablesFile), variables, 0o600); err != nil {
		return errors.Trace(err)
	}
	switch {
	case w.Order.Files != nil:
		return errors.Annotate(archive.Unpack(w.Order.Files, w.path()), "cannot unpack the saved plan")
	case w.Order.Kind != job.Plan:
		return nil
	}
	w.before = map[string]fs.FileInfo{}
	return fs.WalkDir(os.DirFS(w.path()), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		w.before[name], err = entry.Info()
		return err
	})
}

// overrideBackend has the engine keep the state in the workspace, whatever backend the module has.
func (w *Workspace) overrideBackend() error {
	entries, err := os.ReadDir(w.root())
	if err != nil {
		return err
	}
	// Of two overrides, the one whose name sorts later wins.
	override := "croft_override.tf"
	for _, entry := range entries {
		if template.IsOverride(entry.Name()) {
			override = max(override, entry.Name()+"_croft_override.tf")
		}
	}
	settings := fmt.Sprintf("    path = %q\n", w.up(stateFile))
	if w.Order.Workspace != "" {
		settings += fmt.Sprintf("    workspace_dir = %q\n", w.up(workspacesDir))
	}
	return os.WriteFile(w.root(override), []byte("terraform {\n  backend \"local\" {\n"+settings+"  }\n}\n"), 0o600)
}

// variables returns the content of the file of variables.
//
// Terraform 1.10.0 and 1.10.1 read the variables again when they apply a saved plan, and may take
// a list or a map from TF_VAR_name for a changed one. A value in the file is compared rightly, and
// hides the environment's, so for them each value that only the environment gives is put there too.
func (w *Workspace) variables(program Program) ([]byte, error) {
	if program.Name != template.Terraform || !program.AtLeast("1.10.0") || program.AtLeast("1.10.2") {
		return w.Order.Variables, nil
	}
	module, err := template.Inspect(os.DirFS(w.path(moduleDir)), w.Order.Source.Workdir, program.Name)
	if err != nil {
		return nil, err
	}
	values := template.Values{}
	if err := json.Unmarshal(w.Order.Variables, &values); err != nil {
		return nil, errors.Trace(err)
	}
	for _, parameter := range module.Parameters {
		typed, inEnvironment := w.Order.Env["TF_VAR_"+parameter.Name]
		if !inEnvironment || values[parameter.Name] != nil || slices.Contains(module.Preset, parameter.Name) {
			continue
		}
		if values[parameter.Name], err = parameter.Read(typed); err != nil {
			return nil, err
		}
	}
	encoded, err := json.Marshal(values)
	return encoded, errors.Trace(err)
}

// Start starts a step. The caller must call the process's Supervise.
func (w *Workspace) Start(program Program, step Step) (*Process, error) {
	if err := w.Guard.post(); err != nil {
		return nil, err
	}
	l := launch{
		program: program.Path, dir: w.root(), args: append([]string{string(step), "-no-color"}, w.arguments(program, step)...),
		run: w.Run, errorsApart: step == Show, sandbox: w.Sandbox, readable: []string{string(w.providerCache())}, work: w.path(),
		// Without the second, a module that has no lock file would not use the cache.
		env: append(environment(w.path(homeDir), w.Order.Env),
			"TF_PLUGIN_CACHE_DIR="+w.path(providersDir), "TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE=1"),
	}
	if w.Order.Workspace != "" {
		l.env = append(l.env, "TF_WORKSPACE="+w.Order.Workspace)
	}
	return start(filepath.Join(w.Dir, string(step)), l)
}

func (w *Workspace) arguments(program Program, step Step) []string {
	variables := "-var-file=" + w.up(variablesFile)
	// OpenTofu may need variables to find modules, and either engine needs the
	// ephemeral ones again to apply.
	var again []string
	if program.Name == template.Tofu && program.AtLeast("1.8.0") {
		again = []string{variables}
	}
	switch o := w.Order.Options; step {
	case Init:
		// A saved plan brings its lock file. That is not made read-only, which
		// OpenTofu refuses for providers from Terraform's registry.
		return append(again, "-input=false")
	case Plan:
		args := []string{"-input=false", "-json", "-detailed-exitcode", variables, "-out=" + w.up(planFile)}
		if o.Destroy {
			args = append(args, "-destroy")
		}
		if o.RefreshOnly {
			args = append(args, "-refresh-only")
		}
		for _, address := range o.Targets {
			args = append(args, "-target="+address)
		}
		for _, address := range o.Replace {
			args = append(args, "-replace="+address)
		}
		return args
	case Show:
		return append(again, "-json", w.up(planFile))
	default:
		if program.AtLeast("1.10.0") && program.Name == template.Terraform {
			again = []string{variables}
		} else if !program.AtLeast("1.11.0") {
			again = nil
		}
		return append(again, "-input=false", "-json", w.up(planFile))
	}
}

// Processes returns those that were started here. The caller must call their Supervise.
func (w *Workspace) Processes() ([]*Process, error) { return processes(w.Dir) }

// CheckBackend refuses to go on if init chose any state but the workspace's.
func (w *Workspace) CheckBackend() error {
	var chosen struct {
		Backend struct {
			Type   string
			Config struct{ Path string }
		}
	}
	data, err := w.read(w.root(dataDir, stateFile), 1<<20)
	if err != nil || json.Unmarshal(data, &chosen) != nil || chosen.Backend.Type != "local" || chosen.Backend.Config.Path != w.up(stateFile) {
		return errors.Errorf("the engine chose the backend %q, and not the state that Croft keeps; remove the module's backend block", chosen.Backend.Type)
	}
	return nil
}

// Shown returns what the step Show printed.
func (w *Workspace) Shown(p *Process) ([]byte, error) {
	if exit := p.Exit(); !exit.Success() {
		said, _ := w.read(p.base+errorsExtension, 1<<20)
		return nil, errors.Errorf("cannot show the plan: %v: %s", exit, text.Uncoloured(string(said)))
	}
	plan, err := w.read(p.base+outputExtension, job.MaxPlanJSON)
	return plan, errors.Annotate(err, "cannot read the plan's JSON")
}

// PlanFiles packs the plan, and all else that init and planning wrote, but for the
// providers, which the lock file pins.
func (w *Workspace) PlanFiles() ([]byte, error) {
	data := path.Join(moduleDir, w.Order.Source.Workdir, dataDir)
	left := []string{
		homeDir, providersDir, workspacesDir, stateFile, stateFile + ".backup", path.Join(data, "providers"), path.Join(data, stateFile),
	}
	files, err := archive.Pack(w.path(), job.MaxPlanFiles, func(name string, now fs.FileInfo) archive.Choice {
		was, existed := w.before[name]
		switch {
		case slices.Contains(left, name) || (strings.HasPrefix(name, data) && now.Name() == ".git"):
			return archive.Prune
		case existed && (now.IsDir() || (now.ModTime().Equal(was.ModTime()) && now.Size() == was.Size() && now.Mode() == was.Mode())):
			return archive.Pass
		}
		return archive.Take
	})
	return files, errors.Annotate(err, "cannot save the plan")
}
