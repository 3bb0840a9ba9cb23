package jobwire

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
)

// EncodeTemplate converts a template, without its sensitive defaults.
func EncodeTemplate(t template.Template) *croftv1.Template {
	return &croftv1.Template{
		Name:            t.Name,
		Version:         int32(t.Version),
		Workdir:         t.Workdir,
		Engine:          encodeEngine(t.Engine),
		Machines:        t.Machines,
		Backend:         t.Backend,
		Created:         wire.EncodeTime(t.Created),
		CreatedBy:       t.CreatedBy,
		RequiredVersion: string(t.RequiredVersion),
		UsesWorkspace:   t.UsesWorkspace,
		Commit:          wire.Optional(t.Commit),
		Parameters:      wire.Each(t.Parameters, encodeParameter),
	}
}

func encodeParameter(parameter template.Parameter) *croftv1.Parameter {
	// A default with a password in a URL is hidden too, just as such a value of a stack is.
	hasPassword := text.Mask(string(parameter.Default)) != string(parameter.Default)
	sensitive := parameter.Sensitive || hasPassword
	return &croftv1.Parameter{
		Name:        parameter.Name,
		Type:        cmp.Or(parameter.Type, "any"),
		DefaultJson: unlessSensitive(parameter.Default, sensitive),
		Required:    parameter.Default == nil,
		Sensitive:   sensitive,
		Description: parameter.Description,
	}
}

// unlessSensitive returns a value's JSON, or "" if users must not see it.
func unlessSensitive(value json.RawMessage, sensitive bool) string {
	if sensitive {
		return ""
	}
	return readableJSON(value)
}

// readableJSON returns a value in the shortest JSON. The engines, like encoding/json, escape &, < and >,
// which a person who is shown the text could not read.
func readableJSON(value json.RawMessage) string {
	shortest := jsontext.Value(slices.Clone(value))
	if err := shortest.Format(); err != nil {
		// A value that is absent, or is not UTF-8, stays as it is.
		return string(value)
	}
	return string(shortest)
}

// DecodeStackEdit converts a change to a stack's settings. It checks only the form of the change,
// since whether the values fit depends on the stack's template.
func DecodeStackEdit(message *croftv1.StackEdit) (stack.Edit, error) {
	variables, err := DecodeValues(message.GetJsonVariables())
	if err != nil {
		return stack.Edit{}, err
	}
	varsFrom, err := inventory.ParseOutputRefs(message.GetVarsFrom())
	if err != nil {
		return stack.Edit{}, err
	}

	var templateRef template.Ref
	if message.GetTemplate() != "" {
		templateRef, err = template.ParseRef(message.GetTemplate())
		if err != nil {
			return stack.Edit{}, err
		}
	}

	return stack.Edit{
		Set: stack.Settings{
			Template:    templateRef,
			Variables:   variables,
			VarsFrom:    varsFrom,
			Env:         message.GetEnv(),
			Credentials: message.GetCredentials(),
			Tags:        message.GetExecutorTags(),
			FreshState:  message.GetFreshState(),
			Workspace:   message.GetWorkspace(),
		},
		Typed:            message.GetVariables(),
		UnsetVariables:   message.GetUnsetVariables(),
		UnsetEnv:         message.GetUnsetEnv(),
		UnsetCredentials: message.GetUnsetCredentials(),
		UnsetTags:        message.GetUnsetExecutorTags(),
		Source:           decodeSource(message.GetSource()),
		Policy:           message.GetPolicy(),
	}, nil
}

// decodeSource returns nil for no source. Its result has no Module, and its Digest is only what the sender says.
func decodeSource(message *croftv1.Source) *template.Upload {
	if message == nil {
		return nil
	}
	return &template.Upload{
		Source: template.Source{
			Archive: message.GetArchive(),
			Workdir: cmp.Or(message.GetWorkdir(), "."),
			Engine:  DecodeEngine(message.GetEngine()),
		},
		Digest: message.GetDigest(),
		Commit: message.GetCommit(),
	}
}

// EncodeSource converts a source, but for its archive. It returns nil for nil.
func EncodeSource(upload *template.Upload) *croftv1.Source {
	if upload == nil {
		return nil
	}
	return &croftv1.Source{Workdir: upload.Workdir, Engine: encodeEngine(upload.Engine), Commit: upload.Commit, Digest: upload.Digest}
}

// EncodeValues converts the values of variables.
func EncodeValues(values template.Values) map[string]string {
	encoded := make(map[string]string, len(values))
	for name, value := range values {
		encoded[name] = string(value)
	}
	return encoded
}

// DecodeValues is the reverse of EncodeValues. It refuses a value that is not JSON.
func DecodeValues(encoded map[string]string) (template.Values, error) {
	values := template.Values{}
	for name, value := range encoded {
		if !json.Valid([]byte(value)) {
			return nil, errors.Errorf("the value of variable %q is not JSON", name)
		}
		values[name] = json.RawMessage(value)
	}
	return values, nil
}

