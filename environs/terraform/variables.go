package terraform

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/environs/internal/hardware"
)

// An offer is a variable that Croft sets where the template declares it.
type offer struct {
	name  string
	value any

	// asked is set if the user asked for something that only this variable could meet.
	asked bool
	what  string
}

func offers(p launch.Params) []offer {
	wanted := hardware.Of(p)
	return []offer{
		{name: "croft_name", value: p.Name},
		{name: "croft_tags", value: p.Tags},
		{name: "croft_zone", value: p.Zone, asked: p.Zone != "", what: "a zone"},
		{name: "croft_base", value: p.Base, asked: p.Base != "", what: "a base"},
		{name: "croft_constraints", value: wanted, asked: wanted != hardware.Request{}, what: "constraints"},
	}
}

// stackSettings returns the settings of the stack for a start, checked against the template.
func (c *cloud) stackSettings(t template.Template, params launch.Params) (stack.Settings, error) {
	if len(t.Machines) != 1 {
		return stack.Settings{}, errors.Errorf(`template %s declares %s, and a cloud needs one, as in: variable %q { default = { machine = "" } }`,
			t.Ref, text.Count(len(t.Machines), "machine"), template.UserDataVariable)
	}
	edit := stack.Edit{Typed: withPrefix(c.settings.With(params.Settings), varPrefix), Set: stack.Settings{
		// Each instance is new, whatever backend the module has.
		Tags: c.tags, Variables: template.Values{}, FreshState: true,
		Instance: &stack.Instance{Tags: params.Tags, Zone: params.Zone, UserData: params.Agent.UserData(), JoinSecret: params.Agent.JoinSecret},
	}}
	for _, name := range slices.Sorted(maps.Keys(edit.Typed)) {
		if strings.HasPrefix(name, "croft_") {
			return stack.Settings{}, errors.Errorf("variable %s is set by Croft", name)
		}
	}
	for _, o := range offers(params) {
		p, undeclared := t.Parameter(o.name)
		switch {
		case undeclared != nil && o.asked:
			return stack.Settings{}, errors.Errorf("template %s cannot take %s: it has no variable %s", t.Ref, o.what, o.name)
		case undeclared != nil, o.value == "" && p.Default != nil:
		default:
			edit.Set.Variables[o.name], _ = json.Marshal(o.value) // strings and numbers always encode
		}
	}
	return stack.Settings{}.Merge(edit, t)
}

// checkNoSecrets refuses settings that give a value to a sensitive variable, since they are shown and stored in the clear.
func checkNoSecrets(t template.Template, settings model.Settings) error {
	for _, p := range t.Parameters {
		if _, set := settings[varPrefix+p.Name]; set && p.Sensitive {
			return errors.Errorf("variable %s is sensitive, and settings are not secret; %s", p.Name, credentialHint(p.Name))
		}
	}
	return nil
}

// checkSecretsGiven refuses a credential that lacks a sensitive variable which the template needs.
// Unlike any other variable, that cannot yet come from a pool.
func (c *cloud) checkSecretsGiven(t template.Template, settings stack.Settings) error {
	missing := settings.Missing(t.Module, c.secrets)
	for _, p := range t.Parameters {
		if p.Sensitive && slices.Contains(missing, p.Name) {
			return errors.Errorf("template %s needs the sensitive variable %s; %s", t.Ref, p.Name, credentialHint(p.Name))
		}
	}
	return nil
}

func credentialHint(variable string) string {
	return "put TF_VAR_" + variable + "=VALUE in the cloud's credential, with croft credential set NAME and --credential NAME"
}
