package template

import (
	"bytes"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/hashicorp/go-version"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

// The registries from which each engine takes providers, unless a module names another.
const (
	TofuRegistry      = "registry.opentofu.org/"
	TerraformRegistry = "registry.terraform.io/"
)

// lockEngine returns the engine that wrote a module's lock file, or "" if that cannot be told.
func lockEngine(files fs.FS, dir string) EngineName {
	lock, _ := fs.ReadFile(files, path.Join(dir, ".terraform.lock.hcl")) // A module need not have one.
	has := func(s string) bool { return bytes.Contains(lock, []byte(s)) }
	switch {
	case has(`"tofu init"`), has(TofuRegistry):
		return Tofu
	case has(`"terraform init"`), has(TerraformRegistry):
		return Terraform
	}
	return ""
}

// Constraint is what required_version says, such as ">= 1.6, < 2". The empty one allows any version.
type Constraint string

// Validate refuses a constraint that the engines could not read either.
func (c Constraint) Validate() error {
	if _, err := version.NewConstraint(string(c)); err != nil {
		return errors.Errorf("%q is not a constraint on a version, such as >= 1.6", c)
	}
	return nil
}

// Allows reports whether an engine, which must have a version, meets the constraint.
func (c Constraint) Allows(e Engine) bool {
	if c == "" {
		return true
	}
	constraints, err := version.NewConstraint(string(c))
	if err != nil {
		return false
	}
	v, err := version.NewSemver(e.Version)
	return err == nil && constraints.Check(v.Core())
}

// Choose returns the engine that a job is to ask of an executor, which has some engines and may
// download others. It returns wanted as it is if whatever the executor would pick is allowed.
func (c Constraint) Choose(wanted Engine, installed []Engine, downloads bool) (chosen Engine, ok bool) {
	var candidates []Engine
	for _, engine := range installed {
		if engine.Meets(wanted) {
			candidates = append(candidates, engine)
		}
	}
	if downloads {
		candidates = append(candidates, defaultDownloads(wanted)...)
	}
	forbidden := func(e Engine) bool { return !c.Allows(e) }
	if !slices.ContainsFunc(candidates, forbidden) {
		return wanted, len(candidates) > 0
	}
	if downloads && wanted.Version == "" {
		candidates = append(candidates, c.otherDownloads(wanted.Name)...)
	}
	if i := slices.IndexFunc(candidates, c.Allows); i >= 0 {
		return candidates[i], true
	}
	return Engine{}, false
}

// defaultDownloads returns what an executor would download if no constraint had a say.
func defaultDownloads(wanted Engine) []Engine {
	if wanted.Version != "" {
		return []Engine{wanted}
	}
	var engines []Engine
	for _, name := range EngineNames() {
		if wanted.Name == "" || wanted.Name == name {
			engines = append(engines, Engine{Name: name, Version: name.Tested()})
		}
	}
	return engines
}

var versionPattern = text.Pattern(`\d+(\.\d+){0,2}`)

// otherDownloads returns the releases that can be taken to exist without a list of them, newest
// first: those that the constraint names, and the first of each series up to the tested one.
func (c Constraint) otherDownloads(name EngineName) []Engine {
	if name == "" {
		name = Terraform // The numbers in a module that does not need OpenTofu are Terraform's.
	}
	numbers := versionPattern().FindAllString(string(c), -1)
	tested := version.Must(version.NewSemver(name.Tested())).Segments()
	for minor := range tested[1] + 1 {
		numbers = append(numbers, fmt.Sprintf("%d.%d.0", tested[0], minor))
	}
	var versions []*version.Version
	for _, number := range numbers {
		if v, err := version.NewSemver(number); err == nil {
			versions = append(versions, v)
		}
	}
	slices.SortFunc(versions, func(a, b *version.Version) int { return b.Compare(a) })
	var engines []Engine
	for _, v := range versions {
		if engine := (Engine{Name: name, Version: v.String()}); engine.Validate() == nil {
			engines = append(engines, engine)
		}
	}
	return engines
}
