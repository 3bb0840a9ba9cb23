// Package home is the directory that holds a user's logins, and the data of the controller that
// runs on this host: the local controller. Begin with Find. The layout is:
//
//	admin.login     the login of the local controller's admin
//	remote.login    the login that croft login stored
//	ca.crt          the authority that croft stack connect has saved for the engines
//	model           the model that the user last switched to
//	controller/     the local controller's data, log and remembered flags
//	instances/      the machines that run on this host
package home

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/internal/durable"
	"github.com/croftworks/croft/internal/lockfile"
	"github.com/croftworks/croft/worker/controller"
)

// Home is the absolute path of a home, which may not exist yet.
type Home string

// Find returns the home that the environment names.
func Find() (Home, error) {
	dir, err := dirFromEnvironment()
	if err != nil {
		return "", err
	}
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return "", errors.Trace(err)
	}
	return Home(absolute), nil
}

func dirFromEnvironment() (string, error) {
	if dir := os.Getenv("CROFT_HOME"); dir != "" {
		return dir, nil
	}
	if dataDir := os.Getenv("XDG_DATA_HOME"); dataDir != "" {
		return filepath.Join(dataDir, "croft"), nil
	}
	userDir, err := os.UserHomeDir()
	if err != nil {
		return "", errors.New("cannot find a home directory; set CROFT_HOME")
	}
	return filepath.Join(userDir, ".local", "share", "croft"), nil
}

// path returns the path of a file in the home.
func (h Home) path(names ...string) string {
	return filepath.Join(string(h), filepath.Join(names...))
}

// ControllerDir returns the directory of the local controller's data.
func (h Home) ControllerDir() controller.Dir {
	return controller.Dir(h.path("controller"))
}

// ControllerLock returns the path of the file that the local controller locks while it runs.
func (h Home) ControllerLock() string {
	return h.path("controller", controller.LockFile)
}

// ControllerLog returns the path of the log of a local controller that runs in the background.
func (h Home) ControllerLog() string {
	return h.path("controller", "controller.log")
}

// ControllerPID returns the process id of the local controller, or 0 if it does not run.
func (h Home) ControllerPID() (int, error) {
	return lockfile.Holder(h.ControllerLock())
}

// ControllerRuns reports whether the local controller is known to run.
func (h Home) ControllerRuns() bool {
	pid, _ := h.ControllerPID() // A lock that cannot be read has no known holder.
	return pid != 0
}

// HasController reports whether a controller has ever run in the home, or was restored into it.
func (h Home) HasController() bool {
	return h.ControllerDir().Used()
}

// InstancesDir returns the directory of the machines that run on this host.
func (h Home) InstancesDir() string {
	return h.path("instances")
}

// LocalInstances returns the directory of each instance on this host.
func (h Home) LocalInstances() []string {
	// Beside each instance's directory lies its record, with the same name and the ending .json.
	records, _ := fs.Glob(os.DirFS(h.InstancesDir()), "*/*.json") // Only a bad pattern fails.
	var dirs []string
	for _, record := range records {
		dirs = append(dirs, filepath.Join(h.InstancesDir(), strings.TrimSuffix(record, ".json")))
	}
	return dirs
}

func (h Home) modelFile() string { return h.path("model") }

// Model returns the model that the user last switched to, or "".
func (h Home) Model() string {
	return readLine(h.modelFile())
}

// SaveModel stores the model that commands use unless they name one.
func (h Home) SaveModel(name string) error {
	return writeLine(h.modelFile(), name)
}

func (h Home) fallbackFile() string { return h.path("controller", "fallback") }

// FallbackReason returns why the cloud "local" could not be of the type oci, and fell back to
// plain processes. It returns "" if the cloud did not fall back.
func (h Home) FallbackReason() string {
	return readLine(h.fallbackFile())
}

// SaveFallbackReason stores what FallbackReason returns.
func (h Home) SaveFallbackReason(reason string) error {
	return writeLine(h.fallbackFile(), reason)
}

// Erase removes the local controller's data, instances and admin login, the known hosts, and the choice of model.
// A login to another controller stays. The home itself is removed if nothing else is in it.
func (h Home) Erase() error {
	paths := []string{h.InstancesDir(), string(h.ControllerDir()), h.adminLoginFile(), h.knownHostsFile(), h.modelFile()}
	if !h.HasRemoteLogin() {
		paths = append(paths, h.authorityFile())
	}
	for _, path := range paths {
		if err := os.RemoveAll(path); err != nil {
			return errors.Trace(err)
		}
	}
	_ = os.Remove(string(h)) // This fails, as it should, if the user has other files there.
	return nil
}

// readLine returns the text of a file of one line, or "" if the file cannot be read.
func readLine(path string) string {
	data, _ := os.ReadFile(path)
	return strings.TrimSpace(string(data))
}

// writeLine makes line the whole text of a file. A file that already has that text is not touched.
func writeLine(path, line string) error {
	if readLine(path) == line {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return errors.Trace(err)
	}
	return durable.WriteFile(path, []byte(line+"\n"))
}
