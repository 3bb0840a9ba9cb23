package terraform

import (
	"encoding/json"
	"os"
	"path"
	"strings"

	"github.com/croftworks/croft/core/template"
)

// modulesDir is where init puts the modules that it fetches, below the root module.
const modulesDir = dataDir + "/modules"

// FetchedWorkspaceReader names a module that init has fetched and that reads terraform.workspace, or returns "".
// The template's own modules were looked through when it was imported.
func (w *Workspace) FetchedWorkspaceReader() string {
	var manifest struct {
		Modules []struct{ Key, Dir string }
	}
	data, err := w.read(w.root(modulesDir, "modules.json"), 16<<20)
	if err != nil || json.Unmarshal(data, &manifest) != nil {
		return "" // The root module calls no other.
	}
	for _, module := range manifest.Modules {
		dir := path.Clean(module.Dir)
		if strings.HasPrefix(dir, modulesDir+"/") && w.readsWorkspace(dir) {
			return module.Key
		}
	}
	return ""
}

// readsWorkspace looks through the files of one module. What cannot be read is for the engine to complain of.
func (w *Workspace) readsWorkspace(dir string) bool {
	entries, _ := os.ReadDir(w.root(dir))
	for _, entry := range entries {
		if extension := path.Ext(strings.TrimSuffix(entry.Name(), ".json")); extension != ".tf" && extension != ".tofu" {
			continue
		}
		source, err := w.read(w.root(dir, entry.Name()), 4<<20)
		if err == nil && template.ReadsWorkspace(entry.Name(), source) {
			return true
		}
	}
	return false
}
