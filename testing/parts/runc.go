package parts

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// NewRunc returns a directory that has the newer runc which make parts installs beside the system's.
// The program is a copy, so that every user can run it, wherever the repository is.
func NewRunc(t *testing.T) string {
	t.Helper()
	installed, err := exec.LookPath(filepath.Join(installedDir("runc"), "runc"))
	if err != nil {
		Lacking(t, t.Name(), "runc 1.4 is not in bin/runc; make parts installs it with micromamba")
	}

	// Another process writes the copy. If this one did, a child that it forked meanwhile would hold
	// the file open, and running it would fail with "text file busy".
	dir := SharedDir(t)
	output, err := exec.CommandContext(t.Context(), "install", "-m", "755", installed, dir).CombinedOutput()
	require.NoError(t, err, "cannot copy runc: %s", output)
	return dir
}
