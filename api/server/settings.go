package server

import (
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/environs"
)

func matches(s environs.Setting, name string) bool {
	if prefix, open := strings.CutSuffix(s.Name, "KEY"); open {
		return strings.HasPrefix(name, prefix) && name != prefix
	}
	return name == s.Name
}

// fixedSettings returns the names of the settings that are Fixed.
func fixedSettings(d environs.Description) []string {
	var names []string
	for _, s := range d.Settings {
		if s.Fixed {
			names = append(names, s.Name)
		}
	}
	return names
}

// checkSettings refuses a setting that is unknown, or required and absent.
func checkSettings(d environs.Description, settings model.Settings) error {
	var known []string
	for _, s := range d.Settings {
		known = append(known, s.Name)
		if s.Required && settings[s.Name] == "" {
			return errors.Errorf("a cloud of type %s needs the setting %s=..., %s", d.Type, s.Name, s.Doc)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if !d.OpenSettings && !slices.ContainsFunc(d.Settings, func(s environs.Setting) bool { return matches(s, name) }) {
			return errors.Errorf("a cloud of type %s has no setting %q; %s", d.Type, name, text.Suggest(name, known))
		}
	}
	return nil
}

// checkOverrides refuses a setting that a machine cannot have for itself.
func checkOverrides(d environs.Description, overrides machine.Overrides) error {
	allowed := slices.DeleteFunc(slices.Clone(d.Settings), func(s environs.Setting) bool { return !s.Overridable })
	var names []string
	for _, s := range allowed {
		names = append(names, s.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(overrides)) {
		if !slices.ContainsFunc(allowed, func(s environs.Setting) bool { return matches(s, name) }) {
			return errors.Errorf("the type %s has no setting %q that can be overridden; %s", d.Type, name, text.Suggest(name, names))
		}
	}
	return nil
}
