// Package testfiles writes and reads the files of a test, and ends the test if that fails. It is not
// offered to other programs.
//
// The files and directories that it makes are private to their owner, so their modes are the same
// under any usual umask. A file that already exists keeps its mode.
package testfiles

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Write writes a file with mode 0600, makes the directories above it, and returns its path.
func Write(t testing.TB, path, content string) string {
	t.Helper()
	write(t, path, content, 0o600)
	return path
}

// WriteExecutable is like Write, but the file has mode 0700.
func WriteExecutable(t testing.TB, path, content string) string {
	t.Helper()
	write(t, path, content, 0o700)
	return path
}

func write(t testing.TB, path, content string, mode fs.FileMode) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), mode))
}

// Read returns the content of a file.
func Read(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}
