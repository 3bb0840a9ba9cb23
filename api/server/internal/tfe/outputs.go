package tfe

import (
	"encoding/hex"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/croftworks/croft/api/server/internal/auth"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/text"
)

// outputPrefix begins the id of an output, which goes on with its name in hexadecimal, a dot, and its version's id.
const outputPrefix = "wsout-"

// An output is the output of a state that a request is about. It need not exist.
type output struct {
	version
	name string
}

func (o output) Subject() auth.Subject {
	subject := o.version.Subject()
	subject.Detail += " output=" + o.name
	return subject
}

func (a *adapter) findOutput(r *http.Request) (output, error) {
	encodedName, versionID, _ := strings.Cut(strings.TrimPrefix(r.PathValue("output"), outputPrefix), ".")
	name, err := hex.DecodeString(encodedName)
	if err != nil {
		return output{}, notFoundf("there is no such output")
	}
	found, err := a.versionWithID(r.Context(), versionID)
	return output{version: found, name: string(name)}, err
}

type outputResource struct {
	ID        string          `jsonapi:"primary,state-version-outputs"`
	Name      string          `jsonapi:"attr,name"`
	Sensitive bool            `jsonapi:"attr,sensitive"`
	Value     json.RawMessage `jsonapi:"attr,value"`
	Type      json.RawMessage `jsonapi:"attr,detailed-type"`
}

// unknownType is that of a hidden value, which is null.
var unknownType = json.RawMessage(`"string"`)

func (o output) encode(value stack.Output) *outputResource {
	resource := &outputResource{
		ID:        outputPrefix + hex.EncodeToString([]byte(o.name)) + "." + o.id(),
		Name:      o.name,
		Sensitive: value.Sensitive,
		Value:     value.Value,
		Type:      value.Type,
	}
	if value.Value == nil {
		resource.Type = unknownType
	}
	return resource
}

// listOutputs leaves out the type of an output that an operator's engine could get wrong, as by rounding.
// The engine then reads the values from the state itself.
func listOutputs(w http.ResponseWriter, r *http.Request, ws workspace) error {
	current := version{workspace: ws, number: ws.State.Number}
	outputs, err := ws.Backend().OutputsAt(r.Context(), current.number, stack.WholeOrHidden)
	if err != nil {
		return err
	}

	var resources []*outputResource
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		resource := output{version: current, name: name}.encode(outputs[name])
		if needsExactReading(outputs[name]) && auth.MayRevealOutputs(r.Context()) {
			resource.Type = nil
		}
		resources = append(resources, resource)
	}
	return writeList(w, resources)
}

// longNumber matches more digits than a float64 is sure to keep.
var longNumber = text.Pattern(`\d[\d.]{15}`)

// needsExactReading reports whether an engine could get an output wrong from this API's own form. A hidden
// output may be of any type, and may have any number.
func needsExactReading(value stack.Output) bool {
	return value.Sensitive || longNumber().Match(value.Value)
}

func (a *adapter) showOutput(w http.ResponseWriter, r *http.Request, o output) error {
	form := stack.WholeOrHidden
	if auth.MayRevealOutputs(r.Context()) {
		form = stack.Revealed
	}
	outputs, err := o.Backend().OutputsAt(r.Context(), o.number, form)
	if err != nil {
		return err
	}
	value, exists := outputs[o.name]
	if !exists {
		return notFoundf("stack %s has no such output", o.Name)
	}

	if form == stack.Revealed {
		if err := a.State.AuditRead(r.Context()); err != nil {
			return err
		}
	}
	return writeResource(w, http.StatusOK, o.encode(value))
}
