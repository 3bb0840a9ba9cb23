package stack

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// hiddenValue stands for a value that a review must not show.
const hiddenValue = "(sensitive)"

// SettingChange is one setting before and after a job, as text for people. It is empty where the setting is absent.
type SettingChange struct {
	Name   string `json:"name"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// Changes lists every setting that differs in next. It hides the values of the environment, and of
// the variables that are sensitive.
func (s Settings) Changes(next Settings, sensitive func(variable string) bool) []SettingChange {
	var changes []SettingChange
	add := func(name, before, after string) {
		if before != after {
			changes = append(changes, SettingChange{Name: name, Before: before, After: after})
		}
	}
	addHidden := func(name string, had, has bool) {
		changes = append(changes, SettingChange{Name: name, Before: textIf(had, hiddenValue), After: textIf(has, hiddenValue)})
	}

	add("template", s.Template.String(), next.Template.String())
	add("workspace", cmp.Or(s.Workspace, DefaultWorkspace), cmp.Or(next.Workspace, DefaultWorkspace))
	add("fresh-state", textIf(s.FreshState, "true"), textIf(next.FreshState, "true"))
	add("credentials", strings.Join(s.Credentials, ", "), strings.Join(next.Credentials, ", "))
	add("executor-tags", s.Tags.String(), next.Tags.String())
	for _, name := range keysOfBoth(s.Variables, next.Variables) {
		before := compact(s.Variables[name])
		after := compact(next.Variables[name])
		if before != after && sensitive(name) {
			addHidden("var."+name, before != "", after != "")
		} else {
			add("var."+name, before, after)
		}
	}
	for _, name := range keysOfBoth(s.Env, next.Env) {
		before, had := s.Env[name]
		after, has := next.Env[name]
		if before != after || had != has {
			addHidden("env."+name, had, has)
		}
	}
	return changes
}

func textIf(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func keysOfBoth[M ~map[string]V, V any](a, b M) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// compact writes equal values alike, however they were spaced and escaped. It returns "" for no value.
func compact(encoded json.RawMessage) string {
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) != nil {
		return ""
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It came from JSON.
	return strings.TrimSpace(out.String())
}
