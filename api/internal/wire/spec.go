package wire

import (
	"strings"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/machine"
)

// A SpecMessage is any message that says what is asked of a machine.
type SpecMessage interface {
	GetConstraints() string
	GetBase() string
	GetSettings() map[string]string
}

// DecodeSpec converts and checks what a user asks of a machine.
func DecodeSpec(message SpecMessage) (machine.Spec, error) {
	parsed, err := constraints.Parse(message.GetConstraints())
	if err != nil {
		return machine.Spec{}, err
	}
	spec := machine.Spec{Constraints: parsed, Base: message.GetBase(), Settings: message.GetSettings()}
	if err := spec.Validate(); err != nil {
		return machine.Spec{}, err
	}
	return spec, nil
}

// decodeKnownConstraints converts constraints that a controller has sent. It drops any that only a
// later release knows.
func decodeKnownConstraints(encoded string) constraints.Value {
	var known []string
	for pair := range strings.FieldsSeq(encoded) {
		if _, err := constraints.Parse(pair); err == nil {
			known = append(known, pair)
		}
	}
	parsed, _ := constraints.Parse(strings.Join(known, " ")) // Each pair has just been parsed.
	return parsed
}
