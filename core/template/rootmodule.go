package template

import (
	"io/fs"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/juju/errors"
	"github.com/zclconf/go-cty/cty"

	"github.com/croftworks/croft/core/inventory"
)

// maxMachines is the most machines that one template may declare.
const maxMachines = 1000

// The blocks that Croft reads in a root module's file, and in a terraform block. All other blocks
// are left to the engine.
var (
	rootFileSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
		{Type: "variable", LabelNames: []string{"name"}},
		{Type: "output", LabelNames: []string{"name"}},
		{Type: "terraform"},
	}}
	terraformBlockSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
		{Type: "backend", LabelNames: []string{"type"}},
		{Type: "cloud"},
		{Type: "encryption"},
	}}
)

// A rootModule gathers what the files of a template's root module declare. No variable is evaluated
// until all files are read, since an override file may still change it.
type rootModule struct {
	variables         map[string]*variableBlock
	backend           string
	hasMachinesOutput bool
	hasTofuFile       bool
}

func readRootModule(files fs.FS, dir string, engine EngineName) (*rootModule, error) {
	names, err := configFiles(files, dir, engine)
	if err != nil {
		return nil, err
	}

	root := &rootModule{variables: map[string]*variableBlock{}}
	for _, name := range names {
		source, err := fs.ReadFile(files, name)
		if err != nil {
			return nil, errors.Trace(err)
		}
		if err := root.readFile(name, source); err != nil {
			return nil, err
		}
	}
	return root, nil
}

func (r *rootModule) readFile(name string, source []byte) error {
	if configExtension(name) == tofuExtension {
		r.hasTofuFile = true
	}
	body, err := parseFile(name, source)
	if err != nil {
		return err
	}
	content, _, diagnostics := body.PartialContent(rootFileSchema)
	if diagnostics.HasErrors() {
		return firstError(diagnostics)
	}

	for _, block := range content.Blocks {
		if err := r.readBlock(block, source); err != nil {
			return err
		}
	}
	return nil
}

// readBlock reads one of the blocks in rootFileSchema. The source is that of the block's file.
func (r *rootModule) readBlock(block *hcl.Block, source []byte) error {
	switch block.Type {
	case "variable":
		return r.readVariable(block, source)
	case "terraform":
		return r.readTerraformBlock(block)
	case "output":
		if block.Labels[0] == MachinesOutput {
			r.hasMachinesOutput = true
		}
	}
	return nil
}

func (r *rootModule) readTerraformBlock(terraform *hcl.Block) error {
	content, _, diagnostics := terraform.Body.PartialContent(terraformBlockSchema)
	for _, block := range content.Blocks {
		switch block.Type {
		case "backend":
			r.backend = block.Labels[0]
		case "cloud":
			r.backend = "cloud"
		case "encryption":
			return errorAt(block.DefRange,
				"Croft must be able to read the state, and encrypts it itself; remove the encryption block")
		}
	}
	return firstError(diagnostics)
}

// readVariable declares a variable or, in an override file, changes one that is declared already.
func (r *rootModule) readVariable(block *hcl.Block, source []byte) error {
	content, _, diagnostics := block.Body.PartialContent(variableSchema)
	if diagnostics.HasErrors() {
		return firstError(diagnostics)
	}

	name := block.Labels[0]
	variable, isDeclared := r.variables[name]
	overrides := IsOverride(block.DefRange.Filename)
	switch {
	case isDeclared && !overrides:
		first := variable.declaredAt
		return errorAt(block.DefRange, "variable %q is already declared at %s:%d", name, first.Filename, first.Start.Line)
	case !isDeclared && overrides:
		return errorAt(block.DefRange, "there is no variable %q to override", name)
	case !isDeclared:
		variable = &variableBlock{name: name, declaredAt: block.DefRange, attributes: hcl.Attributes{}}
		r.variables[name] = variable
	}
	return variable.setAttributes(content.Attributes, source)
}

// describe evaluates the variables, and returns the part of a Module that the root module's own
// files decide.
func (r *rootModule) describe() (Module, error) {
	module := Module{Backend: r.backend, TofuOnly: r.hasTofuFile}
	for _, name := range slices.Sorted(maps.Keys(r.variables)) {
		variable := r.variables[name]
		parameter, defaultValue, err := variable.evaluate()
		if err != nil {
			return Module{}, err
		}
		if name != UserDataVariable {
			module.Parameters = append(module.Parameters, parameter)
			continue
		}

		module.Machines, err = r.machineKeys(defaultValue)
		if err != nil {
			return Module{}, errorAt(variable.declaredAt, "%v", err)
		}
	}
	return module, nil
}

// machineKeys returns the keys of the machines that the default of UserDataVariable declares.
func (r *rootModule) machineKeys(machines cty.Value) ([]string, error) {
	hasKeys := machines.Type().IsMapType() || machines.Type().IsObjectType()
	if machines.IsNull() || !hasKeys {
		return nil, errors.Errorf(`%s needs a default whose keys name the machines, such as { web = "" }`, UserDataVariable)
	}

	keys := slices.Sorted(maps.Keys(machines.AsValueMap()))
	if len(keys) > maxMachines {
		return nil, errors.Errorf("a template declares at most %d machines", maxMachines)
	}
	if len(keys) > 0 && !r.hasMachinesOutput {
		return nil, errors.Errorf(
			"a template that declares machines needs the output %q, with the id and the address of each", MachinesOutput)
	}
	for _, key := range keys {
		if err := inventory.ValidateName("machine", key); err != nil {
			return nil, err
		}
	}
	return keys, nil
}
