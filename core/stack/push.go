package stack

import (
	"bytes"
	"reflect"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
)

// CheckSuccessor refuses to replace this state with one that would forget what this state knows. It
// follows the rules of the engines' own "state push". In the error, "it" is the next state.
func (s State) CheckSuccessor(next State) error {
	if next.Lineage != s.Lineage {
		if len(s.Resources) == 0 {
			return nil // There is nothing to forget.
		}
		return errors.Errorf("it is of another lineage than the current state, which has %s",
			text.Count(len(s.Resources), "resource"))
	}

	if next.Serial < s.Serial {
		return errors.Errorf("it has serial %d, and is older than the current state, which has serial %d",
			next.Serial, s.Serial)
	}
	if next.Serial == s.Serial && !s.hasSameContent(next) {
		return errors.Errorf("it differs from the current state, and its serial, %d, is no higher", next.Serial)
	}
	return nil
}

// Origin is what a state file tells of where it comes from. It is stored as JSON.
type Origin struct {
	Lineage       string              `json:"lineage,omitempty"`
	Engine        template.EngineName `json:"engine,omitempty"`
	TerraformOnly bool                `json:"terraform_only,omitempty"`
}

// Origin returns the state's origin.
func (s State) Origin() Origin {
	return Origin{Lineage: s.Lineage, Engine: s.Engine, TerraformOnly: s.hasTerraformOnlyVersion}
}

// Outline returns the version's state without its file, its resources and its outputs. That is all which a
// state needs of one that SurelyPrecedes it.
func (v Version) Outline() State {
	return State{Serial: v.Serial, Lineage: v.Origin.Lineage, Engine: v.Origin.Engine, hasTerraformOnlyVersion: v.Origin.TerraformOnly}
}

// SurelyPrecedes reports whether CheckSuccessor will take a state of some lineage and serial, whatever it holds.
func (v Version) SurelyPrecedes(lineage string, serial int64) bool {
	return v.Number == 0 || (lineage == v.Origin.Lineage && serial > v.Serial)
}

// hasSameContent reports whether two state files are equal, but for spacing and the order of keys.
func (s State) hasSameContent(other State) bool {
	if bytes.Equal(s.File, other.File) {
		return true
	}

	// ParseState has accepted both files, so both decode.
	content, _ := decodeJSON(s.File)
	otherContent, _ := decodeJSON(other.File)
	return reflect.DeepEqual(content, otherContent)
}
