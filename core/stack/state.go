package stack

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
)

// MaxState is the most bytes that a state file may have.
const MaxState = job.MaxState

const stateFormat = 4

// State is an engine's state file, and what Croft reads in it.
type State struct {
	File      []byte
	Serial    int64
	Lineage   string
	Resources []Resource
	Outputs   map[string]Output

	// Engine is the one that wrote it, if that can be told.
	Engine template.EngineName

	// byTerraformVersion is set if it was written by a version that only Terraform has.
	byTerraformVersion bool
}

// Resource is one instance of a managed resource.
type Resource struct {
	job.Resource
	Type    string
	Tainted bool

	attributes json.RawMessage
}

// Output is an output of the root module.
type Output struct {
	Value     json.RawMessage `json:"value"`
	Sensitive bool            `json:"sensitive"`
}

// EmptyState returns the state file of a stack that has never been applied.
// Without a lineage to go on from, OpenTofu saves nothing until it ends.
func EmptyState(lineage string) []byte {
	return fmt.Appendf(nil, `{"version":%d,"terraform_version":"1.0.0","serial":0,"lineage":%q,"outputs":{},"resources":[]}`+"\n", stateFormat, lineage)
}

type stateFile struct {
	Version   int               `json:"version"`
	WrittenBy string            `json:"terraform_version"`
	Serial    int64             `json:"serial"`
	Lineage   string            `json:"lineage"`
	Outputs   map[string]Output `json:"outputs"`
	Resources []struct {
		Module, Mode, Type, Name string
		Provider                 string
		Instances                []struct {
			Key        json.RawMessage `json:"index_key"`
			Status     string
			Attributes json.RawMessage
		}
	} `json:"resources"`
}

// ParseState reads a state file, and refuses one that is not whole.
func ParseState(data []byte) (State, error) {
	if len(data) > MaxState {
		return State{}, errors.Errorf("the state is larger than %d MiB", MaxState>>20)
	}
	var file stateFile
	if err := json.Unmarshal(data, &file); err != nil {
		return State{}, errors.Annotate(err, "this is not a whole state file")
	}
	if file.Version != stateFormat || file.Lineage == "" || file.Serial < 0 {
		return State{}, errors.Errorf("this is not a plain state file of version %d, with a lineage and a serial", stateFormat)
	}
	s := State{
		File: data, Serial: file.Serial, Lineage: file.Lineage, Outputs: file.Outputs,
		Engine: file.engine(), byTerraformVersion: file.hasTerraformVersion(),
	}
	for _, r := range file.Resources {
		if r.Mode != "managed" {
			continue
		}
		for _, in := range r.Instances {
			var named struct{ ID string }
			_ = json.Unmarshal(in.Attributes, &named) // not every resource has an id
			address := strings.TrimPrefix(r.Module+"."+r.Type+"."+r.Name, ".") + index(in.Key)
			s.Resources = append(s.Resources, Resource{
				Resource: job.Resource{Address: address, ID: named.ID}, Type: r.Type, Tainted: in.Status == "tainted", attributes: in.Attributes,
			})
		}
	}
	return s, nil
}

func index(key json.RawMessage) string {
	var name string
	switch {
	case key == nil:
		return ""
	case json.Unmarshal(key, &name) == nil:
		return "[" + quote(name) + "]"
	}
	return "[" + string(key) + "]"
}

// WithSerial returns the state with another serial.
func (s State) WithSerial(serial int64) (State, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(s.File, &fields); err != nil {
		return State{}, errors.Trace(err)
	}
	fields["serial"] = strconv.AppendInt(nil, serial, 10)
	file, err := json.MarshalIndent(fields, "", "  ")
	s.File, s.Serial = fmt.Appendln(file), serial
	return s, errors.Trace(err)
}

// Finder returns a function that reports whether the state has a resource, at its
// own address or, by type and id, at another.
func (s State) Finder() func(job.Resource) bool {
	byAddress, byID := map[string][]Resource{}, map[string][]Resource{}
	for _, r := range s.Resources {
		byAddress[r.Address], byID[r.ID] = append(byAddress[r.Address], r), append(byID[r.ID], r)
	}
	return func(wanted job.Resource) bool {
		// What an engine gives as the id may be another attribute, such as the name.
		quoted, _ := json.Marshal(wanted.ID)
		here := func(r Resource) bool {
			return wanted.ID == "" || r.ID == wanted.ID || bytes.Contains(r.attributes, quoted)
		}
		moved := func(r Resource) bool { return r.ID != "" && strings.Contains("."+wanted.Address, "."+r.Type+".") }
		return slices.ContainsFunc(byAddress[wanted.Address], here) || slices.ContainsFunc(byID[wanted.ID], moved)
	}
}

// Machines returns the instance of each declared machine that the state's output
// has. Where an entry is of no use, faults says why.
func (s State) Machines() (found map[string]instance.Instance, faults map[string]error) {
	found, faults = map[string]instance.Instance{}, map[string]error{}
	var entries map[string]json.RawMessage
	_ = json.Unmarshal(s.Outputs[template.MachinesOutput].Value, &entries) // then every machine is absent
	taken := map[instance.ID]string{}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		var entry struct {
			ID      json.RawMessage
			Address string
		}
		err := json.Unmarshal(entries[key], &entry)
		in := instance.Instance{ID: InstanceID(entry.ID)}
		if entry.Address != "" {
			in.Addresses = []string{entry.Address}
		}
		switch {
		case string(entries[key]) == "null":
		case err != nil:
			faults[key] = errors.New("it is not an object with an id and an address")
		case in.ID.Validate() != nil:
			faults[key] = in.ID.Validate()
		case taken[in.ID] != "":
			faults[key] = errors.Errorf("it has the same id as %s", taken[in.ID])
		default:
			found[key], taken[in.ID] = in, key
		}
	}
	return found, faults
}

// InstanceID reads the id of a declared machine, which is a string or a number.
func InstanceID(value json.RawMessage) instance.ID {
	var name string
	var number json.Number
	if json.Unmarshal(value, &name) != nil && json.Unmarshal(value, &number) == nil {
		name = number.String()
	}
	return instance.ID(name)
}

// Masked returns the output with the secrets hidden in its strings, and in the place
// of any number that is one. If that changes it, it counts as sensitive.
func (o Output) Masked(masker text.Masker) Output {
	value := jsonScalar().ReplaceAllFunc(o.Value, func(scalar []byte) []byte {
		plain := string(scalar)
		isString := json.Unmarshal(scalar, &plain) == nil
		if masked := masker.Mask(plain); masked != plain && (isString || strings.Trim(masked, "*") == "") {
			o.Sensitive = true
			scalar, _ = json.Marshal(masked)
		}
		return scalar
	})
	return Output{Value: value, Sensitive: o.Sensitive}
}

var jsonScalar = text.Pattern(`"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*`)
