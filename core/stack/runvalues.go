package stack

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/template"
)

// A plain engine's -var is for one run. Yet the stack must keep that value, since a check for drift and a
// destroy need what was applied. So the stack also keeps its own values, and the next run begins with those.

// An OwnValue is what a variable had before a run gave it another value.
type OwnValue struct {
	// Value is nil if the stack did not set the variable.
	Value json.RawMessage `json:"value,omitempty"`
}

// withOwnValues returns the settings as they were before the last run gave them its variables.
func (s Settings) withOwnValues() Settings {
	variables := template.Values{}
	maps.Copy(variables, s.Variables)
	for name, own := range s.Overridden {
		if own.Value == nil {
			delete(variables, name)
		} else {
			variables[name] = own.Value
		}
	}
	s.Variables = variables
	s.Overridden = nil
	return s
}

// preparedForRun returns the stack's own settings without the variables that a run gives, and without those
// that the run's module does not declare. The values of both are set aside in Overridden.
func (s Settings) preparedForRun(given template.Values, module template.Module) (Settings, error) {
	s = s.withOwnValues()
	names := slices.Sorted(maps.Keys(given))
	for _, name := range names {
		if output, isInput := s.VarsFrom[name]; isInput {
			return Settings{}, errors.Errorf("variable %q takes the output %s, so a run cannot give it a value", name, output)
		}
	}
	for name := range s.Variables {
		if _, err := module.Parameter(name); err != nil {
			names = append(names, name)
		}
	}

	s.Overridden = map[string]OwnValue{}
	for _, name := range names {
		if _, isSetAside := s.Overridden[name]; !isSetAside {
			s.Overridden[name] = OwnValue{Value: s.Variables[name]}
		}
		delete(s.Variables, name)
	}
	return s, nil
}

// overriddenAfter returns the values that stay set aside after an edit. A variable that a user sets or
// unsets is the stack's own again.
func (s Settings) overriddenAfter(edit Edit) map[string]OwnValue {
	overridden := maps.Clone(s.Overridden)
	if !edit.ForRun {
		maps.DeleteFunc(overridden, func(name string, _ OwnValue) bool { return edit.namesVariable(name) })
	}
	if len(overridden) == 0 {
		return nil
	}
	return overridden
}

func (e Edit) namesVariable(name string) bool {
	_, isTyped := e.Typed[name]
	return isTyped || e.Set.Variables[name] != nil || e.Set.VarsFrom[name] != "" || slices.Contains(e.UnsetVariables, name)
}
