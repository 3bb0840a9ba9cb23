package baseline_test

import (
	"fmt"
	"go/token"
	"go/types"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/packages"

	"github.com/croftworks/croft/testing/baseline"
	"github.com/croftworks/croft/testing/parts"
)

const (
	// modulePrefix begins the import path of each of Croft's packages.
	modulePrefix = "github.com/croftworks/croft/"

	// generatedPackage is on offer too, but it follows from the protobuf files, which have their own baseline.
	generatedPackage = "api/croftv1"
)

// offeredPackages are the packages that docs/how-to/embedding.md offers to other programs, except generatedPackage.
var offeredPackages = []string{
	"api",
	"cmd",
	"core/config",
	"core/constraints",
	"core/instance",
	"core/launch",
	"core/machine",
	"core/model",
	"core/report",
	"environs",
	"testing/brokertest",
	"worker/provisioner",
}

func TestGoPackagesKeepWorking(t *testing.T) {
	collector := factCollector{t: t}
	for _, pkg := range loadOfferedPackages(t) {
		packageName := strings.TrimPrefix(pkg.PkgPath, modulePrefix)
		scope := pkg.Types.Scope()
		for _, name := range scope.Names() {
			if object := scope.Lookup(name); object.Exported() {
				collector.addObject(packageName+"."+name, object)
			}
		}
	}
	baseline.Check(t, "go", collector.facts)
}

// loadOfferedPackages returns the offered packages, with their types.
func loadOfferedPackages(t *testing.T) []*packages.Package {
	var importPaths []string
	for _, name := range offeredPackages {
		importPaths = append(importPaths, modulePrefix+name)
	}

	// The packages are compiled as the binary is, so that the work of other tests is reused.
	loadConfig := &packages.Config{
		Mode:       packages.NeedName | packages.NeedTypes,
		Dir:        parts.Root(),
		Env:        append(os.Environ(), "CGO_ENABLED=0"),
		BuildFlags: []string{"-trimpath"},
	}
	loaded, err := packages.Load(loadConfig, importPaths...)
	require.NoError(t, err)
	errorCount := packages.PrintErrors(loaded)
	require.Zero(t, errorCount, "the packages do not compile")
	return loaded
}

// A factCollector gathers the facts about exported declarations that another program can depend on.
type factCollector struct {
	t     *testing.T
	facts []string
}

func (c *factCollector) addf(format string, args ...any) {
	c.facts = append(c.facts, fmt.Sprintf(format, args...))
}

// addObject adds the facts about a constant, a type, a variable or a function.
func (c *factCollector) addObject(name string, object types.Object) {
	switch object := object.(type) {
	case *types.Const:
		c.addf("%s const %s = %s", name, c.formatType(object.Type()), object.Val().ExactString())
	case *types.TypeName:
		c.addType(name, object.Type())
	default:
		c.addf("%s %s", name, c.formatType(object.Type()))
	}
}

// addType adds the facts about a type, its fields and its methods.
func (c *factCollector) addType(name string, typ types.Type) {
	// Only this struct is promised to stay comparable. The others may gain any field.
	if name == "core/launch.Platform" && types.Comparable(typ) {
		c.addf("%s is comparable", name)
	}

	switch underlying := typ.Underlying().(type) {
	case *types.Interface:
		c.addInterface(name, underlying)
		return
	case *types.Struct:
		c.addStruct(name, underlying)
	default:
		c.addf("%s %s", name, c.formatType(underlying))
	}
	c.addMethods(name, "method", typ)
	c.addMethods(name, "method*", types.NewPointer(typ))
}

// addStruct adds a fact for a struct, and one for each of its exported fields.
func (c *factCollector) addStruct(name string, structType *types.Struct) {
	c.addf("%s struct", name)
	for field := range structType.Fields() {
		if field.Exported() {
			c.addf("%s.%s field %s", name, field.Name(), c.formatType(field.Type()))
		}
	}
}

// addInterface adds one fact with all the methods of an interface, because a new method would break
// the programs that implement it.
func (c *factCollector) addInterface(name string, interfaceType *types.Interface) {
	if name == "worker/provisioner.Backend" {
		c.addf("%s interface, for Croft alone to implement and to call", name)
		return
	}
	var methods []string
	for method := range interfaceType.Methods() {
		methods = append(methods, method.Name()+" "+c.formatType(method.Type()))
	}
	c.addf("%s interface {%s}", name, strings.Join(methods, "; "))
}

// addMethods adds a fact for each exported method of a receiver. The label tells the methods of a
// value from those of a pointer.
func (c *factCollector) addMethods(name, label string, receiver types.Type) {
	for selection := range types.NewMethodSet(receiver).Methods() {
		method := selection.Obj()
		if method.Exported() && method.Pkg().Path() != modulePrefix+generatedPackage {
			c.addf("%s.%s %s %s", name, method.Name(), label, c.formatType(method.Type()))
		}
	}
}

// formatType returns a type as a fact has it. It fails the test if the type leads to a package of
// Croft's that is not on offer.
func (c *factCollector) formatType(typ types.Type) string {
	// The names of a function's parameters and results may change, so they are left out.
	if signature, ok := typ.(*types.Signature); ok {
		params := withoutNames(signature.Params())
		results := withoutNames(signature.Results())
		typ = types.NewSignatureType(nil, nil, nil, params, results, signature.Variadic())
	}
	return types.TypeString(typ, func(pkg *types.Package) string {
		name, inCroft := strings.CutPrefix(pkg.Path(), modulePrefix)
		if inCroft && name != generatedPackage {
			assert.Containsf(c.t, offeredPackages, name, "%v is on offer, and its package is not", typ)
		}
		return name
	})
}

// withoutNames returns a list of parameters or results that has only their types.
func withoutNames(tuple *types.Tuple) *types.Tuple {
	var unnamed []*types.Var
	for variable := range tuple.Variables() {
		unnamed = append(unnamed, types.NewParam(token.NoPos, nil, "", variable.Type()))
	}
	return types.NewTuple(unnamed...)
}
