package terraform

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/template"
)

// overrideBackend adds an override file to the root module. The file makes the engine keep the
// state in the workspace, whatever backend the module declares.
func (w *Workspace) overrideBackend() error {
	entries, err := os.ReadDir(w.rootModulePath())
	if err != nil {
		return err
	}

	// Of two override files, the one whose name sorts later wins.
	name := "croft_override.tf"
	for _, entry := range entries {
		if template.IsOverride(entry.Name()) {
			name = max(name, entry.Name()+"_croft_override.tf")
		}
	}

	settings := fmt.Sprintf("    path = %q\n", w.pathFromRootModule(stateFile))
	if w.Order.Workspace != "" {
		settings += fmt.Sprintf("    workspace_dir = %q\n", w.pathFromRootModule(namedWorkspacesDir))
	}
	content := "terraform {\n  backend \"local\" {\n" + settings + "  }\n}\n"
	return os.WriteFile(w.rootModulePath(name), []byte(content), 0o600)
}

// CheckBackend returns an error unless init has chosen the workspace's state file.
func (w *Workspace) CheckBackend() error {
	backend, err := w.readChosenBackend()
	if err == nil && backend.Type == "local" && backend.Config.Path == w.pathFromRootModule(stateFile) {
		return nil
	}
	return errors.Errorf(
		"the engine chose the backend %q, and not the state that Croft keeps; remove the module's backend block",
		backend.Type)
}

// A chosenBackend is what init records about the place of the state.
type chosenBackend struct {
	Type   string
	Config struct{ Path string }
}

// readChosenBackend returns as much as it could read, also with an error.
func (w *Workspace) readChosenBackend() (chosenBackend, error) {
	// Despite its name, this file has only the backend's settings.
	data, err := w.readUntrustedFile(w.rootModulePath(engineDataDir, stateFile), maxSmallFile)
	if err != nil {
		return chosenBackend{}, err
	}
	var settings struct{ Backend chosenBackend }
	err = json.Unmarshal(data, &settings)
	return settings.Backend, err
}
