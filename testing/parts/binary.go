package parts

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

// Build builds the static croft binary and its light agent below dir, as "make build" does. It returns
// the path of croft.
func Build(ctx context.Context, dir string) (string, error) {
	croft := filepath.Join(dir, "bin", "croft")
	if err := buildProgram(ctx, "./cmd/croft", croft); err != nil {
		return "", err
	}
	agent := filepath.Join(dir, "lib", "croft", runtime.GOOS+"-"+runtime.GOARCH, "croft")
	if err := buildProgram(ctx, "./cmd/croft-agent", agent); err != nil {
		return "", err
	}

	// Some tests run the binary as another user.
	for _, program := range []string{croft, agent} {
		for path := program; path != filepath.Clean(dir); path = filepath.Dir(path) {
			if err := os.Chmod(path, 0o755); err != nil {
				return "", err
			}
		}
	}
	return croft, nil
}

func buildProgram(ctx context.Context, mainPackage, path string) error {
	build := exec.CommandContext(ctx, "go", "build", "-trimpath", "-ldflags=-s", "-o", path, mainPackage)
	build.Dir = Root()
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot build %s: %v\n%s", mainPackage, err, output)
	}
	return nil
}

// Croft builds the binary for one test, where any user can reach it, and returns its path.
func Croft(t *testing.T) string {
	t.Helper()
	if testing.Short() {
		t.Skip("the quick tests build no binary")
	}
	path, err := Build(t.Context(), SharedDir(t))
	require.NoError(t, err)
	return path
}

// RunWithCroft is for a TestMain. It builds the binary once, stores its path, and runs the tests.
func RunWithCroft(m *testing.M, path *string) {
	dir, err := os.MkdirTemp("", "croft-test-")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	*path, err = Build(context.Background(), dir)
	if err != nil {
		panic(err)
	}
	m.Run()
}
