package template

import (
	"io/fs"
	"path"
	"strings"

	"github.com/juju/errors"
)

// The extensions of a module's files. Either may be followed by jsonSuffix.
const (
	terraformExtension = ".tf"
	tofuExtension      = ".tofu"
)

// configFiles lists the paths of the files that an engine reads in a module's directory. They are
// in the order in which it reads them: by name, but with the override files last.
func configFiles(files fs.FS, dir string, engine EngineName) ([]string, error) {
	entries, err := fs.ReadDir(files, dir)
	if err != nil {
		return nil, errors.Errorf("the template has no directory %s", dir)
	}

	var ordinary, overrides []string
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		isHidden := strings.HasPrefix(entry.Name(), ".")
		if entry.IsDir() || isHidden || !engineReads(engine, files, name) {
			continue
		}
		if IsOverride(name) {
			overrides = append(overrides, name)
		} else {
			ordinary = append(ordinary, name)
		}
	}

	if len(ordinary) == 0 && len(overrides) == 0 {
		return nil, errors.Errorf("the directory %q has no file that %s would read; "+
			"if the module is further down, name it with --workdir, or in a fleet file with workdir", dir, Engine{Name: engine})
	}
	return append(ordinary, overrides...), nil
}

// engineReads reports whether an engine takes a file for a part of its module. Terraform reads only
// *.tf. OpenTofu reads *.tofu too, and then skips the *.tf file of the same name.
func engineReads(engine EngineName, files fs.FS, name string) bool {
	readsTofuFiles := engine != Terraform
	switch configExtension(name) {
	case tofuExtension:
		return readsTofuFiles
	case terraformExtension:
		return !readsTofuFiles || !hasTofuTwin(files, name)
	default:
		return false
	}
}

// hasTofuTwin reports whether main.tofu exists beside main.tf, or main.tofu.json beside
// main.tf.json.
func hasTofuTwin(files fs.FS, name string) bool {
	twin := configStem(name) + tofuExtension
	if isJSONFile(name) {
		twin += jsonSuffix
	}
	_, err := fs.Stat(files, twin)
	return err == nil
}

// IsOverride reports whether a module's file, by its name, overrides the module's other files.
func IsOverride(name string) bool {
	stem := configStem(path.Base(name))
	return stem == "override" || strings.HasSuffix(stem, "_override")
}

// configExtension returns ".tf" for both main.tf and main.tf.json.
func configExtension(name string) string {
	return path.Ext(strings.TrimSuffix(name, jsonSuffix))
}

// configStem returns "main" for both main.tf and main.tf.json.
func configStem(name string) string {
	return strings.TrimSuffix(strings.TrimSuffix(name, jsonSuffix), configExtension(name))
}
