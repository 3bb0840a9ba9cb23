// Package home is the directory that holds a user's logins and the data of a
// local controller.
package home

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/internal/durable"
	"github.com/croftworks/croft/internal/lockfile"
	"github.com/croftworks/croft/worker/controller"
)

// Home is the absolute path of a home, which may not exist yet.
type Home string

// Find returns the home that the environment names.
func Find() (Home, error) {
	dir := os.Getenv("CROFT_HOME")
	if data := os.Getenv("XDG_DATA_HOME"); dir == "" && data != "" {
		dir = filepath.Join(data, "croft")
	}
	if dir == "" {
		user, err := os.UserHomeDir()
		if err != nil {
			return "", errors.New("cannot find a home directory; set CROFT_HOME")
		}
		dir = filepath.Join(user, ".local", "share", "croft")
	}
	dir, err := filepath.Abs(dir)
	return Home(dir), errors.Trace(err)
}

func (h Home) path(names ...string) string {
	return filepath.Join(append([]string{string(h)}, names...)...)
}

// ControllerDir has the local controller's data.
func (h Home) ControllerDir() controller.Dir { return controller.Dir(h.path("controller")) }

// ControllerLock is held by the local controller while it runs.
func (h Home) ControllerLock() string { return h.path("controller", controller.LockFile) }

// ControllerLog has the output of a controller that runs in the background.
func (h Home) ControllerLog() string { return h.path("controller", "controller.log") }

// InstancesDir has the machines that run on this host.
func (h Home) InstancesDir() string { return h.path("instances") }

func (h Home) loginFile() string    { return h.path("admin.login") }
func (h Home) remoteFile() string   { return h.path("remote.login") }
func (h Home) modelFile() string    { return h.path("model") }
func (h Home) fallbackFile() string { return h.path("controller", "fallback") }

// ControllerPID returns the process id of the local controller, or 0 if it does not run.
func (h Home) ControllerPID() (int, error) {
	return lockfile.Holder(h.ControllerLock())
}

// HasController reports whether a controller has run here, or has been restored here.
func (h Home) HasController() bool { return h.ControllerDir().Used() }

// AdminLogin returns the login of the local controller's admin. If there is none,
// the error is fs.ErrNotExist.
func (h Home) AdminLogin() (api.Login, error) { return loadLogin(h.loginFile()) }

// Login returns the login that the user logged in with, or fs.ErrNotExist.
func (h Home) Login() (api.Login, error) { return loadLogin(h.remoteFile()) }

// SaveLogin stores the login that commands use in the place of the admin's.
func (h Home) SaveLogin(login api.Login) error { return save(h.remoteFile(), login.Encode()) }

// DropLogin forgets what SaveLogin stored.
func (h Home) DropLogin() error { return errors.Trace(os.Remove(h.remoteFile())) }

func loadLogin(path string) (api.Login, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return api.Login{}, errors.Trace(err)
	}
	login, err := api.ParseLogin(string(data))
	return login, errors.Annotatef(err, "cannot read %s", path)
}

// SaveAdminLogin stores the login of the local controller's admin.
func (h Home) SaveAdminLogin(login api.Login) error {
	return save(h.loginFile(), login.Encode())
}

// Model returns the model that the user last switched to, or "".
func (h Home) Model() string { return load(h.modelFile()) }

// SaveModel stores the model that commands use unless they name one.
func (h Home) SaveModel(name string) error { return save(h.modelFile(), name) }

// Fallback returns why the local cloud could not be of the type oci, or "".
func (h Home) Fallback() string { return load(h.fallbackFile()) }

// SaveFallback stores why the local cloud could not be of the type oci.
func (h Home) SaveFallback(reason string) error { return save(h.fallbackFile(), reason) }

func load(path string) string {
	data, _ := os.ReadFile(path)
	return strings.TrimSpace(string(data))
}

func save(path, line string) error {
	if load(path) == line {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return errors.Trace(err)
	}
	return durable.WriteFile(path, []byte(line+"\n"))
}

// LocalInstances returns the directories of the instances on this host.
func (h Home) LocalInstances() []string {
	var dirs []string
	records, _ := fs.Glob(os.DirFS(h.InstancesDir()), "*/*.json")
	for _, record := range records {
		dirs = append(dirs, h.path("instances", strings.TrimSuffix(record, ".json")))
	}
	return dirs
}

// Erase removes all that Croft put in the home, and the home if that was all.
func (h Home) Erase() error {
	for _, path := range []string{h.InstancesDir(), string(h.ControllerDir()), h.loginFile(), h.modelFile()} {
		if err := os.RemoveAll(path); err != nil {
			return errors.Trace(err)
		}
	}
	_ = os.Remove(string(h)) // it stays if it has the user's own files
	return nil
}
