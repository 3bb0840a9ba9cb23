package stack

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/croftworks/croft/core/job"
)

// Resource is one instance of a managed resource in a state.
type Resource struct {
	job.Resource
	Type string

	// Tainted is set if the engine will replace the resource at the next apply.
	Tainted bool

	// attributes is the JSON object with all of the resource's attributes.
	attributes json.RawMessage
}

// Finder returns a function that reports whether the state has a resource. The function finds a
// resource at its own address, and also one that has been moved to another address.
//
// Finder indexes the state once, so that asking about many resources is cheap.
func (s State) Finder() func(job.Resource) bool {
	byAddress := map[string][]Resource{}
	byID := map[string][]Resource{}
	for _, resource := range s.Resources {
		byAddress[resource.Address] = append(byAddress[resource.Address], resource)
		if resource.ID != "" {
			byID[resource.ID] = append(byID[resource.ID], resource)
		}
	}

	return func(wanted job.Resource) bool {
		hasWantedID := func(r Resource) bool { return r.mayHaveID(wanted.ID) }
		if slices.ContainsFunc(byAddress[wanted.Address], hasWantedID) {
			return true
		}

		// Resources of different types can share an id, so a moved resource must have the same
		// type.
		hasWantedType := func(r Resource) bool { return addressHasType(wanted.Address, r.Type) }
		return slices.ContainsFunc(byID[wanted.ID], hasWantedType)
	}
}

// mayHaveID reports whether the resource can be the one for which an engine reported an id. An
// empty id fits any resource. What an engine reports as the id may be another attribute, such as
// the name.
func (r Resource) mayHaveID(id string) bool {
	if id == "" || id == r.ID {
		return true
	}
	quoted, _ := json.Marshal(id) // A string always encodes.
	return bytes.Contains(r.attributes, quoted)
}

// addressHasType reports whether a type is one of the parts of an address that come before a dot.
func addressHasType(address, resourceType string) bool {
	return strings.Contains("."+address, "."+resourceType+".")
}

// Missing returns the resources of this state that another state lacks.
func (s State) Missing(other State) []Resource {
	otherHas := other.Finder()
	var missing []Resource
	for _, resource := range s.Resources {
		if !otherHas(resource.Resource) {
			missing = append(missing, resource)
		}
	}
	return missing
}

// Unrecorded is a resource that a job created, and that the stack's state lacks. That happens if an
// engine is killed before it saves its state.
type Unrecorded struct {
	job.Resource

	// Job is the job that created the resource.
	Job job.ID
}

// ImportBlock returns the HCL with which the next apply would take the resource into the state.
func (u Unrecorded) ImportBlock() string {
	return fmt.Sprintf("import {\n  to = %s\n  id = %s\n}\n", u.Address, quoteHCL(u.ID))
}

// interpolationEscaper escapes the two sequences that are special in a string of HCL, and not of
// JSON.
var interpolationEscaper = strings.NewReplacer("${", "$${", "%{", "%%{")

// quoteHCL returns s as a literal string of HCL.
func quoteHCL(s string) string {
	return interpolationEscaper.Replace(encodeJSON(s))
}
