package terraform

import (
	"path/filepath"

	"github.com/croftworks/croft/core/template"
)

// Step is a command of an engine.
type Step string

// The steps, in the order in which a job may run them.
const (
	Init Step = "init"
	Plan Step = "plan"
	Show Step = "show"

	// Render is the engine's show too. It prints the plan for people, where Show prints its JSON.
	Render Step = "render"

	Apply Step = "apply"
)

func (s Step) command() string {
	if s == Render {
		return string(Show)
	}
	return string(s)
}

// Start starts a step. The caller must call the process's Supervise.
func (w *Workspace) Start(program Program, step Step) (*Process, error) {
	if err := w.Run.Guard.ensureStarted(); err != nil {
		return nil, err
	}
	return startProcess(filepath.Join(w.Dir, string(step)), processSpec{
		program:        program.Path,
		args:           append([]string{step.command(), "-no-color"}, w.stepArguments(program, step)...),
		env:            append(w.stepEnvironment(), w.identityEnvironment(step)...),
		dir:            w.rootModulePath(),
		runID:          w.Run.ID,
		separateStderr: step == Show || step == Render, // Their output is one document.
		sandbox:        w.Sandbox,
		writableDir:    w.workPath(),
		readablePaths:  []string{string(w.sharedProviderCache())},
	})
}

// Processes returns the processes that have been started in the workspace, whether or not they
// still run. The caller must call the Supervise of each.
func (w *Workspace) Processes() ([]*Process, error) {
	return findProcesses(w.Dir)
}

func (w *Workspace) stepEnvironment() []string {
	env := append(engineEnvironment(w.workPath(homeDir), w.Order.Env),
		"TF_PLUGIN_CACHE_DIR="+w.workPath(providersDir),
		// Without this, a module that has no lock file would not use the cache.
		"TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE=1",
	)
	env = append(env, w.remoteStateEnv...)
	if w.Order.Workspace != "" {
		env = append(env, "TF_WORKSPACE="+w.Order.Workspace)
	}
	return env
}

// stepArguments returns the arguments that follow the name of the step.
func (w *Workspace) stepArguments(program Program, step Step) []string {
	if step == Plan {
		return w.planArguments()
	}

	var args []string
	if takesVariables(program, step) {
		args = append(args, w.variablesFlag())
	}
	switch step {
	case Init:
		// A saved plan brings its lock file. Init is not told to keep that read-only, which
		// OpenTofu refuses for providers from Terraform's registry.
		return append(args, "-input=false")
	case Show:
		return append(args, "-json", w.pathFromRootModule(planFile))
	case Render:
		return append(args, w.pathFromRootModule(planFile))
	default:
		return append(args, "-input=false", "-json", w.pathFromRootModule(planFile))
	}
}

// takesVariables reports whether a step other than Plan is given the variables file.
func takesVariables(program Program, step Step) bool {
	if step != Apply {
		// OpenTofu may need variables to find modules.
		return program.Name == template.Tofu && program.AtLeast("1.8.0")
	}

	// A plan does not record ephemeral variables, so an engine that has them needs them again.
	if program.Name == template.Terraform {
		return program.AtLeast("1.10.0")
	}
	return program.AtLeast("1.11.0")
}

func (w *Workspace) planArguments() []string {
	args := []string{
		"-input=false", "-json", "-detailed-exitcode", w.variablesFlag(), "-out=" + w.pathFromRootModule(planFile),
	}
	options := w.Order.Options
	if options.Destroy {
		args = append(args, "-destroy")
	}
	if options.RefreshOnly {
		args = append(args, "-refresh-only")
	}
	if options.SkipRefresh {
		args = append(args, "-refresh=false")
	}
	for _, address := range options.Targets {
		args = append(args, "-target="+address)
	}
	for _, address := range options.Replace {
		args = append(args, "-replace="+address)
	}
	return args
}

func (w *Workspace) variablesFlag() string {
	return "-var-file=" + w.pathFromRootModule(variablesFile)
}
