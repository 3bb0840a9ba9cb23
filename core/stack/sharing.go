package stack

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/template"
)

// Readers names the stacks whose jobs may read a stack's sensitive outputs with terraform_remote_state. The
// names are in order, with commas between them.
type Readers string

// Set implements option.Value.
func (r *Readers) Set(typed string) error {
	names := strings.Fields(strings.ReplaceAll(typed, ",", " "))
	for _, name := range names {
		if err := inventory.ValidateName("stack", name); err != nil {
			return err
		}
	}
	slices.Sort(names)
	*r = Readers(strings.Join(slices.Compact(names), ","))
	return nil
}

func (r Readers) String() string { return string(r) }

// Names returns the name of each reader.
func (r Readers) Names() []string {
	return strings.FieldsFunc(string(r), func(c rune) bool { return c == ',' })
}

// SecretsOf returns the strings that must be masked of some outputs.
func SecretsOf(outputs map[string]Output) []string {
	var secrets []string
	for _, output := range outputs {
		if output.Sensitive {
			secrets = append(secrets, template.SecretsIn(output.Value)...)
		}
	}
	return secrets
}

// WithoutSensitive returns those of some outputs that anybody may read.
func WithoutSensitive(outputs map[string]Output) map[string]Output {
	plain := map[string]Output{}
	maps.Copy(plain, outputs)
	maps.DeleteFunc(plain, func(_ string, output Output) bool { return output.Sensitive })
	return plain
}

// outputsOnlyLineage marks a state file that stands in for the real one, so that it is never taken back.
const outputsOnlyLineage = "croft-outputs-only"

// OutputsOnlyState returns a state file that has some outputs, and no resources.
func OutputsOnlyState(outputs map[string]Output) ([]byte, error) {
	file, err := json.Marshal(stateFile{
		Format:        stateFormat,
		EngineVersion: oldestEngineVersion,
		Lineage:       outputsOnlyLineage,
		Outputs:       outputs,
		Resources:     []resourceBlock{},
	})
	return file, errors.Trace(err)
}
