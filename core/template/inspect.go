package template

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/juju/errors"
	"github.com/zclconf/go-cty/cty"

	"github.com/croftworks/croft/core/inventory"
)

const maxMachines = 1000

var (
	fileSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
		{Type: "variable", LabelNames: []string{"name"}}, {Type: "output", LabelNames: []string{"name"}}, {Type: "terraform"},
	}}
	settingsSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
		{Type: "backend", LabelNames: []string{"type"}}, {Type: "cloud"}, {Type: "encryption"},
	}}
	variableSchema = &hcl.BodySchema{Attributes: []hcl.AttributeSchema{
		{Name: "type"}, {Name: "default"}, {Name: "description"}, {Name: "sensitive"}, {Name: "ephemeral"},
	}}
)

// Inspect reads the root module in a directory of files, as the engine would. An
// error in it is named by file and line.
func Inspect(files fs.FS, dir string, engine EngineName) (Module, error) {
	names, err := configFiles(files, dir, engine)
	if err != nil {
		return Module{}, err
	}
	in := inspection{variables: map[string]*variable{}}
	for _, name := range names {
		in.TofuOnly = in.TofuOnly || strings.HasSuffix(strings.TrimSuffix(name, ".json"), ".tofu")
		source, err := fs.ReadFile(files, name)
		if err != nil {
			return Module{}, errors.Trace(err)
		}
		if err := in.readFile(name, source); err != nil {
			return Module{}, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(in.variables)) {
		if err := in.add(name, in.variables[name]); err != nil {
			return Module{}, err
		}
	}
	presets, err := readPresets(files, dir)
	if err != nil {
		return Module{}, err
	}
	in.Preset = slices.Sorted(maps.Keys(presets))
	in.SecretPresets = in.sensitiveAmong(presets)
	in.SecretsKnown = true
	tree, err := readModuleTree(files, dir, engine)
	if err != nil {
		return Module{}, err
	}
	in.RequiredVersion = tree.requiredVersion()
	in.UsesWorkspace = tree.usesWorkspace
	in.LockEngine = lockEngine(files, dir)
	return in.Module, nil
}

// readPresets returns the values in the files that the engine reads without being asked.
func readPresets(files fs.FS, dir string) (Values, error) {
	entries, err := fs.ReadDir(files, dir)
	if err != nil {
		return nil, errors.Trace(err)
	}
	// Whatever their names, the *.auto.tfvars files beat terraform.tfvars.
	all, automatic := Values{}, Values{}
	for _, entry := range entries {
		bare, name := strings.TrimSuffix(entry.Name(), ".json"), path.Join(dir, entry.Name())
		if bare != "terraform.tfvars" && !strings.HasSuffix(bare, ".auto.tfvars") {
			continue
		}
		source, err := fs.ReadFile(files, name)
		if errors.Is(err, fs.ErrNotExist) && bare == "terraform.tfvars" {
			continue // The engines pass over a dangling link of this name, and of no other.
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil, errors.Errorf("%s is a link to a file that the template does not have", name)
		}
		if err != nil {
			return nil, errors.Trace(err)
		}
		values, err := ParseValues(name, source)
		if err != nil {
			return nil, err
		}
		if bare == "terraform.tfvars" {
			maps.Copy(all, values)
		} else {
			maps.Copy(automatic, values)
		}
	}
	maps.Copy(all, automatic)
	return all, nil
}

// configFiles lists the files that the engine reads, with the overrides last.
func configFiles(files fs.FS, dir string, engine EngineName) ([]string, error) {
	entries, err := fs.ReadDir(files, dir)
	if err != nil {
		return nil, errors.Errorf("the template has no directory %s", dir)
	}
	var plain, overrides []string
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		bare := strings.TrimSuffix(name, ".json")
		switch extension := path.Ext(bare); {
		case entry.IsDir() || strings.HasPrefix(entry.Name(), "."):
			continue
		case extension == ".tofu" && engine != Terraform:
		case extension != ".tf":
			continue
		case engine != Terraform:
			twin := strings.TrimSuffix(bare, ".tf") + ".tofu" + name[len(bare):]
			if _, err := fs.Stat(files, twin); err == nil {
				continue
			}
		}
		if IsOverride(name) {
			overrides = append(overrides, name)
		} else {
			plain = append(plain, name)
		}
	}
	if len(plain)+len(overrides) == 0 {
		return nil, errors.Errorf("the directory %q has no file that %s would read; if the module is further down, name it with --workdir",
			dir, Engine{Name: engine})
	}
	return append(plain, overrides...), nil
}

// IsOverride reports whether a module's file, by its name, overrides the others.
func IsOverride(name string) bool {
	name = strings.TrimSuffix(path.Base(name), ".json")
	stem := strings.TrimSuffix(name, path.Ext(name))
	return stem == "override" || strings.HasSuffix(stem, "_override")
}

type inspection struct {
	Module
	variables    map[string]*variable
	listsOutputs bool
}

// A variable is its block, with what overrides have changed.
type variable struct {
	at         hcl.Range
	attributes hcl.Attributes
	typeText   string
}

