package stack

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// hiddenValue stands for a value that a review must not show.
const hiddenValue = "(sensitive)"

// SettingChange is one setting before and after a job, for the person who reviews the job's plan.
type SettingChange struct {
	Name string `json:"name"`

	// Before and After are text for people. Each is empty if the setting is absent on that side.
	Before string `json:"before"`
	After  string `json:"after"`
}

// String returns the change in one line, with the signs of a plan.
func (c SettingChange) String() string {
	switch {
	case c.Before == "":
		return fmt.Sprintf("+ %s = %s", c.Name, c.After)
	case c.After == "":
		return fmt.Sprintf("- %s = %s", c.Name, c.Before)
	default:
		return fmt.Sprintf("~ %s = %s -> %s", c.Name, c.Before, c.After)
	}
}

// SameAs reports whether two settings, with their inputs, give an engine the same.
func (s Settings) SameAs(other Settings) bool {
	return len(s.Changes(other, func(string) bool { return false })) == 0
}

// RunsLike reports whether two settings run an engine in the same place and with the same rights, whatever code and variables it gets.
func (s Settings) RunsLike(other Settings) bool {
	other.Template = s.Template
	other.Variables = s.Variables
	other.VarsFrom = s.VarsFrom
	other.Inputs = s.Inputs
	return s.SameAs(other)
}

// Changes lists every setting that differs in next. It hides the value of every environment
// variable, of each sensitive input, and of each variable for which the function sensitive returns true.
func (s Settings) Changes(next Settings, sensitive func(variable string) bool) []SettingChange {
	var changes changeList
	changes.compare("template", s.Template.String(), next.Template.String())
	changes.compare("workspace", cmp.Or(s.Workspace, DefaultWorkspace), cmp.Or(next.Workspace, DefaultWorkspace))
	changes.compare("fresh-state", textIf(s.FreshState, "true"), textIf(next.FreshState, "true"))
	changes.compare("credentials", strings.Join(s.Credentials, ", "), strings.Join(next.Credentials, ", "))
	changes.compare("executor-tags", s.Tags.String(), next.Tags.String())

	for _, name := range keysOfBoth(s.VarsFrom, next.VarsFrom) {
		changes.compare("vars-from."+name, string(s.VarsFrom[name]), string(next.VarsFrom[name]))
	}

	values := s.Values()
	nextValues := next.Values()
	for _, name := range keysOfBoth(values, nextValues) {
		before := canonicalJSON(values[name])
		after := canonicalJSON(nextValues[name])
		isSensitiveInput := s.Inputs[name].Sensitive || next.Inputs[name].Sensitive
		if before != after && (isSensitiveInput || sensitive(name)) {
			changes.addHidden("var."+name, before != "", after != "")
		} else {
			changes.compare("var."+name, before, after)
		}
	}

	for _, name := range keysOfBoth(s.Env, next.Env) {
		before, wasSet := s.Env[name]
		after, isSet := next.Env[name]
		if before != after || wasSet != isSet {
			changes.addHidden("env."+name, wasSet, isSet)
		}
	}
	return changes
}

// A changeList gathers the result of Changes.
type changeList []SettingChange

// compare adds a change that shows both values, unless they are equal.
func (l *changeList) compare(name, before, after string) {
	if before != after {
		*l = append(*l, SettingChange{Name: name, Before: before, After: after})
	}
}

// addHidden adds a change that shows only whether the setting is there on each side.
func (l *changeList) addHidden(name string, wasSet, isSet bool) {
	*l = append(*l, SettingChange{
		Name:   name,
		Before: textIf(wasSet, hiddenValue),
		After:  textIf(isSet, hiddenValue),
	})
}

// textIf returns the text if the condition holds, and otherwise "".
func textIf(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// keysOfBoth returns the keys that are in either map, in order and each once.
func keysOfBoth[M ~map[string]V, V any](a, b M) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// canonicalJSON writes equal values alike, however they were spaced and escaped. It returns "" if
// there is no value.
func canonicalJSON(encoded json.RawMessage) string {
	value, err := decodeJSON(encoded)
	if err != nil {
		return ""
	}
	return encodeJSON(value)
}
