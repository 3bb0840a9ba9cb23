package template

import (
	"bytes"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

var (
	treeSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
		{Type: "module", LabelNames: []string{"name"}},
		{Type: "terraform"},
	}}
	sourceSchema          = &hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: "source"}}}
	requiredVersionSchema = &hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: "required_version"}}}
)

// A moduleTree is what the root module and the local modules that it calls have to say together.
// Whatever cannot be read in them is left for the engine to complain of.
type moduleTree struct {
	files   fs.FS
	engine  EngineName
	visited map[string]bool

	constraints   []string
	usesWorkspace bool
}

// A literal is an attribute whose value is a constant string.
type literal struct {
	value string
	at    hcl.Range
}

// readModuleTree refuses a call of a local module that the template does not have.
func readModuleTree(files fs.FS, root string, engine EngineName) (*moduleTree, error) {
	tree := &moduleTree{files: files, engine: engine, visited: map[string]bool{}}
	return tree, tree.visit(root)
}

func (t *moduleTree) requiredVersion() Constraint {
	distinct := slices.Compact(slices.Sorted(slices.Values(t.constraints)))
	return Constraint(strings.Join(distinct, ", "))
}

func (t *moduleTree) visit(dir string) error {
	if t.visited[dir] {
		return nil
	}
	t.visited[dir] = true

	sources, constraints := t.readModule(dir)
	for _, constraint := range constraints {
		if err := Constraint(constraint.value).Validate(); err != nil {
			return errorAt(constraint.at, "%v", err)
		}
		t.constraints = append(t.constraints, constraint.value)
	}
	// The calls of a module that is reached through a link start from where the link leads.
	if t.throughLink(dir) {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		if err := t.follow(dir, sources[name]); err != nil {
			return err
		}
	}
	return nil
}

// readModule returns the source of each module that a directory calls, by the call's name, and
// its constraints on the engine's version.
func (t *moduleTree) readModule(dir string) (sources map[string]literal, constraints []literal) {
	sources = map[string]literal{}
	names, _ := configFiles(t.files, dir, t.engine) // An empty directory is a module too.
	for _, name := range names {
		source, err := fs.ReadFile(t.files, name)
		if err != nil {
			continue
		}
		body, err := parse(name, source, strings.HasSuffix(name, ".json"))
		if err != nil {
			continue
		}
		t.usesWorkspace = t.usesWorkspace || ReadsWorkspace(name, source)

		var inFile []literal
		content, _, _ := body.PartialContent(treeSchema)
		for _, block := range content.Blocks {
			if block.Type == "module" {
				if source, ok := readLiteral(block, sourceSchema); ok {
					sources[block.Labels[0]] = source
				}
			} else if constraint, ok := readLiteral(block, requiredVersionSchema); ok {
				inFile = append(inFile, constraint)
			}
		}
		if IsOverride(name) && len(inFile) > 0 {
			constraints = nil
		}
		constraints = append(constraints, inFile...)
	}
	return sources, constraints
}

// follow visits the module that a source names, if that is a local one.
func (t *moduleTree) follow(dir string, source literal) error {
	if !strings.HasPrefix(source.value, "./") && !strings.HasPrefix(source.value, "../") {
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

func (t *moduleTree) throughLink(dir string) bool {
	for ; dir != "."; dir = path.Dir(dir) {
		if info, err := fs.Lstat(t.files, dir); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return true
		}
	}
	return false
}

// readLiteral reads the one attribute of a schema.
func readLiteral(block *hcl.Block, schema *hcl.BodySchema) (literal, bool) {
	content, _, _ := block.Body.PartialContent(schema)
	attribute := content.Attributes[schema.Attributes[0].Name]
	if attribute == nil {
		return literal{}, false
	}
	value, problems := attribute.Expr.Value(nil)
	if problems.HasErrors() || value.IsNull() || value.Type() != cty.String {
		return literal{}, false
	}
	return literal{value: value.AsString(), at: attribute.Range}, true
}

// ReadsWorkspace reports whether a file reads terraform.workspace, or tofu.workspace, which is the same.
func ReadsWorkspace(name string, source []byte) bool {
	if !bytes.Contains(source, []byte("terraform.workspace")) && !bytes.Contains(source, []byte("tofu.workspace")) {
		return false
	}
	if strings.HasSuffix(name, ".json") {
		return true
	}
	// The words may be in a comment or in a plain string, where they are no tokens.
	tokens, _ := hclsyntax.LexConfig(source, name, hcl.InitialPos)
	for i := 0; i+2 < len(tokens); i++ {
		object := string(tokens[i].Bytes)
		if (object == "terraform" || object == "tofu") && tokens[i+1].Type == hclsyntax.TokenDot && string(tokens[i+2].Bytes) == "workspace" {
			return true
		}
	}
	return false
}
