package template

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// treeFileSchema has the blocks that Croft reads in every module of a tree.
var treeFileSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
	{Type: "module", LabelNames: []string{"name"}},
	{Type: "terraform"},
}}

// A moduleTree is the root module with the local modules that it calls, directly or not. It gathers
// the facts that hold for a template if they hold for any module in it.
//
// A file that cannot be read or parsed is skipped. The engine will complain of it in its own words.
type moduleTree struct {
	files  fs.FS
	engine EngineName

	// visited has the directories of the modules that have been read. Modules may call in a circle.
	visited map[string]bool

	// versionConstraints has the required_version of each module, perhaps with repeats.
	versionConstraints []string
	usesWorkspace      bool
}

// readModuleTree reads the tree below a root module. It refuses a call of a local module that the
// template does not have.
func readModuleTree(files fs.FS, root string, engine EngineName) (*moduleTree, error) {
	tree := &moduleTree{files: files, engine: engine, visited: map[string]bool{}}
	if err := tree.visit(root); err != nil {
		return nil, err
	}
	return tree, nil
}

// requiredVersion returns one constraint that asks for all that any module in the tree asks for.
func (t *moduleTree) requiredVersion() Constraint {
	distinct := slices.Compact(slices.Sorted(slices.Values(t.versionConstraints)))
	return Constraint(strings.Join(distinct, ", "))
}

// visit adds the module in a directory to the tree, and then the local modules that it calls.
func (t *moduleTree) visit(dir string) error {
	if t.visited[dir] {
		return nil
	}
	t.visited[dir] = true

	module := t.readModule(dir)
	if module.usesWorkspace {
		t.usesWorkspace = true
	}
	for _, constraint := range module.versionConstraints {
		if err := Constraint(constraint.value).Validate(); err != nil {
			return errorAt(constraint.at, "%v", err)
		}
		t.versionConstraints = append(t.versionConstraints, constraint.value)
	}

	// The calls of a module that is reached through a link start from where the link leads, so
	// joining them to dir would give the wrong directories. They are left to the engine.
	if t.passesThroughLink(dir) {
		return nil
	}
	for _, callName := range slices.Sorted(maps.Keys(module.callSources)) {
		if err := t.followCall(dir, module.callSources[callName]); err != nil {
			return err
		}
	}
	return nil
}

// followCall visits the module that a call's source names, if that is a local module. The argument
// dir is the directory of the module that makes the call.
func (t *moduleTree) followCall(dir string, source stringAttribute) error {
	isLocal := strings.HasPrefix(source.value, "./") || strings.HasPrefix(source.value, "../")
	if !isLocal {
		return nil
	}

	target := path.Join(dir, source.value)
	if !fs.ValidPath(target) {
		return errorAt(source.at, "the module %q is outside the directory that was pushed; "+
			"push a directory that has both modules, and name the root module with --workdir", source.value)
	}
	if _, err := fs.ReadDir(t.files, target); err != nil {
		return errorAt(source.at, "the module %q is not in the template: there is no such directory, "+
			"or .terraformignore leaves it out", source.value)
	}
	return t.visit(target)
}

// passesThroughLink reports whether a directory, or any directory above it, is a symbolic link.
func (t *moduleTree) passesThroughLink(dir string) bool {
	for ; dir != "."; dir = path.Dir(dir) {
		info, err := fs.Lstat(t.files, dir)
		if err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return true
		}
	}
	return false
}

// A treeModule is what the files of one module in the tree say.
type treeModule struct {
	// callSources has the source of each module block, by the block's name.
	callSources map[string]stringAttribute

	versionConstraints []stringAttribute
	usesWorkspace      bool
}

func (t *moduleTree) readModule(dir string) treeModule {
	module := treeModule{callSources: map[string]stringAttribute{}}
	names, _ := configFiles(t.files, dir, t.engine) // An empty directory is a module too.
	for _, name := range names {
		source, err := fs.ReadFile(t.files, name)
		if err != nil {
			continue
		}
		module.readFile(name, source)
	}
	return module
}

// readFile adds one file to the module. Override files must come last.
func (m *treeModule) readFile(name string, source []byte) {
	body, err := parseFile(name, source)
	if err != nil {
		return
	}
	if ReadsWorkspace(name, source) {
		m.usesWorkspace = true
	}

	var constraints []stringAttribute
	content, _, _ := body.PartialContent(treeFileSchema)
	for _, block := range content.Blocks {
		switch block.Type {
		case "module":
			if callSource, ok := readStringAttribute(block, "source"); ok {
				m.callSources[block.Labels[0]] = callSource
			}
		case "terraform":
			if constraint, ok := readStringAttribute(block, "required_version"); ok {
				constraints = append(constraints, constraint)
			}
		}
	}

	// The constraints of ordinary files add up. Those of an override file replace all earlier ones.
	if IsOverride(name) && len(constraints) > 0 {
		m.versionConstraints = nil
	}
	m.versionConstraints = append(m.versionConstraints, constraints...)
}

// A stringAttribute is an attribute whose value is a constant string.
type stringAttribute struct {
	value string
	at    hcl.Range
}

// readStringAttribute returns one attribute of a block. The result is false if the block lacks the
// attribute, or if its value is not a constant string.
func readStringAttribute(block *hcl.Block, name string) (stringAttribute, bool) {
	schema := &hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: name}}}
	content, _, _ := block.Body.PartialContent(schema)
	attribute, ok := content.Attributes[name]
	if !ok {
		return stringAttribute{}, false
	}
	value, err := constantValue(attribute.Expr)
	if err != nil || value.IsNull() || value.Type() != cty.String {
		return stringAttribute{}, false
	}
	return stringAttribute{value: value.AsString(), at: attribute.Range}, true
}
