package inventory

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/work"
)

// A pool can take the outputs of stacks into its env and its settings. Their values become part of its
// definition, so a new value rolls the pool as any other change does.

// An OutputValue is an output, in the forms in which a pool takes it.
type OutputValue struct {
	// ForEnv is a string as it is, and any other value in JSON. ForSetting differs from that only for
	// a list, which has commas between its items.
	ForEnv     string
	ForSetting string

	Sensitive bool

	// Trouble says why the output has no value, or is empty.
	Trouble string
}

// OutputsTaken returns all the outputs that the pool takes.
func (p Pool) OutputsTaken() []OutputRef {
	return slices.AppendSeq(slices.Collect(maps.Values(p.EnvFrom)), maps.Values(p.SettingsFrom))
}

// Reads reports whether the pool takes an output of a stack.
func (p Pool) Reads(stack string) bool {
	return slices.ContainsFunc(p.OutputsTaken(), func(ref OutputRef) bool { return ref.Stack() == stack })
}

// CheckOutputsTaken refuses a name that a declared pool takes from an output and also sets itself.
func (p Pool) CheckOutputsTaken() error {
	for _, name := range slices.Sorted(maps.Keys(p.EnvFrom)) {
		if err := work.CheckVariable(name, ""); err != nil {
			return err
		}
		if _, isSet := p.Recipe.Env[name]; isSet {
			return errors.Errorf("%s is in both env and env-from", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.SettingsFrom)) {
		if _, isSet := p.Settings[name]; isSet {
			return errors.Errorf("%s is in both settings and settings-from", name)
		}
	}
	return nil
}

// WithOutputs returns the pool, which must have its recipes, with the values of the outputs that it takes.
// Where an output cannot be taken, the result says so in MissingOutput, and keeps the value that the former kind has.
// So an output that is missing for a while replaces no machine.
func (p Pool) WithOutputs(values map[OutputRef]OutputValue, former Kind) (Pool, error) {
	var troubles []string

	p.Recipe.Env = cloneOrMake(p.Recipe.Env)
	p.Recipe.SecretEnv = nil
	for _, name := range slices.Sorted(maps.Keys(p.EnvFrom)) {
		value := values[p.EnvFrom[name]]
		if err := work.CheckVariable(name, value.ForEnv); err != nil {
			value.Trouble = fmt.Sprintf("the output %s does not fit: %v", p.EnvFrom[name], err)
		}
		if value.Trouble != "" {
			troubles = append(troubles, value.Trouble)
			value = OutputValue{ForEnv: former.Recipe.Env[name], Sensitive: slices.Contains(former.Recipe.SecretEnv, name)}
		}
		p.Recipe.Env[name] = value.ForEnv
		if value.Sensitive {
			p.Recipe.SecretEnv = append(p.Recipe.SecretEnv, name)
		}
	}

	p.Settings = cloneOrMake(p.Settings)
	for _, name := range slices.Sorted(maps.Keys(p.SettingsFrom)) {
		value := values[p.SettingsFrom[name]]
		if value.Sensitive {
			value.Trouble = fmt.Sprintf("the output %s is sensitive, and settings are not secret", p.SettingsFrom[name])
		}
		formerValue, hadValue := former.Settings[name]
		switch {
		case value.Trouble == "":
			p.Settings[name] = value.ForSetting
		case hadValue:
			p.Settings[name] = formerValue
		}
		if value.Trouble != "" {
			troubles = append(troubles, value.Trouble)
		}
	}

	p.MissingOutput = ""
	if len(troubles) > 0 {
		p.MissingOutput = troubles[0]
	}
	const isContainer = false
	err := p.normalize(isContainer)
	return p, err
}

func cloneOrMake[M ~map[string]string](original M) M {
	clone := M{}
	maps.Copy(clone, original)
	return clone
}

// cutOutputRefs deletes the keys that begin with a prefix, and returns their references by the rest of each key.
func cutOutputRefs(keys map[string]string, prefix string) (OutputRefs, error) {
	typed := map[string]string{}
	for key, value := range keys {
		if name, hasPrefix := strings.CutPrefix(key, prefix); hasPrefix {
			typed[name] = value
			delete(keys, key)
		}
	}
	return ParseOutputRefs(typed)
}
