package template

import (
	"bytes"
	"encoding/json"
	"slices"
)

// Secrets returns the strings in the values of the sensitive parameters, so that they can be masked.
func (m Module) Secrets(values Values) []string {
	var secrets []string
	for _, p := range m.Parameters {
		if !p.Sensitive {
			continue
		}
		if encoded, set := values[p.Name]; set {
			secrets = append(secrets, secretsIn(encoded)...)
			continue
		}
		secrets = append(secrets, secretsIn(m.SecretPresets[p.Name])...)
		secrets = append(secrets, secretsIn(p.Default)...)
	}
	return secrets
}

// sensitiveAmong returns the values of the sensitive parameters, or nil if there are none.
func (m Module) sensitiveAmong(values Values) Values {
	sensitive := Values{}
	for _, p := range m.Parameters {
		if value, set := values[p.Name]; set && p.Sensitive {
			sensitive[p.Name] = value
		}
	}
	if len(sensitive) == 0 {
		return nil
	}
	return sensitive
}

// MayMissSecrets reports whether a new inspection of the module could find more secrets.
func (m Module) MayMissSecrets() bool {
	return !m.SecretsKnown && len(m.Parameters) > 0
}

// WithSecretsOf returns the module, with the secrets that a new inspection of it has found.
func (m Module) WithSecretsOf(found Module) Module {
	m.Parameters = slices.Clone(m.Parameters)
	for i, p := range m.Parameters {
		if again, err := found.Parameter(p.Name); err == nil && again.Sensitive {
			m.Parameters[i].Sensitive = true
		}
	}
	m.SecretPresets = found.SecretPresets
	m.SecretsKnown = true
	return m
}

// SecretsInEnvironment is Secrets for the values that an engine takes from its variables TF_VAR_name.
func (m Module) SecretsInEnvironment(env map[string]string) []string {
	var secrets []string
	for _, p := range m.Parameters {
		typed, set := env["TF_VAR_"+p.Name]
		if !set || !p.Sensitive {
			continue
		}
		// The engine may quote all of a value that it cannot read.
		secrets = append(secrets, typed)
		if encoded, err := p.Read(typed); err == nil {
			secrets = append(secrets, secretsIn(encoded)...)
		}
	}
	return secrets
}

// secretsIn returns the strings in a value. A number counts only if it is the whole value: in an object it is a port.
func secretsIn(encoded json.RawMessage) []string {
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil
	}
	if number, alone := value.(json.Number); alone {
		return []string{number.String()}
	}
	return appendStrings(nil, value)
}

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
