package e2e_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/croftworks/croft/internal/lockfile"
)

// A home is a CROFT_HOME, as a test sees it from outside.
type home struct {
	dir       string
	croftPath string
}

// homeOf returns the home that a script uses at present.
func homeOf(ts *testscript.TestScript) home {
	return home{dir: ts.Getenv("CROFT_HOME"), croftPath: ts.Getenv("CROFT")}
}

// run runs croft in the home. It returns the standard output or, if croft fails, the standard error.
func (h home) run(args ...string) (string, error) {
	var stderr bytes.Buffer
	command := exec.Command(h.croftPath, args...)
	command.Env = append(os.Environ(), "CROFT_HOME="+h.dir)
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		return stderr.String(), err
	}
	return string(stdout), nil
}

// cleanUp destroys what is left by a test that failed half way. If croft cannot do that, cleanUp
// kills the home's processes.
func (h home) cleanUp(t failer) {
	if _, err := h.run("down", "--destroy", "--force", "--yes", "--timeout=20s"); err != nil {
		killProcessesIn(t, h.dir)
	}
}

// controllerPID returns the process id of the controller, or 0 if it does not run.
func (h home) controllerPID() int {
	return lockHolder(filepath.Join(h.dir, "controller", "lock"))
}

// machinePID returns the process id of a machine's "agent" or "supervisor", or 0 if it does not run.
func (h home) machinePID(role, machineID string) int {
	var lockPath string
	for _, path := range findFiles(h.dir, "agent.json") {
		config, _ := os.ReadFile(path) // The machine may have been removed meanwhile.
		if bytes.Contains(config, []byte(`"machine":"`+machineID+`"`)) {
			lockPath = filepath.Join(filepath.Dir(path), role+".lock")
		}
	}
	return lockHolder(lockPath)
}

// lockHolder returns the id of the process that holds a lock file. It returns 0 if no process does,
// or if the file is gone.
func lockHolder(path string) int {
	pid, _ := lockfile.Holder(path)
	return pid
}

// findFiles returns the paths, at any depth in dir, whose last element matches a pattern. It ignores
// errors, because files come and go while it looks.
func findFiles(dir, pattern string) []string {
	var found []string
	_ = filepath.WalkDir(dir, func(path string, _ os.DirEntry, _ error) error {
		matched, _ := filepath.Match(pattern, filepath.Base(path))
		if matched {
			found = append(found, path)
		}
		return nil
	})
	return found
}
