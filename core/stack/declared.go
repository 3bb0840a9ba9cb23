package stack

import (
	"maps"
	"slices"

	"github.com/croftworks/croft/core/template"
)

// Declared is a stack as a fleet file has it.
type Declared struct {
	Name string

	// Settings has no Template if the stack has a Source.
	Settings
	Source *template.Upload
	Policy Policy

	// Shared has the variables from var-files and from YAML's merge key, which several stacks may
	// share. The stack takes those that its module declares, and that it does not get otherwise.
	Shared template.Values
}

// EditFrom returns the edit that turns a stack's settings into the declared ones, given the template that it is to
// have. The edit mentions an environment variable only if that changes, since not everybody may set one.
func (d Declared) EditFrom(current Settings, next template.Template) Edit {
	edit := Edit{Set: d.Settings, Policy: d.Policy.Texts()}
	edit.Set.Template = next.Ref

	edit.Set.Variables = template.Values{}
	for _, parameter := range next.Parameters {
		value, isShared := d.Shared[parameter.Name]
		if isShared && d.VarsFrom[parameter.Name] == "" {
			edit.Set.Variables[parameter.Name] = value
		}
	}
	maps.Copy(edit.Set.Variables, d.Variables)

	edit.Set.Env = maps.Clone(d.Env)
	maps.DeleteFunc(edit.Set.Env, func(name, value string) bool {
		currentValue, isSet := current.Env[name]
		return isSet && currentValue == value
	})

	edit.UnsetVariables = slices.Concat(keysOnlyIn(current.Variables, edit.Set.Variables), keysOnlyIn(current.VarsFrom, d.VarsFrom))
	edit.UnsetEnv = keysOnlyIn(current.Env, d.Env)
	edit.UnsetTags = keysOnlyIn(current.Tags, d.Tags)
	edit.UnsetCredentials = keysOnlyIn(setOf(current.Credentials), setOf(d.Credentials))
	return edit
}

// keysOnlyIn returns the keys of one map that another lacks, in order.
func keysOnlyIn[M ~map[string]V, V any](one, other M) []string {
	var keys []string
	for _, key := range slices.Sorted(maps.Keys(one)) {
		if _, isInOther := other[key]; !isInOther {
			keys = append(keys, key)
		}
	}
	return keys
}
