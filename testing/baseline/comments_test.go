package baseline_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/testing/parts"
)

// The linter checks that a package's exported names have comments. This test does so for the fields
// and the interface methods of its types.
func TestEveryFieldOnOfferIsDocumented(t *testing.T) {
	for _, packageName := range offeredPackages {
		paths, err := filepath.Glob(filepath.Join(parts.Root(), packageName, "*.go"))
		require.NoError(t, err)
		for _, path := range paths {
			if strings.HasSuffix(path, "_test.go") {
				continue
			}
			for _, spec := range exportedTypes(t, path) {
				assert.Emptyf(t, undocumentedMembers(spec.Type), "no comment names these members of %s.%s", packageName, spec.Name)
			}
		}
	}
}

// exportedTypes returns the declarations of the exported types in a Go file, with their comments.
func exportedTypes(t *testing.T, path string) []*ast.TypeSpec {
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
	require.NoError(t, err)

	var specs []*ast.TypeSpec
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.TypeSpec); ok && spec.Name.IsExported() {
			specs = append(specs, spec)
		}
	}
	return specs
}

// undocumentedMembers returns the exported fields of a struct, or methods of an interface, that have no
// comment on their line, and that the nearest comment above them does not name.
func undocumentedMembers(typ ast.Expr) []string {
	var members []*ast.Field
	switch typ := typ.(type) {
	case *ast.StructType:
		members = typ.Fields.List
	case *ast.InterfaceType:
		members = typ.Methods.List
	}

	var undocumented []string
	var commentAbove string
	for _, member := range members {
		// One comment may describe several members, so it applies until the next one.
		if text := member.Doc.Text(); text != "" {
			commentAbove = text
		}
		for _, name := range member.Names {
			if name.IsExported() && member.Comment == nil && !strings.Contains(commentAbove, name.Name) {
				undocumented = append(undocumented, name.Name)
			}
		}
	}
	return undocumented
}
