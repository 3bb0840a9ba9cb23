package stack

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
)

// CheckSuccessor refuses a state that would forget what is in this one, by the rules of the
// engines' own "state push".
func (s State) CheckSuccessor(next State) error {
	switch {
	case next.Lineage != s.Lineage && len(s.Resources) > 0:
		return errors.Errorf("it is of another lineage than the current state, which has %s", text.Count(len(s.Resources), "resource"))
	case next.Lineage != s.Lineage:
		return nil
	case next.Serial < s.Serial:
		return errors.Errorf("it has serial %d, and is older than the current state, which has serial %d", next.Serial, s.Serial)
	case next.Serial == s.Serial && !sameJSON(s.File, next.File):
		return errors.Errorf("it differs from the current state, and its serial, %d, is no higher", next.Serial)
	}
	return nil
}

func sameJSON(a, b []byte) bool {
	decode := func(data []byte) (value any) {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		_ = decoder.Decode(&value) // Both have been parsed as states.
		return value
	}
	return bytes.Equal(a, b) || reflect.DeepEqual(decode(a), decode(b))
}

// Missing returns the resources of this state that another one lacks.
func (s State) Missing(other State) []Resource {
	has := other.Finder()
	var missing []Resource
	for _, resource := range s.Resources {
		if !has(resource.Resource) {
			missing = append(missing, resource)
		}
	}
	return missing
}

// engine returns the engine that wrote a state file, or "" if either may have. The format does not
// say, but each engine has its own registry, and some versions are only Terraform's.
func (f stateFile) engine() template.EngineName {
	var fromTerraformRegistry bool
	for _, resource := range f.Resources {
		if strings.Contains(resource.Provider, template.TofuRegistry) {
			return template.Tofu
		}
		fromTerraformRegistry = fromTerraformRegistry || strings.Contains(resource.Provider, template.TerraformRegistry)
	}
	if fromTerraformRegistry || f.hasTerraformVersion() {
		return template.Terraform
	}
	return ""
}

// hasTerraformVersion reports whether a state file was written by a version that OpenTofu is not known to have.
func (f stateFile) hasTerraformVersion() bool {
	asTofu := template.Engine{Name: template.Tofu, Version: f.WrittenBy}
	olderThanTofu := len(f.Resources) > 0 && f.WrittenBy != "" && asTofu.Validate() != nil
	return olderThanTofu || asTofu.Untested()
}

// EngineAfterPush returns the stack's engine once a state that none of its jobs has just written takes the
// place of the current one. LockEngine is the engine that wrote the lock file of its template, if that is known.
func (s Stack) EngineAfterPush(current, next State, lockEngine template.EngineName) template.EngineName {
	// The stack knows which engine wrote the current state. That beats what can be inferred from a file
	// of the same lineage, unless the two files point to different engines.
	pointElsewhere := current.byTerraformVersion != next.byTerraformVersion || (current.Engine != "" && current.Engine != next.Engine)
	sameWriter := next.Lineage == current.Lineage && !pointElsewhere
	switch {
	case next.Engine == "", s.Engine != "" && sameWriter:
		return s.Engine
	case lockEngine == template.Tofu && !next.byTerraformVersion:
		return template.Tofu // A module may have OpenTofu take its providers from Terraform's registry.
	}
	return next.Engine
}
