package baseline_test

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/croftworks/croft/testing/baseline"
	"github.com/croftworks/croft/testing/parts"
)

const module = "github.com/croftworks/croft/"

// offered are the packages of docs/embedding.md, but for api/croftv1, which follows from the protobuf files.
var offered = strings.Fields(`api cmd core/config core/constraints core/instance core/launch core/machine core/model core/report environs testing/brokertest worker/provisioner`)

func TestGoPackagesKeepWorking(t *testing.T) {
	var patterns []string
	for _, name := range offered {
		patterns = append(patterns, module+name)
	}
	// Compiled as the binary is, which other tests have done already.
	loaded, err := packages.Load(&packages.Config{
		Mode: packages.NeedName | packages.NeedTypes, Dir: parts.Root(), Env: append(os.Environ(), "CGO_ENABLED=0"), BuildFlags: []string{"-trimpath"},
	}, patterns...)
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatal(err)
	}
	s := surface{t: t}
	for _, p := range loaded {
		for _, name := range p.Types.Scope().Names() {
			if object := p.Types.Scope().Lookup(name); object.Exported() {
				s.describe(strings.TrimPrefix(p.PkgPath, module)+"."+name, object)
			}
		}
	}
	baseline.Check(t, "go", s.facts)
}

type surface struct {
	t     *testing.T
	facts []string
}

func (s *surface) add(format string, args ...any) {
	s.facts = append(s.facts, fmt.Sprintf(format, args...))
}

// spell also makes sure that nothing on offer leads to a package that is not.
func (s *surface) spell(t types.Type) string {
	if f, ok := t.(*types.Signature); ok {
		t = types.NewSignatureType(nil, nil, nil, unnamed(f.Params()), unnamed(f.Results()), f.Variadic())
	}
	return types.TypeString(t, func(p *types.Package) string {
		name, ours := strings.CutPrefix(p.Path(), module)
		if ours && name != "api/croftv1" && !slices.Contains(offered, name) {
			s.t.Errorf("%v is on offer, and its package %s is not", t, name)
		}
		return name
	})
}

func unnamed(tuple *types.Tuple) *types.Tuple {
	var all []*types.Var
	for v := range tuple.Variables() {
		all = append(all, types.NewParam(0, nil, "", v.Type()))
	}
	return types.NewTuple(all...)
}

func (s *surface) describe(name string, object types.Object) {
	switch object := object.(type) {
	case *types.Const:
		s.add("%s const %s = %s", name, s.spell(object.Type()), object.Val().ExactString())
	case *types.TypeName:
		s.describeType(name, object.Type())
	default:
		s.add("%s %s", name, s.spell(object.Type()))
	}
}

func (s *surface) describeType(name string, t types.Type) {
	// Other structs may gain any field.
	if name == "core/launch.Platform" && types.Comparable(t) {
		s.add("%s is comparable", name)
	}
	switch underlying := t.Underlying().(type) {
	case *types.Struct:
		s.add("%s struct", name)
		for field := range underlying.Fields() {
			if field.Exported() {
				s.add("%s.%s field %s", name, field.Name(), s.spell(field.Type()))
			}
		}
	case *types.Interface:
		if name == "worker/provisioner.Backend" {
			s.add("%s interface, for Croft alone to implement and to call", name)
			return
		}
		// They are one fact, since another would break whoever implements it.
		var methods []string
		for method := range underlying.Methods() {
			methods = append(methods, method.Name()+" "+s.spell(method.Type()))
		}
		s.add("%s interface {%s}", name, strings.Join(methods, "; "))
		return
	default:
		s.add("%s %s", name, s.spell(underlying))
	}
	for receiver, set := range map[string]*types.MethodSet{"": types.NewMethodSet(t), "*": types.NewMethodSet(types.NewPointer(t))} {
		for method := range set.Methods() {
			if m := method.Obj(); m.Exported() && m.Pkg().Path() != module+"api/croftv1" {
				s.add("%s.%s method%s %s", name, m.Name(), receiver, s.spell(m.Type()))
			}
		}
	}
}

// The linter sees to the names of a package, and this to the fields and methods of its types.
func TestEveryFieldOnOfferIsDocumented(t *testing.T) {
	for _, name := range offered {
		paths, _ := filepath.Glob(filepath.Join(parts.Root(), name, "*.go")) // the pattern is well formed
		for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
			if err != nil {
				t.Fatal(err)
			}
			for node := range ast.Preorder(file) {
				if spec, ok := node.(*ast.TypeSpec); ok && spec.Name.IsExported() {
					for _, field := range undocumented(spec.Type) {
						t.Errorf("no comment names %s.%s.%s", name, spec.Name, field)
					}
				}
			}
		}
	}
}

func undocumented(t ast.Expr) (names []string) {
	var members []*ast.Field
	switch t := t.(type) {
	case *ast.StructType:
		members = t.Fields.List
	case *ast.InterfaceType:
		members = t.Methods.List
	}
	var comment string // one may speak of several
	for _, member := range members {
		comment = cmp.Or(member.Doc.Text(), comment)
		for _, name := range member.Names {
			if name.IsExported() && member.Comment == nil && !strings.Contains(comment, name.Name) {
				names = append(names, name.Name)
			}
		}
	}
	return names
}
