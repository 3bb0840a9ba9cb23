package parts

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

func enginesDir() string { return filepath.Join(Root(), "bin", "engines") }

// Engine returns the path of "tofu" or "terraform": the one that make test
// installed, or else the one on PATH.
func Engine(name string) (string, error) {
	if path, err := exec.LookPath(filepath.Join(enginesDir(), "bin", name)); err == nil {
		return path, nil
	}
	return exec.LookPath(name)
}

// Providers returns a filesystem mirror that has hashicorp/random.
func Providers() (string, error) {
	dir := cmp.Or(os.Getenv("CROFT_TEST_PROVIDERS"), filepath.Join(enginesDir(), "plugins"))
	if _, err := os.Stat(filepath.Join(dir, "registry.terraform.io", "hashicorp", "random")); err != nil {
		return "", fmt.Errorf("no mirror has the provider hashicorp/random; name one in CROFT_TEST_PROVIDERS")
	}
	return dir, nil
}

// EngineEnv returns the variables with which engines are found, and find providers
// in the mirror and nowhere else. It writes their config in dir.
func EngineEnv(dir, mirror string) ([]string, error) {
	config := filepath.Join(dir, "engine.tfrc")
	content := fmt.Sprintf("provider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n", cmp.Or(mirror, dir))
	path := filepath.Join(enginesDir(), "bin") + string(filepath.ListSeparator) + os.Getenv("PATH")
	return []string{"PATH=" + path, "TF_CLI_CONFIG_FILE=" + config}, os.WriteFile(config, []byte(content), 0o644)
}
