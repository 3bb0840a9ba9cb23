package commands

// The controller has another working directory than a command. So the functions in this file make
// relative paths absolute before they are sent. In each, dir is what the paths are relative to.

import (
	"path/filepath"
	"strings"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/environs"
)

// workingDir is what the paths on a command line are relative to.
const workingDir = "."

// absolutePath returns a path as an absolute one. A path that begins with ~ stays as it is, for
// whoever opens it to expand.
func absolutePath(path, dir string) string {
	if filepath.IsAbs(path) || strings.HasPrefix(path, "~") {
		return path
	}
	absolute, err := filepath.Abs(filepath.Join(dir, path))
	if err != nil {
		return path // The controller will say that it cannot find the file.
	}
	return absolute
}

// resolveBase returns the base image of a machine, with an absolute path if it names a local file.
// A base does so if it begins with ./ or ../, or with the name of a format for images on disk.
func resolveBase(base, dir string) string {
	for _, formatPrefix := range []string{"oci:", "docker-archive:"} {
		path, hasPrefix := strings.CutPrefix(base, formatPrefix)
		if hasPrefix && path != "" {
			return formatPrefix + absolutePath(path, dir)
		}
	}
	if strings.HasPrefix(base, "./") || strings.HasPrefix(base, "../") {
		return absolutePath(base, dir)
	}
	return base
}

// resolveConfigPaths resolves, in place, the only key of a model's config that may hold a path.
func resolveConfigPaths[Name ~string](values map[Name]string, dir string) {
	for name, value := range values {
		key, _ := config.ParseKey(string(name)) // The controller refuses an unknown key.
		if key == config.DefaultBaseKey {
			values[name] = resolveBase(value, dir)
		}
	}
}

// resolveCloudPaths resolves, in place, those of a cloud's settings that name a file or a program.
func (s *session) resolveCloudPaths(cloudType model.CloudType, settings model.Settings, dir string) {
	provider, err := s.Providers.Cloud(cloudType)
	if err != nil {
		return // The controller will say which types it has.
	}

	for _, setting := range provider.Describe().Settings {
		value := settings[setting.Name]
		isFile := setting.Refers == environs.File && value != ""
		// A program whose name has no slash is looked up on the controller's PATH.
		isProgramPath := setting.Refers == environs.Program && strings.Contains(value, "/")
		if isFile || isProgramPath {
			settings[setting.Name] = absolutePath(value, dir)
		}
	}
}

// resolveFleetPaths resolves, in place, all the paths in a fleet.
func (s *session) resolveFleetPaths(declared *fleet.Fleet, dir string) {
	resolveConfigPaths(declared.Config, dir)
	s.resolveCloudPaths(declared.Cloud.Type, declared.Cloud.Settings, dir)
	for i := range declared.Pools {
		pool := &declared.Pools[i]
		pool.Base = resolveBase(pool.Base, dir)
		for j := range pool.Containers {
			container := &pool.Containers[j]
			container.Base = resolveBase(container.Base, dir)
		}
	}
}
