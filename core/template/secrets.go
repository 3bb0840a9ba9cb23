package template

import (
	"bytes"
	"encoding/json"
	"slices"
)

// Secrets returns the strings that must be masked when the module runs with some values. They are
// the strings in the value of each sensitive parameter. For a parameter that has none of the
// values, they are the strings in its preset and in its default.
func (m Module) Secrets(values Values) []string {
	var secrets []string
	for _, parameter := range m.Parameters {
		if !parameter.Sensitive {
			continue
		}
		if value, given := values[parameter.Name]; given {
			secrets = append(secrets, SecretsIn(value)...)
			continue
		}
		secrets = append(secrets, SecretsIn(m.SecretPresets[parameter.Name])...)
		secrets = append(secrets, SecretsIn(parameter.Default)...)
	}
	return secrets
}

// SecretsInEnvironment is Secrets for the values that an engine takes from environment variables
// named TF_VAR_name.
func (m Module) SecretsInEnvironment(env map[string]string) []string {
	var secrets []string
	for _, parameter := range m.Parameters {
		typed, given := env["TF_VAR_"+parameter.Name]
		if !given || !parameter.Sensitive {
			continue
		}

		// The whole text is a secret too, since an engine may quote a value that it cannot read.
		secrets = append(secrets, typed)
		if value, err := parameter.Read(typed); err == nil {
			secrets = append(secrets, SecretsIn(value)...)
		}
	}
	return secrets
}

// MayMissSecrets reports whether inspecting the module again could find more secrets. That is so
// only for a module that release 0.1.0 inspected: see SecretsKnown.
func (m Module) MayMissSecrets() bool {
	return !m.SecretsKnown && len(m.Parameters) > 0
}

// WithSecretsOf returns the module with the secrets that a new inspection of its files has found.
// Nothing else changes, and a parameter that was sensitive stays so.
func (m Module) WithSecretsOf(reinspected Module) Module {
	m.Parameters = slices.Clone(m.Parameters)
	for i, parameter := range m.Parameters {
		again, err := reinspected.Parameter(parameter.Name)
		if err == nil && again.Sensitive {
			m.Parameters[i].Sensitive = true
		}
	}
	m.SecretPresets = reinspected.SecretPresets
	m.SecretsKnown = true
	return m
}

// sensitiveAmong returns the values that belong to sensitive parameters, or nil if none does.
func (m Module) sensitiveAmong(values Values) Values {
	sensitive := Values{}
	for _, parameter := range m.Parameters {
		value, given := values[parameter.Name]
		if given && parameter.Sensitive {
			sensitive[parameter.Name] = value
		}
	}
	if len(sensitive) == 0 {
		return nil
	}
	return sensitive
}

// SecretsIn returns the strings in a value, at any depth. A number counts only if it is the whole
// value. Inside an object, a number is more likely a port than a secret.
func SecretsIn(encoded json.RawMessage) []string {
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil // There is no value.
	}
	if number, isNumber := value.(json.Number); isNumber {
		return []string{number.String()}
	}
	return appendStrings(nil, value)
}

// appendStrings appends each string in a decoded JSON value, but for the keys of its objects.
func appendStrings(found []string, value any) []string {
	switch value := value.(type) {
	case string:
		found = append(found, value)
	case []any:
		for _, item := range value {
			found = appendStrings(found, item)
		}
	case map[string]any:
		for _, item := range value {
			found = appendStrings(found, item)
		}
	}
	return found
}
