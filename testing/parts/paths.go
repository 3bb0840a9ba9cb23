package parts

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Root returns the top of the repository, which is the nearest directory with a go.mod.
func Root() string {
	return findRoot()
}

var findRoot = sync.OnceValue(func() string {
	dir, _ := os.Getwd() // Without a working directory, nothing will be found.
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
})

// Script returns the path of one of the scripts in testing/scripts.
func Script(name string) string {
	return filepath.Join(Root(), "testing", "scripts", name)
}

// Path returns PATH, with the directories of the system's own programs added.
func Path() string {
	return os.Getenv("PATH") + ":/usr/sbin:/sbin"
}

// installedDir returns where make parts puts the programs of one of its conda environments.
func installedDir(environment string) string {
	return filepath.Join(Root(), "bin", environment, "bin")
}

// findProgram returns the path of a program in a preferred directory, or else on PATH.
func findProgram(name, preferredDir string) (string, error) {
	if path, err := exec.LookPath(filepath.Join(preferredDir, name)); err == nil {
		return path, nil
	}
	return exec.LookPath(name)
}

// glob returns the files that match a pattern, which must be well formed.
func glob(pattern string) []string {
	matches, _ := filepath.Glob(pattern)
	return matches
}

// SharedDir returns a temporary directory that any user can enter.
func SharedDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "croft-test-") //nolint:usetesting // t.TempDir is below a private directory.
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	require.NoError(t, os.Chmod(dir, 0o755))
	return dir
}
