package wire

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
)

// EncodeTemplate converts a template, without its sensitive defaults.
func EncodeTemplate(t template.Template) *croftv1.Template {
	return &croftv1.Template{
		Name: t.Name, Version: int32(t.Version), Workdir: t.Workdir, Engine: EncodeEngine(t.Engine), Machines: t.Machines, Backend: t.Backend,
		Created: EncodeTime(t.Created), CreatedBy: t.CreatedBy, RequiredVersion: string(t.RequiredVersion), UsesWorkspace: t.UsesWorkspace,
		Parameters: Each(t.Parameters, func(p template.Parameter) *croftv1.Parameter {
			// A default that has a password in a URL is hidden, as such a value of a stack is.
			sensitive := p.Sensitive || text.Mask(string(p.Default)) != string(p.Default)
			return &croftv1.Parameter{
				Name: p.Name, Type: cmp.Or(p.Type, "any"), DefaultJson: shown(p.Default, sensitive), Required: p.Default == nil,
				Sensitive: sensitive, Description: p.Description,
			}
		}),
	}
}

func shown(value json.RawMessage, sensitive bool) string {
	if sensitive {
		return ""
	}
	return string(value)
}

// DecodeEdit checks the form of an edit of a stack's settings.
func DecodeEdit(e *croftv1.StackEdit) (edit stack.Edit, err error) {
	edit = stack.Edit{
		Set: stack.Settings{
			Variables: template.Values{}, Env: e.GetEnv(), Credentials: e.GetCredentials(), Tags: e.GetExecutorTags(), FreshState: e.GetFreshState(),
			Workspace: e.GetWorkspace(),
		},
		Typed: e.GetVariables(), UnsetVariables: e.GetUnsetVariables(), UnsetEnv: e.GetUnsetEnv(),
		UnsetCredentials: e.GetUnsetCredentials(), UnsetTags: e.GetUnsetExecutorTags(),
	}
	for name, value := range e.GetJsonVariables() {
		edit.Set.Variables[name] = json.RawMessage(value)
		if !json.Valid([]byte(value)) {
			return edit, errors.Errorf("the value of variable %q is not JSON", name)
		}
	}
	if e.GetTemplate() != "" {
		edit.Set.Template, err = template.ParseRef(e.GetTemplate())
	}
	return edit, err
}

// EncodeStack converts a stack, without the values of its settings.
func EncodeStack(s stack.Stack) *croftv1.Stack {
	var machine *string
	if s.Instance != nil {
		machine = new(s.Instance.Tags[instance.TagMachine])
	}
	return &croftv1.Stack{
		Machine: machine,
		Name:    s.Name, Status: string(s.Status), Template: s.Template.String(), Job: s.Job.String(),
		StateVersion: int32(s.State.Number), ResourceCount: int32(s.State.Resources), Engine: string(s.Engine),
		Env: slices.Sorted(maps.Keys(s.Env)), Credentials: s.Credentials, ExecutorTags: s.Tags, Created: EncodeTime(s.Created),
		Workspace: s.Workspace, Sandbox: string(s.Sandbox),
		Unrecorded: Each(s.Unrecorded, func(u stack.Unrecorded) *croftv1.Unrecorded {
			return &croftv1.Unrecorded{Address: u.Address, Id: u.ID, Job: u.Job.String(), ImportBlock: u.ImportBlock()}
		}),
	}
}

// EncodeDetail converts all of a stack but its secrets.
func EncodeDetail(d stack.Detail) *croftv1.GetStackResponse {
	out := &croftv1.GetStackResponse{
		Stack: EncodeStack(d.Stack), MissingVariables: d.Missing, Machines: map[string]string{},
		Resources: Each(d.Resources, EncodeResource), UsesWorkspace: d.Module.UsesWorkspace,
	}
	for _, p := range d.Module.Parameters {
		if value, set := d.Variables[p.Name]; set {
			out.Variables = append(out.Variables, &croftv1.NamedValue{Name: p.Name, Json: shown(value, p.Sensitive), Sensitive: p.Sensitive})
		}
	}
	for key, id := range d.Machines {
		out.Machines[key] = string(id)
	}
	return out
}

// EncodeOutputs converts outputs, in the order of their names.
func EncodeOutputs(outputs map[string]stack.Output) []*croftv1.NamedValue {
	return Each(slices.Sorted(maps.Keys(outputs)), func(name string) *croftv1.NamedValue {
		return &croftv1.NamedValue{Name: name, Json: string(outputs[name].Value), Sensitive: outputs[name].Sensitive}
	})
}

// EncodeVersion converts a version of a state.
func EncodeVersion(v stack.Version, current int) *croftv1.StateVersion {
	return &croftv1.StateVersion{
		Version: int32(v.Number), Serial: v.Serial, Resources: int32(v.Resources), Job: v.Job.String(),
		Current: v.Number == current, Side: v.Side, Created: EncodeTime(v.Created),
	}
}

// EncodeResource converts a resource of a state.
func EncodeResource(r stack.Resource) *croftv1.Resource {
	return &croftv1.Resource{Address: r.Address, Id: r.ID, Tainted: r.Tainted}
}

// EncodeSettingChange converts what a job changes in one of its stack's settings.
func EncodeSettingChange(c stack.SettingChange) *croftv1.SettingChange {
	return &croftv1.SettingChange{Name: c.Name, Before: c.Before, After: c.After}
}
