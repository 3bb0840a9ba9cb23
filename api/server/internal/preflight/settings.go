package preflight

import (
	"maps"
	"os/exec"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/environs"
)

// checkSettings refuses a cloud's setting that its type does not have, or needs and lacks.
func checkSettings(cloudType environs.Description, settings model.Settings) error {
	for _, setting := range cloudType.Settings {
		if setting.Required && settings[setting.Name] == "" {
			return apierror.Invalidf("a cloud of type %s needs the setting %s=..., %s",
				cloudType.Type, setting.Name, setting.Doc)
		}
	}
	if cloudType.OpenSettings {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if !isAmong(name, cloudType.Settings) {
			return apierror.Invalidf("a cloud of type %s has no setting %q; %s",
				cloudType.Type, name, text.Suggest(name, namesOf(cloudType.Settings)))
		}
	}
	return nil
}

// checkOverrides refuses a setting that a machine cannot have differently from its cloud.
func checkOverrides(cloudType environs.Description, overrides machine.Overrides) error {
	var overridable []environs.Setting
	for _, setting := range cloudType.Settings {
		if setting.Overridable {
			overridable = append(overridable, setting)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(overrides)) {
		if !isAmong(name, overridable) {
			return apierror.Invalidf("the type %s has no setting %q that can be overridden; %s",
				cloudType.Type, name, text.Suggest(name, namesOf(overridable)))
		}
	}
	return nil
}

// checkPrograms refuses a setting that names a program which this host cannot run.
func checkPrograms(cloudType environs.Description, settings model.Settings) error {
	for _, setting := range cloudType.Settings {
		program := settings[setting.Name]
		if setting.Refers != environs.Program || program == "" {
			continue
		}
		if _, err := exec.LookPath(program); err != nil {
			// The outer error would only repeat the program's name.
			return apierror.Invalidf("the controller cannot run %s=%s: %v", setting.Name, program, errors.Unwrap(err))
		}
	}
	return nil
}

// fixedSettings returns the names of the settings that decide where a cloud's instances live.
func fixedSettings(cloudType environs.Description) []string {
	var names []string
	for _, setting := range cloudType.Settings {
		if setting.Fixed {
			names = append(names, setting.Name)
		}
	}
	return names
}

// isAmong reports whether a name is that of one of the settings. A setting such as "tag.KEY" stands
// for every name that goes on after "tag.".
func isAmong(name string, settings []environs.Setting) bool {
	return slices.ContainsFunc(settings, func(setting environs.Setting) bool {
		prefix, isFamily := strings.CutSuffix(setting.Name, "KEY")
		if !isFamily {
			return name == setting.Name
		}
		return strings.HasPrefix(name, prefix) && name != prefix
	})
}

func namesOf(settings []environs.Setting) []string {
	var names []string
	for _, setting := range settings {
		names = append(names, setting.Name)
	}
	return names
}
