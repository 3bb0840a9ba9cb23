package terraform

import (
	"encoding/json"
	"os"
	"path"
	"strings"

	"github.com/croftworks/croft/core/template"
)

const (
	// fetchedModulesDir is where init puts the modules that it fetches, below the root module.
	fetchedModulesDir = engineDataDir + "/modules"

	maxModuleListSize = 16 << 20
	maxSourceFileSize = 4 << 20
)

// FetchedModuleReadingWorkspace returns the name of a module that init has fetched and that reads
// terraform.workspace, or "" if there is none. The template's own modules are not searched, since
// that was done when the template was imported.
func (w *Workspace) FetchedModuleReadingWorkspace() string {
	data, err := w.readUntrustedFile(w.rootModulePath(fetchedModulesDir, "modules.json"), maxModuleListSize)
	if err != nil {
		return "" // Init writes no list if the root module calls no other.
	}
	var list struct {
		Modules []struct{ Key, Dir string }
	}
	if err := json.Unmarshal(data, &list); err != nil {
		return ""
	}

	for _, module := range list.Modules {
		dir := path.Clean(module.Dir)
		wasFetched := strings.HasPrefix(dir, fetchedModulesDir+"/")
		if wasFetched && w.moduleReadsWorkspace(dir) {
			return module.Key
		}
	}
	return ""
}

// moduleReadsWorkspace searches the source files of the module in dir, which is relative to the
// root module. It skips what it cannot read, since the engine will complain of that.
func (w *Workspace) moduleReadsWorkspace(dir string) bool {
	entries, _ := os.ReadDir(w.rootModulePath(dir))
	for _, entry := range entries {
		if !isSourceFile(entry.Name()) {
			continue
		}
		source, err := w.readUntrustedFile(w.rootModulePath(dir, entry.Name()), maxSourceFileSize)
		if err == nil && template.ReadsWorkspace(entry.Name(), source) {
			return true
		}
	}
	return false
}

// isSourceFile reports whether a name ends in .tf, .tofu, .tf.json or .tofu.json.
func isSourceFile(name string) bool {
	extension := path.Ext(strings.TrimSuffix(name, ".json"))
	return extension == ".tf" || extension == ".tofu"
}
