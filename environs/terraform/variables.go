package terraform

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/environs/internal/hardware"
	"github.com/croftworks/croft/internal/stackcloud"
)

// reservedVariablePrefix begins the names of the variables that only Croft may set.
const reservedVariablePrefix = "croft_"

// stackSettings returns the settings of the stack for a start, checked against the template.
func (c *cloud) stackSettings(tmpl template.Template, params launch.Params) (stack.Settings, error) {
	if len(tmpl.Machines) != 1 {
		return stack.Settings{}, errors.Errorf(
			`template %s declares %s, and a cloud needs one, as in: variable %q { default = { machine = "" } }`,
			tmpl.Ref, text.Count(len(tmpl.Machines), "machine"), template.UserDataVariable)
	}

	userVariables := settingsUnder(variablePrefix, c.settings.With(params.Settings))
	for _, name := range slices.Sorted(maps.Keys(userVariables)) {
		if strings.HasPrefix(name, reservedVariablePrefix) {
			return stack.Settings{}, errors.Errorf("variable %s is set by Croft", name)
		}
	}
	croftValues, err := builtInValues(tmpl, params)
	if err != nil {
		return stack.Settings{}, err
	}

	edit := stack.Edit{
		// The user's values are text, which Merge reads according to each variable's type.
		Typed: userVariables,
		Set: stack.Settings{
			Tags:      c.executorTags,
			Variables: croftValues,
			// Each instance starts from an empty state, whatever backend the module names.
			FreshState: true,
			Instance: &stack.Instance{
				Tags:       params.Tags,
				Zone:       params.Zone,
				UserData:   params.Agent.UserData(),
				JoinSecret: params.Agent.JoinSecret,
			},
		},
	}
	return stack.Settings{}.Merge(edit, tmpl)
}

// A builtInVariable is a variable that Croft sets, if the template declares it.
type builtInVariable struct {
	name string

	// value is anything that can be encoded as JSON.
	value any

	// required is set if the user has asked for something that only this variable can pass on, so
	// that the template must declare it. subject then names that something, for the error.
	required bool
	subject  string
}

func builtInVariables(params launch.Params) []builtInVariable {
	wantedHardware := hardware.RequestFor(params)
	hasConstraints := wantedHardware != hardware.Request{}
	return []builtInVariable{
		{name: "croft_name", value: params.Name},
		{name: "croft_tags", value: params.Tags},
		{name: stackcloud.RunningVariable, value: true},
		{name: "croft_zone", value: params.Zone, required: params.Zone != "", subject: "a zone"},
		{name: "croft_base", value: params.Base, required: params.Base != "", subject: "a base"},
		{name: "croft_constraints", value: wantedHardware, required: hasConstraints, subject: "constraints"},
	}
}

// builtInValues returns the values of the built-in variables that the template declares.
func builtInValues(tmpl template.Template, params launch.Params) (template.Values, error) {
	values := template.Values{}
	for _, variable := range builtInVariables(params) {
		declaration, lookupErr := tmpl.Parameter(variable.name)
		if isDeclared := lookupErr == nil; !isDeclared {
			if variable.required {
				return nil, errors.Errorf("template %s cannot take %s: it has no variable %s",
					tmpl.Ref, variable.subject, variable.name)
			}
			continue
		}
		if variable.value == "" && declaration.Default != nil {
			// An empty string means "any", so the template's own default holds.
			continue
		}

		encoded, err := json.Marshal(variable.value)
		if err != nil {
			return nil, errors.Trace(err)
		}
		values[variable.name] = encoded
	}
	return values, nil
}

// checkNoSensitiveSettings refuses settings that give a value to a sensitive variable, since
// settings are shown and stored in the clear.
func checkNoSensitiveSettings(tmpl template.Template, settings model.Settings) error {
	for _, parameter := range tmpl.Parameters {
		_, isSet := settings[variablePrefix+parameter.Name]
		if isSet && parameter.Sensitive {
			return errors.Errorf("variable %s is sensitive, and settings are not secret; %s",
				parameter.Name, credentialHint(parameter.Name))
		}
	}
	return nil
}

// checkCredentialHasSensitiveVariables refuses a credential that lacks a sensitive variable which
// the template requires. Unlike other variables, a sensitive one cannot come from a pool later.
func (c *cloud) checkCredentialHasSensitiveVariables(tmpl template.Template, settings stack.Settings) error {
	missing := settings.Missing(tmpl.Module, c.secrets)
	for _, parameter := range tmpl.Parameters {
		if parameter.Sensitive && slices.Contains(missing, parameter.Name) {
			return errors.Errorf("template %s needs the sensitive variable %s; %s",
				tmpl.Ref, parameter.Name, credentialHint(parameter.Name))
		}
	}
	return nil
}

// credentialHint tells the user how to give a value to a sensitive variable.
func credentialHint(variable string) string {
	return "put TF_VAR_" + variable + "=VALUE in the cloud's credential, " +
		"with croft credential set NAME and --credential NAME"
}
