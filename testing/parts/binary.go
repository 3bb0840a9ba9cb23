package parts

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Build builds the static croft binary in dir, and returns its path.
func Build(ctx context.Context, dir string) (string, error) {
	build := exec.CommandContext(ctx, "go", "build", "-trimpath", "-ldflags=-s", "-o", dir, "./cmd/croft")
	build.Dir = Root()
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot build croft: %v\n%s", err, output)
	}

	// Some tests run the binary as another user.
	path := filepath.Join(dir, "croft")
	if err := os.Chmod(path, 0o755); err != nil {
		return "", err
	}
	return path, nil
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
