package archive

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
)

var stateName = text.Pattern(`\.tfstate((\.\d+)?\.backup|\.d|\.lock\.info)?$`)

// Module is a directory that was packed as a template.
type Module struct {
	Archive []byte

	// States are the state files that were left out, which their owner may want to push.
	States []string

	// Warnings are about what was packed, or left out, against what its owner may expect.
	Warnings []string
}

// PackModule packs a directory as a template. It leaves out what .terraformignore
// names and, at any depth, .git, .terraform and state files.
func PackModule(dir string) (Module, error) {
	rules, err := readIgnoreFile(filepath.Join(dir, ignoreFile))
	if err != nil {
		return Module{}, err
	}
	var module Module
	module.Archive, err = Pack(dir, template.MaxArchive, func(name string, info fs.FileInfo) Choice {
		switch base := path.Base(name); {
		case base == ".git" || base == ".terraform":
			return Prune
		case stateName().MatchString(base):
			if path.Ext(base) == ".tfstate" {
				module.States = append(module.States, name)
			}
			return Prune
		case info.Mode()&(fs.ModeSocket|fs.ModeNamedPipe|fs.ModeDevice) != 0:
			return Prune
		}
		choice := rules.choose(name, info.IsDir())
		if choice == Take && isDanglingVariables(filepath.Join(dir, name)) {
			module.Warnings = append(module.Warnings, name+" is a link to a file that does not exist, so it sets no variable")
			return Prune
		}
		if info.IsDir() && rules.namesOnlyEntry(name) {
			module.Warnings = append(module.Warnings, fmt.Sprintf("%s names the directory %s without a final slash, "+
				"so the files in it are packed, as Terraform packs them; add the slash to leave them out", ignoreFile, name))
		}
		return choice
	})
	return module, err
}

// isDanglingVariables reports whether a file is one of variables that the engines pass over.
func isDanglingVariables(file string) bool {
	if strings.TrimSuffix(filepath.Base(file), ".json") != "terraform.tfvars" {
		return false
	}
	_, err := os.Stat(file)
	return errors.Is(err, fs.ErrNotExist)
}