func (in *inspection) readFile(name string, source []byte) error {
	body, err := parse(name, source, strings.HasSuffix(name, ".json"))
	if err != nil {
		return err
	}
	content, _, problems := body.PartialContent(fileSchema)
	if problems.HasErrors() {
		return located(problems)
	}
	for _, block := range content.Blocks {
		switch block.Type {
		case "variable":
			err = in.readVariable(block, source)
		case "output":
			in.listsOutputs = in.listsOutputs || block.Labels[0] == MachinesOutput
		default:
			err = in.readSettings(block)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (in *inspection) readSettings(settings *hcl.Block) error {
	content, _, problems := settings.Body.PartialContent(settingsSchema)
	for _, block := range content.Blocks {
		if block.Type == "encryption" {
			return errorAt(block.DefRange, "Croft must be able to read the state, and encrypts it itself; remove the encryption block")
		}
		in.Backend = append(block.Labels, block.Type)[0]
	}
	return located(problems)
}

func (in *inspection) readVariable(block *hcl.Block, source []byte) error {
	name := block.Labels[0]
	content, _, problems := block.Body.PartialContent(variableSchema)
	v := in.variables[name]
	switch override := IsOverride(block.DefRange.Filename); {
	case problems.HasErrors():
		return located(problems)
	case v != nil && !override:
		return errorAt(block.DefRange, "variable %q is already declared at %s:%d", name, v.at.Filename, v.at.Start.Line)
	case v == nil && override:
		return errorAt(block.DefRange, "there is no variable %q to override", name)
	case v == nil:
		v = &variable{at: block.DefRange, attributes: hcl.Attributes{}}
		in.variables[name] = v
	}
	maps.Copy(v.attributes, content.Attributes)
	if attribute := content.Attributes["type"]; attribute != nil {
		v.typeText = string(attribute.Expr.Range().SliceBytes(source))
		if strings.HasSuffix(block.DefRange.Filename, ".json") {
			quoted, err := v.constant("type", cty.StringVal(""))
			if err != nil {
				return err
			}
			v.typeText = quoted.AsString()
		}
	}
	return nil
}

// constant returns an attribute's value, which must have the type of the fallback.
func (v *variable) constant(name string, fallback cty.Value) (cty.Value, error) {
	attribute := v.attributes[name]
	if attribute == nil {
		return fallback, nil
	}
	value, problems := attribute.Expr.Value(nil)
	if problems.HasErrors() {
		return fallback, located(problems)
	}
	value, err := fit(value, fallback.Type(), nil)
	if err != nil || value.IsNull() {
		return fallback, errorAt(attribute.Range, "%s must be a %s", name, fallback.Type().FriendlyName())
	}
	return value, nil
}

func (in *inspection) add(name string, v *variable) error {
	description, err := v.constant("description", cty.StringVal(""))
	if err != nil {
		return err
	}
	sensitive, err := v.constant("sensitive", cty.False)
	if err != nil {
		return err
	}
	// An ephemeral variable is one that not even the state may have, so it is as secret as any.
	ephemeral, err := v.constant("ephemeral", cty.False)
	if err != nil {
		return err
	}
	p := Parameter{Name: name, Type: v.typeText, Description: description.AsString(), Sensitive: sensitive.True() || ephemeral.True()}
	wanted, defaults, err := p.constraint()
	if err != nil {
		return errorAt(v.attributes["type"].Range, "%v", err)
	}
	fallback := cty.NullVal(wanted)
	if attribute := v.attributes["default"]; attribute != nil {
		value, problems := attribute.Expr.Value(nil)
		if problems.HasErrors() {
			return located(problems)
		}
		if fallback, err = fit(value, wanted, defaults); err != nil {
			return errorAt(attribute.Range, "the default of variable %q does not fit its type: %v", name, err)
		}
		if p.Default, err = encode(fallback); err != nil {
			return errorAt(attribute.Range, "the default of variable %q: %v", name, err)
		}
	}
	if name == UserDataVariable {
		return in.declare(v.at, fallback)
	}
	in.Parameters = append(in.Parameters, p)
	return nil
}

func (in *inspection) declare(at hcl.Range, machines cty.Value) error {
	switch {
	case machines.IsNull() || (!machines.Type().IsMapType() && !machines.Type().IsObjectType()):
		return errorAt(at, `%s needs a default whose keys name the machines, such as { web = "" }`, UserDataVariable)
	case machines.LengthInt() > maxMachines:
		return errorAt(at, "a template declares at most %d machines", maxMachines)
	case machines.LengthInt() > 0 && !in.listsOutputs:
		return errorAt(at, "a template that declares machines needs the output %q, with the id and the address of each", MachinesOutput)
	}
	in.Machines = slices.Sorted(maps.Keys(machines.AsValueMap()))
	for _, key := range in.Machines {
		if err := inventory.ValidateName("machine", key); err != nil {
			return errorAt(at, "%v", err)
		}
	}
	return nil
}

func errorAt(at hcl.Range, format string, args ...any) error {
	return errors.Errorf("%s:%d: %s", at.Filename, at.Start.Line, fmt.Sprintf(format, args...))
}
