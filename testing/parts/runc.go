package parts

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// NewRunc returns a directory that has the runc which make parts installs beside the system's.
// It is a copy, so that every user can run it wherever the repository is.
func NewRunc(t *testing.T) string {
	t.Helper()
	installed, err := exec.LookPath(filepath.Join(Root(), "bin", "runc", "bin", "runc"))
	if err != nil {
		Lacking(t, t.Name(), "runc 1.4 is not in bin/runc; make parts installs it with micromamba")
	}
	dir := SharedDir(t)
	// Another process writes it: a child that this one forked meanwhile would keep it busy.
	install := exec.CommandContext(t.Context(), "install", "-m", "755", installed, dir)
	if output, err := install.CombinedOutput(); err != nil {
		t.Fatalf("cannot copy runc: %v: %s", err, output)
	}
	return dir
}
