package stack

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
)

// MaxSettings is the most bytes that a stack's settings may have, in JSON.
const MaxSettings = 1 << 20

// DefaultWorkspace is the workspace that an engine uses unless it is told of another.
const DefaultWorkspace = "default"

var workspacePattern = text.Pattern(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,89}$`)

// Settings are all that a user chooses about a stack.
type Settings struct {
	Template  template.Ref    `json:"template"`
	Variables template.Values `json:"variables,omitempty"`

	// Overridden has the stack's own value of each variable that a plain engine's run has given or dropped.
	Overridden map[string]OwnValue `json:"overridden,omitempty"`

	// VarsFrom names the outputs of other stacks that some variables take. Inputs has their values in
	// the settings of a job. A stack's own settings have those of its latest apply.
	VarsFrom inventory.OutputRefs `json:"vars_from,omitempty"`
	Inputs   Inputs               `json:"inputs,omitempty"`

	// Env has environment variables for the engine.
	Env map[string]string `json:"env,omitempty"`

	// Credentials name the credentials whose keys join the engine's environment.
	Credentials []string `json:"credentials,omitempty"`

	// Tags pick the executors that may run the stack's jobs.
	Tags job.Tags `json:"tags,omitempty"`

	// FreshState is the user's confirmation that a template with a backend of its own is to start
	// from an empty state.
	FreshState bool `json:"fresh_state,omitempty"`

	// Workspace is the value of terraform.workspace. It is empty until a user has chosen one.
	Workspace string `json:"workspace,omitempty"`

	// Instance is set for a stack that a cloud has made, and is nil for a stack that a user added.
	Instance *Instance `json:"instance,omitempty"`
}

// NamedWorkspace returns the workspace that an engine must be told of, or "" for the default one.
func (s Settings) NamedWorkspace() string {
	if s.Workspace == DefaultWorkspace {
		return ""
	}
	return s.Workspace
}

// Missing names the module's required variables that have no value. A value can come from the
// settings, from the module's own files, or from the engine's environment, which is env.
func (s Settings) Missing(module template.Module, env map[string]string) []string {
	var missing []string
	for _, parameter := range module.Parameters {
		isRequired := parameter.Default == nil
		inSettings := s.Variables[parameter.Name] != nil || s.VarsFrom[parameter.Name] != ""
		inModuleFiles := slices.Contains(module.Preset, parameter.Name)
		_, inEnv := env["TF_VAR_"+parameter.Name]
		if isRequired && !inSettings && !inModuleFiles && !inEnv {
			missing = append(missing, parameter.Name)
		}
	}
	return missing
}

// validate refuses settings with which a module could not run. A required variable may still be
// missing, since a user can set it before the first job.
func (s Settings) validate(module template.Module) error {
	for _, name := range slices.Sorted(maps.Keys(s.Variables)) {
		parameter, err := module.Parameter(name)
		if err != nil {
			return err
		}
		if err := parameter.Check(s.Variables[name]); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.VarsFrom)) {
		if _, err := module.Parameter(name); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		if err := CheckEnv(name, s.Env[name]); err != nil {
			return err
		}
	}

	encoded, err := json.Marshal(s.WithoutInputs())
	if err != nil || len(encoded) > MaxSettings {
		return errors.Errorf("a stack's variables and environment have at most %d KiB", MaxSettings>>10)
	}
	if s.Workspace != "" && !workspacePattern().MatchString(s.Workspace) {
		return errors.Errorf("%q is not a name for a workspace; it has 1 to 90 letters, digits and _ . -", s.Workspace)
	}
	return s.Tags.Validate()
}
