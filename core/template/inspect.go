package template

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/juju/errors"
)

// Inspect reads the root module in the directory dir of a template's files, as an engine would. If
// the engine's name is empty, it reads what OpenTofu would, which includes all that Terraform
// would.
//
// An error in the module begins with its file and line.
func Inspect(files fs.FS, dir string, engine EngineName) (Module, error) {
	root, err := readRootModule(files, dir, engine)
	if err != nil {
		return Module{}, err
	}
	module, err := root.describe()
	if err != nil {
		return Module{}, err
	}

	presets, err := readPresets(files, dir)
	if err != nil {
		return Module{}, err
	}
	module.Preset = slices.Sorted(maps.Keys(presets))
	module.SecretPresets = module.sensitiveAmong(presets)
	module.SecretsKnown = true

	tree, err := readModuleTree(files, dir, engine)
	if err != nil {
		return Module{}, err
	}
	module.RequiredVersion = tree.requiredVersion()
	module.UsesWorkspace = tree.usesWorkspace

	module.LockEngine = readLockEngine(files, dir)
	return module, nil
}

// readPresets returns the values in the files of variables that an engine reads without being
// asked.
func readPresets(files fs.FS, dir string) (Values, error) {
	entries, err := fs.ReadDir(files, dir)
	if err != nil {
		return nil, errors.Trace(err)
	}

	fromMainFile := Values{}
	fromAutoFiles := Values{}
	for _, entry := range entries {
		bareName := strings.TrimSuffix(entry.Name(), jsonSuffix)
		isMainFile := bareName == "terraform.tfvars"
		if !isMainFile && !strings.HasSuffix(bareName, ".auto.tfvars") {
			continue
		}
		values, err := readPresetFile(files, path.Join(dir, entry.Name()), isMainFile)
		if err != nil {
			return nil, err
		}
		if isMainFile {
			maps.Copy(fromMainFile, values)
		} else {
			maps.Copy(fromAutoFiles, values)
		}
	}

	// Whatever their names, the *.auto.tfvars files beat terraform.tfvars.
	presets := fromMainFile
	maps.Copy(presets, fromAutoFiles)
	return presets, nil
}

// readPresetFile reads a file of variables that a directory lists. If such a file does not exist,
// it is a dangling link. The engines pass over that for terraform.tfvars, and for no other name.
func readPresetFile(files fs.FS, name string, mayDangle bool) (Values, error) {
	source, err := fs.ReadFile(files, name)
	dangles := errors.Is(err, fs.ErrNotExist)
	switch {
	case dangles && mayDangle:
		return Values{}, nil
	case dangles:
		return nil, errors.Errorf("%s is a link to a file that the template does not have", name)
	case err != nil:
		return nil, errors.Trace(err)
	}
	return ParseValues(name, source)
}

// readLockEngine returns the engine that wrote a module's lock file, or "" if that cannot be told.
// The file's first comment names the command that wrote it, and its providers name a registry.
func readLockEngine(files fs.FS, dir string) EngineName {
	content, err := fs.ReadFile(files, path.Join(dir, ".terraform.lock.hcl"))
	if err != nil {
		return "" // A module need not have a lock file.
	}

	// OpenTofu is looked for first, since a module can have it use Terraform's registry too.
	lock := string(content)
	switch {
	case strings.Contains(lock, `"tofu init"`), strings.Contains(lock, TofuRegistry):
		return Tofu
	case strings.Contains(lock, `"terraform init"`), strings.Contains(lock, TerraformRegistry):
		return Terraform
	default:
		return ""
	}
}
