package template

import (
	"slices"

	"github.com/hashicorp/go-version"
	"github.com/juju/errors"
)

// EngineName is the name of an engine's program.
type EngineName string

// The engines.
const (
	Tofu      EngineName = "tofu"
	Terraform EngineName = "terraform"
)

// AnyEngine is not an engine. A new version of a template inherits the engine of the version
// before, unless its push names AnyEngine, which leaves the choice open again.
const AnyEngine EngineName = "any"

// The registries from which each engine takes providers, unless a module names another.
const (
	TofuRegistry      = "registry.opentofu.org/"
	TerraformRegistry = "registry.terraform.io/"
)

// supportedVersions has, for each engine, the oldest version that Croft runs, and the newest that
// Croft is tested with. A version newer than the tested one runs with a warning.
var supportedVersions = map[EngineName]struct{ oldest, tested string }{
	Tofu:      {oldest: "1.6.0", tested: "1.11.5"},
	Terraform: {oldest: "1.5.0", tested: "1.15.5"},
}

// EngineNames lists the engines, the preferred one first.
func EngineNames() []EngineName {
	return []EngineName{Tofu, Terraform}
}

// Tested returns the newest version of the engine that Croft is tested with.
func (n EngineName) Tested() string {
	return supportedVersions[n].tested
}

// Engine is an engine at a version. It can also be a wish for one, in which an empty field stands
// for any engine or any version.
type Engine struct {
	Name    EngineName `json:"name"`
	Version string     `json:"version"`
}

// Validate refuses an engine that Croft cannot run.
func (e Engine) Validate() error {
	if e.Name != "" && !slices.Contains(EngineNames(), e.Name) {
		return errors.Errorf("%q is not an engine; choose from tofu, terraform", e.Name)
	}
	if e.Version == "" {
		return nil
	}
	if e.Name == "" {
		return errors.New("--engine-version needs --engine, tofu or terraform")
	}

	// The library also reads "1.9" and "v1.9.0", but writes each of them as "1.9.0".
	parsed, err := version.NewSemver(e.Version)
	if err != nil || parsed.String() != e.Version {
		return errors.Errorf("%q is not an exact version, such as %s", e.Version, e.Name.Tested())
	}
	oldest := supportedVersions[e.Name].oldest
	if !e.AtLeast(oldest) {
		return errors.Errorf("%s is too old; the oldest that Croft runs is %s", e, oldest)
	}
	return nil
}

// Untested reports whether the engine is newer than any version that Croft is tested with.
func (e Engine) Untested() bool {
	tested := e.Name.Tested()
	return e.AtLeast(tested) && e.Version != tested
}

// AtLeast reports whether the engine has a given version or a later one. It is false for an engine
// without a version. The argument must be a valid version.
func (e Engine) AtLeast(oldest string) bool {
	own, err := version.NewSemver(e.Version)
	if err != nil {
		return false
	}
	return own.GreaterThanOrEqual(version.Must(version.NewSemver(oldest)))
}

// Meets reports whether the engine fulfils a wish, whose name and version may each be empty.
func (e Engine) Meets(wanted Engine) bool {
	nameFits := wanted.Name == "" || wanted.Name == e.Name
	versionFits := wanted.Version == "" || wanted.Version == e.Version
	return nameFits && versionFits
}

// String names the engine in a message.
func (e Engine) String() string {
	switch {
	case e.Name == "":
		return "tofu or terraform"
	case e.Version == "":
		return string(e.Name)
	default:
		return string(e.Name) + " " + e.Version
	}
}
