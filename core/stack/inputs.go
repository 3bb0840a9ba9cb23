package stack

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/template"
)

// Inputs are the outputs that a stack takes from others, by the names of its own variables.
type Inputs map[string]Output

// Secrets returns the strings that must be masked: those in each input that is sensitive where it comes from.
func (i Inputs) Secrets() []string {
	return SecretsOf(i)
}

// Values returns all the variables that the settings give an engine: their own, and their inputs.
func (s Settings) Values() template.Values {
	values := template.Values{}
	maps.Copy(values, s.Variables)
	for name, input := range s.Inputs {
		values[name] = input.Value
	}
	return values
}

// WithoutInputs returns only what a user has chosen of the settings.
func (s Settings) WithoutInputs() Settings {
	s.Inputs = nil
	return s
}

// WithInputs returns the settings with those of some inputs that they have a use for.
func (s Settings) WithInputs(inputs Inputs) Settings {
	s.Inputs = nil
	for name := range s.VarsFrom {
		input, isGiven := inputs[name]
		if !isGiven {
			continue
		}
		if s.Inputs == nil {
			s.Inputs = Inputs{}
		}
		s.Inputs[name] = input
	}
	return s
}

// CheckInputs refuses an input that does not fit the type of its variable.
func (s Settings) CheckInputs(module template.Module) error {
	for _, name := range slices.Sorted(maps.Keys(s.Inputs)) {
		parameter, err := module.Parameter(name)
		if err != nil {
			return err
		}
		parameter.Sensitive = parameter.Sensitive || s.Inputs[name].Sensitive
		if err := parameter.Check(s.Inputs[name].Value); err != nil {
			return errors.Annotatef(err, "the output %s does not fit", s.VarsFrom[name])
		}
	}
	return nil
}

// ForPool returns the output in the forms in which a pool takes it.
func (o Output) ForPool() inventory.OutputValue {
	value := inventory.OutputValue{ForEnv: plainText(o.Value), Sensitive: o.Sensitive}
	value.ForSetting = value.ForEnv

	var list []json.RawMessage
	if err := json.Unmarshal(o.Value, &list); err == nil {
		var items []string
		for _, item := range list {
			items = append(items, plainText(item))
		}
		value.ForSetting = strings.Join(items, ",")
	}
	return value
}

// plainText returns a string as it is, and any other value in JSON.
func plainText(encoded json.RawMessage) string {
	var content string
	if err := json.Unmarshal(encoded, &content); err == nil {
		return content
	}
	return canonicalJSON(encoded)
}
