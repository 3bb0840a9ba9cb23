package stack

import (
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
)

// MaxState is the most bytes that a state file may have.
const MaxState = job.MaxState

// stateFormat is the version of the state file's format that both engines write.
const stateFormat = 4

// oldestEngineVersion is in the state files that Croft makes up, so that every engine reads them.
const oldestEngineVersion = "1.0.0"

// State is an engine's state file, with what Croft reads in it.
type State struct {
	File []byte

	// Lineage is a random name that a state gets when it is first made, and that its later versions
	// keep. Serial rises with each of those versions.
	Lineage string
	Serial  int64

	// Resources are the managed resources. Data sources are left out.
	Resources []Resource
	Outputs   map[string]Output

	// Engine is the engine that wrote the file, or "" if the file does not tell.
	Engine template.EngineName

	// hasTerraformOnlyVersion is set if the file was written by a version that only Terraform has.
	// That is surer evidence of the engine than the registries of its providers are.
	hasTerraformOnlyVersion bool
}

// stateFile is the part of a state file's JSON that Croft reads.
type stateFile struct {
	Format int `json:"version"`

	// EngineVersion is the version of the engine that wrote the file. OpenTofu uses this key too.
	EngineVersion string `json:"terraform_version"`

	Serial    int64             `json:"serial"`
	Lineage   string            `json:"lineage"`
	Outputs   map[string]Output `json:"outputs"`
	Resources []resourceBlock   `json:"resources"`
}

// A resourceBlock is a resource or a data source in a state file. With count or for_each, one block
// has many instances.
type resourceBlock struct {
	// Module is the address of the block's module, or "" for the root module.
	Module string `json:"module"`

	// Mode is "managed" for a resource, and "data" for a data source.
	Mode string `json:"mode"`

	Type      string             `json:"type"`
	Name      string             `json:"name"`
	Provider  string             `json:"provider"`
	Instances []resourceInstance `json:"instances"`
}

// A resourceInstance is one instance of a resourceBlock.
type resourceInstance struct {
	// IndexKey is a number for count, a string for for_each, and nil for neither.
	IndexKey json.RawMessage `json:"index_key"`

	Status     string       `json:"status"`
	Attributes borrowedJSON `json:"attributes"`
}

// borrowedJSON is a json.RawMessage that is a part of the file, and no copy. So parsing does not double a large state.
type borrowedJSON []byte

// UnmarshalJSON may keep its argument, since a state is decoded from a whole file that never changes.
func (b *borrowedJSON) UnmarshalJSON(encoded []byte) error {
	*b = encoded
	return nil
}

// EmptyState returns the state file of a stack that has never been applied. An engine is given this
// file, and not none: without a lineage to go on from, OpenTofu saves nothing until it ends.
func EmptyState(lineage string) []byte {
	const file = `{"version":%d,"terraform_version":%q,"serial":0,"lineage":%q,"outputs":{},"resources":[]}` + "\n"
	return fmt.Appendf(nil, file, stateFormat, oldestEngineVersion, lineage)
}

// ParseState reads a state file. It refuses one that is cut short, encrypted or of another format.
func ParseState(data []byte) (State, error) {
	if len(data) > MaxState {
		return State{}, errors.Errorf("the state is larger than %d MiB", MaxState>>20)
	}
	var file stateFile
	if err := json.Unmarshal(data, &file); err != nil {
		return State{}, errors.Annotate(err, "this is not a whole state file")
	}
	if file.Format != stateFormat || file.Lineage == "" || file.Serial < 0 {
		return State{}, errors.Errorf(
			"this is not a plain state file of version %d, with a lineage and a serial", stateFormat)
	}
	if file.Lineage == outputsOnlyLineage {
		return State{}, errors.New("this state has only outputs, since it was pulled without the role operator")
	}

	return State{
		File:                    data,
		Lineage:                 file.Lineage,
		Serial:                  file.Serial,
		Resources:               file.managedResources(),
		Outputs:                 file.Outputs,
		Engine:                  file.engine(),
		hasTerraformOnlyVersion: file.hasTerraformOnlyVersion(),
	}, nil
}

func (f stateFile) managedResources() []Resource {
	var resources []Resource
	for _, block := range f.Resources {
		if block.Mode != "managed" {
			continue
		}
		for _, instance := range block.Instances {
			resources = append(resources, Resource{
				Resource:   job.Resource{Address: block.address() + instance.index(), ID: instance.id()},
				Type:       block.Type,
				Tainted:    instance.Status == "tainted",
				attributes: json.RawMessage(instance.Attributes),
			})
		}
	}
	return resources
}

// address returns the block's address as the engines write it, such as module.net.aws_vpc.main.
func (b resourceBlock) address() string {
	if b.Module == "" {
		return b.Type + "." + b.Name
	}
	return b.Module + "." + b.Type + "." + b.Name
}

// index returns what follows the block's address in the instance's address: [2], ["key"] or
// nothing.
func (i resourceInstance) index() string {
	if i.IndexKey == nil {
		return ""
	}
	var key string
	if err := json.Unmarshal(i.IndexKey, &key); err != nil {
		return "[" + string(i.IndexKey) + "]" // The key is a number.
	}
	return "[" + quoteHCL(key) + "]"
}

// id returns the instance's attribute "id". Not every resource has one, and then the result is "".
func (i resourceInstance) id() string {
	var attributes struct {
		ID string `json:"id"`
	}
	_ = json.Unmarshal(i.Attributes, &attributes)
	return attributes.ID
}

// WithSerial returns the state with another serial, in its file too. The file keeps all of its
// other fields, whether or not Croft knows them.
func (s State) WithSerial(serial int64) (State, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(s.File, &fields); err != nil {
		return State{}, errors.Trace(err)
	}
	fields["serial"] = json.RawMessage(strconv.FormatInt(serial, 10))
	file, err := json.MarshalIndent(fields, "", "  ")
	if err != nil {
		return State{}, errors.Trace(err)
	}

	file = append(file, '\n')
	s.File = file
	s.Serial = serial
	return s, nil
}
