package parts

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/juju/errors"
)

// mirrorConfig has an engine install providers from one directory, and from nowhere else.
const mirrorConfig = `provider_installation {
  filesystem_mirror {
    path = %q
  }
}
`

// Engine returns the path of "tofu" or "terraform": the one that make parts has installed, or else
// the one on PATH.
func Engine(name string) (string, error) {
	return findProgram(name, installedDir("engines"))
}

// Providers returns a filesystem mirror that has the provider hashicorp/random.
func Providers() (string, error) {
	dir := cmp.Or(os.Getenv("CROFT_TEST_PROVIDERS"), filepath.Join(Root(), "bin", "engines", "plugins"))
	if _, err := os.Stat(filepath.Join(dir, "registry.terraform.io", "hashicorp", "random")); err != nil {
		return "", errors.New("no mirror has the provider hashicorp/random; name one in CROFT_TEST_PROVIDERS")
	}
	return dir, nil
}

// EngineEnv returns the environment variables with which the engines are found, and find their
// providers only in a mirror. It writes their config in dir. Without a mirror they find no provider.
func EngineEnv(dir, mirror string) ([]string, error) {
	configPath := filepath.Join(dir, "engine.tfrc")
	if err := os.WriteFile(configPath, fmt.Appendf(nil, mirrorConfig, cmp.Or(mirror, dir)), 0o644); err != nil {
		return nil, err
	}
	path := installedDir("engines") + string(filepath.ListSeparator) + Path()
	return []string{"PATH=" + path, "TF_CLI_CONFIG_FILE=" + configPath}, nil
}
