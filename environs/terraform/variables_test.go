package terraform

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/constraints"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/template"
)

// templateWith returns the template box@1, which declares one machine.
func templateWith(parameters ...template.Parameter) template.Template {
	return template.Template{
		Ref:    template.Ref{Name: "box", Version: 1},
		Module: template.Module{Machines: []string{"machine"}, Parameters: parameters},
	}
}

func TestAStackHasTheStartsIdentityAndAMachinesOwnVariablesWin(t *testing.T) {
	settings := machine.Overrides{"var.size": "small", "var.colour": "red", "executor-tag.site": "north"}
	c := open(t, nil, settings, nil).cloud.Load()
	tmpl := templateWith(
		template.Parameter{Name: "colour"},
		template.Parameter{Name: "croft_name"},
		template.Parameter{Name: "croft_zone"},
		template.Parameter{Name: "size"},
	)
	params := launch.Params{
		Name:     "web-0",
		Zone:     "a",
		Tags:     instance.Tags{"team": "web"},
		Settings: machine.Overrides{"var.size": "big"},
		Agent:    launch.Agent{JoinSecret: "join-me"},
	}

	got, err := c.stackSettings(tmpl, params)
	require.NoError(t, err)
	variables, err := json.Marshal(got.Variables)
	require.NoError(t, err)
	assert.JSONEq(t, `{"colour": "red", "size": "big", "croft_name": "web-0", "croft_zone": "a"}`, string(variables))
	assert.Equal(t, job.Tags{"site": "north"}, got.Tags)
	assert.True(t, got.FreshState)
	assert.Equal(t, params.Tags, got.Instance.Tags)
	assert.Equal(t, "a", got.Instance.Zone)
	assert.Equal(t, "join-me", got.Instance.JoinSecret)
	assert.Equal(t, params.Agent.UserData(), got.Instance.UserData)
}

func TestATemplatesDefaultHoldsOnlyWhereNothingWasAskedFor(t *testing.T) {
	withDefault := template.Parameter{Name: "croft_base", Default: json.RawMessage(`"debian"`)}
	withoutDefault := template.Parameter{Name: "croft_base"}
	for _, test := range []struct {
		declared   template.Parameter
		base, want string
	}{
		{declared: withDefault, base: "", want: ``},
		{declared: withDefault, base: "alpine", want: `"alpine"`},
		{declared: withoutDefault, base: "", want: `""`},
	} {
		values, err := builtInValues(templateWith(test.declared), launch.Params{Base: test.base})
		require.NoError(t, err)
		assert.Equal(t, test.want, string(values["croft_base"]))
	}
}

func TestAStartThatTheTemplateCannotMeetIsRefused(t *testing.T) {
	c := open(t, nil, nil, nil).cloud.Load()
	for wantErr, params := range map[string]launch.Params{
		"template box@1 cannot take a zone: it has no variable croft_zone": {Zone: "a"},

		"cannot take a base":                  {Base: "debian"},
		"cannot take constraints":             {Constraints: constraints.Value{Cores: 2}},
		"variable croft_name is set by Croft": {Settings: machine.Overrides{"var.croft_name": "mine"}},
		`has no variable "size"`:              {Settings: machine.Overrides{"var.size": "big"}},
	} {
		_, err := c.stackSettings(templateWith(), params)
		assert.ErrorContains(t, err, wantErr)
	}
}

func TestATemplateMustDeclareExactlyOneMachine(t *testing.T) {
	c := open(t, nil, nil, nil).cloud.Load()
	for wantErr, machines := range map[string][]string{"declares 0 machines": nil, "declares 2 machines": {"a", "b"}} {
		tmpl := templateWith()
		tmpl.Machines = machines
		_, err := c.stackSettings(tmpl, launch.Params{})
		assert.ErrorContains(t, err, wantErr)
	}
}
