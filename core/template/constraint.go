package template

import (
	"fmt"
	"slices"

	"github.com/hashicorp/go-version"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/text"
)

// Constraint is what a module's required_version says, such as ">= 1.6, < 2". The empty constraint
// allows any version.
type Constraint string

// Validate refuses a constraint that the engines could not read either.
func (c Constraint) Validate() error {
	if _, err := version.NewConstraint(string(c)); err != nil {
		return errors.Errorf("%q is not a constraint on a version, such as >= 1.6", c)
	}
	return nil
}

// Allows reports whether an engine, which must have a version, meets the constraint. A prerelease
// such as 1.9.0-rc1 counts as its release.
func (c Constraint) Allows(e Engine) bool {
	if c == "" {
		return true
	}
	constraints, err := version.NewConstraint(string(c))
	if err != nil {
		return false
	}
	engineVersion, err := version.NewSemver(e.Version)
	if err != nil {
		return false
	}
	return constraints.Check(engineVersion.Core())
}

// Choose returns the engine that a job must ask of an executor so that the constraint is met. The
// result is false if the executor has no such engine.
//
// The job wants an engine, but may leave its name or its version open. The executor has some
// engines installed, and downloads others if canDownload is set. If every engine that the executor
// might pick by itself is allowed, Choose leaves the choice to the executor, and returns wanted as
// it is.
func (c Constraint) Choose(wanted Engine, installed []Engine, canDownload bool) (Engine, bool) {
	candidates := executorsOwnPicks(wanted, installed, canDownload)
	if c.allowsAll(candidates) {
		return wanted, len(candidates) > 0
	}

	if canDownload && wanted.Version == "" {
		candidates = append(candidates, c.likelyReleases(wanted.Name)...)
	}
	for _, candidate := range candidates {
		if c.Allows(candidate) {
			return candidate, true
		}
	}
	return Engine{}, false
}

func (c Constraint) allowsAll(engines []Engine) bool {
	for _, engine := range engines {
		if !c.Allows(engine) {
			return false
		}
	}
	return true
}

// executorsOwnPicks returns the engines that an executor might run for a wish if no constraint had
// a say. The installed ones come first, since they cost no download.
func executorsOwnPicks(wanted Engine, installed []Engine, canDownload bool) []Engine {
	var picks []Engine
	for _, engine := range installed {
		if engine.Meets(wanted) {
			picks = append(picks, engine)
		}
	}
	if !canDownload {
		return picks
	}
	if wanted.Version != "" {
		return append(picks, wanted)
	}
	for _, name := range EngineNames() {
		tested := Engine{Name: name, Version: name.Tested()}
		if tested.Meets(wanted) {
			picks = append(picks, tested)
		}
	}
	return picks
}

var versionNumber = text.Pattern(`\d+(\.\d+){0,2}`)

// likelyReleases returns releases of an engine that Croft can run, newest first. With no list of
// releases at hand, it takes two kinds to exist: each version that the constraint names, and the
// first release of each minor version up to the tested one.
func (c Constraint) likelyReleases(name EngineName) []Engine {
	if name == "" {
		name = Terraform // The numbers in a module that does not need OpenTofu are Terraform's.
	}

	numbers := versionNumber().FindAllString(string(c), -1)
	tested := version.Must(version.NewSemver(name.Tested())).Segments()
	testedMajor, testedMinor := tested[0], tested[1]
	for minor := 0; minor <= testedMinor; minor++ {
		numbers = append(numbers, fmt.Sprintf("%d.%d.0", testedMajor, minor))
	}

	var releases []Engine
	for _, number := range newestFirst(numbers) {
		release := Engine{Name: name, Version: number.String()}
		if release.Validate() == nil {
			releases = append(releases, release)
		}
	}
	return releases
}

// newestFirst parses and sorts version numbers, and drops any that is not a version.
func newestFirst(numbers []string) []*version.Version {
	var versions []*version.Version
	for _, number := range numbers {
		if parsed, err := version.NewSemver(number); err == nil {
			versions = append(versions, parsed)
		}
	}
	slices.SortFunc(versions, func(a, b *version.Version) int { return b.Compare(a) })
	return versions
}
