package stack

import (
	"strings"

	"github.com/croftworks/croft/core/template"
)

// Terraform and OpenTofu each convert the other's state and lock file without being asked. The
// rules in this file keep a stack on one engine, until a user names the other or brings its state.

// EngineFor returns the engine that the stack's jobs need with a template. That is the engine which
// the template names, or else the one which wrote the stack's state, or else the one which wrote
// the template's lock file. If none of those is known, the result leaves the choice open.
func (s Stack) EngineFor(t template.Template) template.Engine {
	switch {
	case t.Engine.Name != "":
		return t.Engine
	case s.Engine != "":
		return template.Engine{Name: s.Engine}
	default:
		return template.Engine{Name: t.LockEngine}
	}
}

// EngineAfterPush returns the stack's Engine after a user has replaced its current state with the
// next one, by a push or a rollback. No job has just written that state, so its engine must be
// inferred.
//
// The argument lockEngine is the engine that wrote the template's lock file, or "" if that is
// unknown.
func (s Stack) EngineAfterPush(current, next State, lockEngine template.EngineName) template.EngineName {
	if next.Engine == "" {
		return s.Engine
	}

	// The stack knows for certain which engine wrote the current state. That beats an inference.
	if s.Engine != "" && seemFromSameEngine(current, next) {
		return s.Engine
	}

	// A module may have OpenTofu take its providers from Terraform's registry. So a lock file that
	// OpenTofu wrote beats the registries in the state, though not the version in it.
	if lockEngine == template.Tofu && !next.hasTerraformOnlyVersion {
		return template.Tofu
	}
	return next.Engine
}

// seemFromSameEngine reports whether the next state has the lineage of the current one, and nothing
// in the two files points to different engines.
func seemFromSameEngine(current, next State) bool {
	versionsAgree := current.hasTerraformOnlyVersion == next.hasTerraformOnlyVersion
	enginesAgree := current.Engine == "" || current.Engine == next.Engine
	return current.Lineage == next.Lineage && versionsAgree && enginesAgree
}

// engine returns the engine that wrote the file, or "" if either may have. The format does not say,
// but each engine has its own registry of providers, and some versions are only Terraform's.
func (f stateFile) engine() template.EngineName {
	switch {
	case f.usesRegistry(template.TofuRegistry):
		return template.Tofu
	case f.usesRegistry(template.TerraformRegistry), f.hasTerraformOnlyVersion():
		return template.Terraform
	default:
		return ""
	}
}

func (f stateFile) usesRegistry(registry string) bool {
	for _, block := range f.Resources {
		if strings.Contains(block.Provider, registry) {
			return true
		}
	}
	return false
}

// hasTerraformOnlyVersion reports whether the file was written by a version that OpenTofu is not
// known to have: one from before its first release, or one after the newest that Croft is tested
// with.
func (f stateFile) hasTerraformOnlyVersion() bool {
	asTofu := template.Engine{Name: template.Tofu, Version: f.EngineVersion}

	// An old version tells nothing about a state without resources, since EmptyState writes one
	// too.
	isTooOldForTofu := len(f.Resources) > 0 && asTofu.Validate() != nil
	return isTooOldForTofu || asTofu.Untested()
}