// EncodeStack converts a stack. It has no variables, and of the environment only the names.
func EncodeStack(s stack.Stack) *croftv1.Stack {
	message := &croftv1.Stack{
		Name:          s.Name,
		Status:        string(s.Status),
		Template:      s.Template.String(),
		Job:           s.Job.String(),
		StateVersion:  int32(s.State.Number),
		ResourceCount: int32(s.State.Resources),
		Engine:        string(s.Engine),
		Env:           slices.Sorted(maps.Keys(s.Env)),
		Credentials:   s.Credentials,
		ExecutorTags:  s.Tags,
		Created:       wire.EncodeTime(s.Created),
		Workspace:     s.Workspace,
		Sandbox:       string(s.Sandbox),
		Unrecorded:    wire.Each(s.Unrecorded, encodeUnrecorded),
		Outdated:      s.Outdated,
		Drifted:       s.Drifted,
		Message:       s.Message,
		LacksInput:    s.LacksInput,
		VarsFrom:      s.VarsFrom.Texts(),
		ReadByPools:   s.ReadByPools,
		Approvals:     int32(s.Policy.Approvals),
		Protect:       s.Policy.Protect,
		AutoApply:     s.Policy.AutoApply,
		OpenPlans:     s.Policy.OpenPlans,
		Identity:      wire.Optional(string(s.Policy.Identity)),
		CheckEvery:    s.Policy.Texts()["check-every"],

		Execution:          s.Policy.Execution.String(),
		ShareSensitiveWith: s.Policy.ShareSensitiveWith.Names(),
		LockedBy:           wire.Optional(s.Lock.By),
		LockedSince:        wire.EncodeTime(s.Lock.Since),
		WorkspaceTags:      s.Labels,
		LacksCode:          s.LacksCode,
	}
	// On a cloud of the type terraform, a stack is the instance of one machine.
	if s.Instance != nil {
		message.Machine = new(s.Instance.Tags[instance.TagMachine])
	}
	return message
}

// encodeUnrecorded converts a resource that a job created and that is in no state.
func encodeUnrecorded(resource stack.Unrecorded) *croftv1.Unrecorded {
	return &croftv1.Unrecorded{
		Address:     resource.Address,
		Id:          resource.ID,
		Job:         resource.Job.String(),
		ImportBlock: resource.ImportBlock(),
	}
}

// EncodeStackDetail converts all of a stack, except the values of its sensitive variables.
func EncodeStackDetail(detail stack.Detail) *croftv1.GetStackResponse {
	var variables []*croftv1.NamedValue
	for _, parameter := range detail.Version.Parameters {
		value, isSet := detail.Variables[parameter.Name]
		if !isSet {
			continue
		}
		variables = append(variables, &croftv1.NamedValue{
			Name:      parameter.Name,
			Json:      unlessSensitive(value, parameter.Sensitive),
			Sensitive: parameter.Sensitive,
		})
	}

	machinesByKey := make(map[string]string, len(detail.Machines))
	for key, id := range detail.Machines {
		machinesByKey[key] = string(id)
	}

	return &croftv1.GetStackResponse{
		Stack:            EncodeStack(detail.Stack),
		Variables:        variables,
		MissingVariables: detail.Missing,
		Machines:         machinesByKey,
		Resources:        wire.Each(detail.Resources, EncodeResource),
		UsesWorkspace:    detail.Version.UsesWorkspace,
		Version:          EncodeTemplate(detail.Version),
	}
}

// EncodeOutputs converts a stack's outputs, in the order of their names. It hides nothing, so the
// caller must already have removed the values that the user may not see.
func EncodeOutputs(outputs map[string]stack.Output) []*croftv1.NamedValue {
	var messages []*croftv1.NamedValue
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		output := outputs[name]
		messages = append(messages, &croftv1.NamedValue{
			Name:      name,
			Json:      readableJSON(output.Value),
			Sensitive: output.Sensitive,
		})
	}
	return messages
}

// EncodeStateVersion converts one version of a stack's state, given the number of the current one.
func EncodeStateVersion(version stack.Version, currentNumber int) *croftv1.StateVersion {
	return &croftv1.StateVersion{
		Version:   int32(version.Number),
		Serial:    version.Serial,
		Resources: int32(version.Resources),
		Job:       version.Job.String(),
		Current:   version.Number == currentNumber,
		Side:      version.Side,
		Created:   wire.EncodeTime(version.Created),
	}
}

// EncodeResource converts one resource of a stack's state.
func EncodeResource(resource stack.Resource) *croftv1.Resource {
	return &croftv1.Resource{Address: resource.Address, Id: resource.ID, Tainted: resource.Tainted}
}

// EncodeSettingChange converts what a job changes in one of its stack's settings.
func EncodeSettingChange(change stack.SettingChange) *croftv1.SettingChange {
	return &croftv1.SettingChange{Name: change.Name, Before: change.Before, After: change.After}
}
