package template

import (
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

// A template declares machines with one variable and one output.
const (
	// UserDataVariable is a map. The keys of its default name the machines, and Croft sets each
	// value to the user data with which that machine must boot.
	UserDataVariable = "croft_user_data"

	// MachinesOutput has the id and the address of each machine's instance, by the same keys.
	MachinesOutput = "croft_machines"
)

// Module is what Inspect has found in a template's root module. It is stored as JSON.
type Module struct {
	// Absent is set for a stack that has been given no code yet. Any variable may turn out to be one of its own.
	Absent bool `json:"absent,omitempty"`

	// Parameters are the module's variables, but for UserDataVariable, in the order of their names.
	Parameters []Parameter `json:"parameters"`

	// Preset names the variables that get a value from the module's own files of variables, such as
	// terraform.tfvars and *.auto.tfvars.
	Preset []string `json:"preset"`

	// SecretPresets has the values that those files give to sensitive variables.
	SecretPresets Values `json:"secret_presets,omitempty"`

	// SecretsKnown is unset only if release 0.1.0 inspected the module. That release recorded no
	// SecretPresets, and did not count an ephemeral variable as sensitive.
	SecretsKnown bool `json:"secrets_known,omitempty"`

	// Machines are the keys of the machines that the module declares, in order.
	Machines []string `json:"machines"`

	// Backend is the type of the module's own backend, "cloud" for a cloud block, or "" for
	// neither.
	Backend string `json:"backend"`

	// TofuOnly is set if the module has files that Terraform would not read.
	TofuOnly bool `json:"tofu_only"`

	// RequiredVersion is what the module, and the local modules that it calls, ask of the engine's
	// version.
	RequiredVersion Constraint `json:"required_version,omitempty"`

	// UsesWorkspace is set if the module, or a local module that it calls, reads
	// terraform.workspace.
	UsesWorkspace bool `json:"uses_workspace,omitempty"`

	// LockEngine is the engine that wrote the module's lock file. It is empty if there is no lock
	// file, or if the file does not tell.
	LockEngine EngineName `json:"lock_engine,omitempty"`
}

// Parameter returns the parameter with a name. If there is none, the error tells a user why not.
func (m Module) Parameter(name string) (Parameter, error) {
	var known []string
	for _, parameter := range m.Parameters {
		if parameter.Name == name {
			return parameter, nil
		}
		known = append(known, parameter.Name)
	}
	if name == UserDataVariable {
		return Parameter{}, errors.Errorf("variable %s is set by Croft", name)
	}
	if m.Absent {
		return Parameter{Name: name, Type: "any", Sensitive: true}, nil
	}
	return Parameter{}, errors.Errorf("the template has no variable %q; %s", name, text.Suggest(name, known))
}
