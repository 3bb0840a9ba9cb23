package terraform

import (
	"context"
	"strings"
	"testing"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/stackcloud"
)

// oneTemplate has no stacks, and one template, whose sensitive variable has no default.
type oneTemplate struct {
	stackcloud.Instances
	failure error
}

func (s oneTemplate) Template(context.Context, template.Ref) (template.Template, error) {
	parameters := []template.Parameter{{Name: "size"}, {Name: "token", Sensitive: true}}
	module := template.Module{Machines: []string{"machine"}, Parameters: parameters}
	return template.Template{Module: module}, s.failure
}

func (oneTemplate) Get(context.Context, instance.ID) (instance.Instance, error) {
	return instance.Instance{}, errors.NotFound
}

func open(t *testing.T, stacks stackcloud.Instances, settings machine.Overrides, secrets model.Secrets) *environ {
	t.Helper()
	e := &environ{stacks: stacks}
	if err := e.SetConfig(environs.Config{Settings: model.Settings{"template": "box"}.With(settings), Secrets: secrets}); err != nil {
		t.Fatal(err)
	}
	return e
}

func TestOnlyAMissingTemplateFailsAStartForGood(t *testing.T) {
	for failure, want := range map[error]environs.ErrorKind{
		errors.NotFound:                      environs.Permanent,
		errors.New("the database is locked"): environs.Unclassified,
	} {
		_, err := open(t, oneTemplate{failure: failure}, nil, nil).StartInstance(t.Context(), launch.Params{})
		if got := environs.Classify(err); got.Kind != want || !got.NothingCreated {
			t.Errorf("%q gives %+v, want the kind %v and nothing created", failure, got, want)
		}
	}
}

func TestASensitiveVariableComesOnlyFromTheCredential(t *testing.T) {
	credential, setting := model.Secrets{"TF_VAR_token": "hunter2"}, machine.Overrides{"var.token": "hunter2"}
	if err := open(t, oneTemplate{}, nil, credential).Verify(t.Context()); err != nil {
		t.Errorf("in the credential it is refused: %v", err)
	}
	for name, err := range map[string]error{
		"missing":               open(t, oneTemplate{}, nil, nil).Verify(t.Context()),
		"in a cloud's settings": open(t, oneTemplate{}, setting, nil).Verify(t.Context()),
		"in a pool's settings":  open(t, oneTemplate{}, nil, credential).Check(machine.Spec{Settings: setting}),
	} {
		if err == nil || !strings.Contains(err.Error(), "TF_VAR_token=VALUE in the cloud's credential") {
			t.Errorf("%s: the error is %v", name, err)
		}
	}
}
