package commands

import (
	"path/filepath"
	"strings"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/environs"
)

// The controller has another working directory, so a relative path is made absolute here.

func absolute(path, dir string) string {
	if filepath.IsAbs(path) || strings.HasPrefix(path, "~") {
		return path
	}
	if resolved, err := filepath.Abs(filepath.Join(dir, path)); err == nil {
		return resolved
	}
	return path // the controller says that it cannot find it
}

func (s *session) resolveSettings(kind model.CloudType, settings model.Settings, dir string) {
	provider, err := s.Providers.Cloud(kind)
	if err != nil {
		return // the controller says which types it has
	}
	for _, setting := range provider.Describe().Settings {
		path := settings[setting.Name]
		if (setting.Refers == environs.Program && strings.Contains(path, "/")) || (setting.Refers == environs.File && path != "") {
			settings[setting.Name] = absolute(path, dir)
		}
	}
}

// resolveBase resolves a base that begins ./ or ../, or with the name of a kind of file.
func resolveBase(base, dir string) string {
	for _, kind := range []string{"oci:", "docker-archive:"} {
		if path, ok := strings.CutPrefix(base, kind); ok && path != "" {
			return kind + absolute(path, dir)
		}
	}
	if strings.HasPrefix(base, "./") || strings.HasPrefix(base, "../") {
		return absolute(base, dir)
	}
	return base
}

func resolveConfig[K ~string](values map[K]string, dir string) {
	for name, value := range values {
		if key, _ := config.ParseKey(string(name)); key == config.DefaultBaseKey {
			values[name] = resolveBase(value, dir)
		}
	}
}

func (s *session) resolveFleet(f *fleet.Fleet, dir string) {
	resolveConfig(f.Config, dir)
	s.resolveSettings(f.Cloud.Type, f.Cloud.Settings, dir)
	for i := range f.Pools {
		pool := &f.Pools[i]
		pool.Base = resolveBase(pool.Base, dir)
		for j := range pool.Containers {
			pool.Containers[j].Base = resolveBase(pool.Containers[j].Base, dir)
		}
	}
}
