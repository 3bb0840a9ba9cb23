package terraform

import (
	"context"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/stackcloud"
)

// oneTemplate has no stacks, and one template. That template's sensitive variable has no default.
type oneTemplate struct {
	stackcloud.Instances

	// readErr is the error with which reading the template fails.
	readErr error
}

func (s oneTemplate) Template(context.Context, template.Ref) (template.Template, error) {
	return templateWith(template.Parameter{Name: "size"}, template.Parameter{Name: "token", Sensitive: true}), s.readErr
}

func (oneTemplate) Get(context.Context, instance.ID) (instance.Instance, error) {
	return instance.Instance{}, errors.NotFound
}

func open(t *testing.T, stacks stackcloud.Instances, settings machine.Overrides, secrets model.Secrets) *environ {
	t.Helper()
	provider := Provider{}.WithStacks(func(model.UUID) stackcloud.Instances { return stacks })
	config := environs.Config{Settings: model.Settings{"template": "box"}.With(settings), Secrets: secrets}
	opened, err := provider.Open(environs.OpenParams{Config: config})
	require.NoError(t, err)
	return opened.(*environ)
}

func TestOnlyAControllerCanOpenTheCloud(t *testing.T) {
	_, err := Provider{}.Open(environs.OpenParams{})
	assert.EqualError(t, err, "a cloud of type terraform needs a controller")
}

func TestABadConfigIsRefused(t *testing.T) {
	for wantErr, config := range map[string]environs.Config{
		"is not NAME or NAME@VERSION": {Settings: model.Settings{"template": "box@0"}},
		"is not a valid zone":         {Settings: model.Settings{"template": "box", "zones": "a,"}},
		"its credential":              {Settings: model.Settings{"template": "box"}, Secrets: model.Secrets{"a b": "c"}},
	} {
		assert.ErrorContains(t, open(t, oneTemplate{}, nil, nil).SetConfig(config), wantErr)
	}
}

func TestARefusedConfigIsNotApplied(t *testing.T) {
	e := open(t, oneTemplate{}, nil, nil)
	require.Error(t, e.SetConfig(environs.Config{Settings: model.Settings{"template": "box", "executor-tag.a b": "c"}}))
	assert.Empty(t, e.cloud.Load().executorTags)
}

func TestOnlyAMissingTemplateFailsAStartForGood(t *testing.T) {
	for readErr, wantKind := range map[error]environs.ErrorKind{
		errors.NotFound:                      environs.Permanent,
		errors.New("the database is locked"): environs.Unclassified,
	} {
		_, err := open(t, oneTemplate{readErr: readErr}, nil, nil).StartInstance(t.Context(), launch.Params{})
		assert.Equal(t, &environs.Error{Kind: wantKind, NothingCreated: true, Err: readErr}, err)
	}
}

func TestOnlyWhatIsNotValidIsPermanent(t *testing.T) {
	assert.Equal(t, environs.Permanent, environs.Classify(classify(errors.NotValidf("size"))).Kind)
	assert.Equal(t, environs.Unclassified, environs.Classify(classify(errors.New("locked"))).Kind)
}

func TestASensitiveVariableComesOnlyFromTheCredential(t *testing.T) {
	credential := model.Secrets{"TF_VAR_token": "hunter2"}
	setting := machine.Overrides{"var.token": "hunter2"}
	assert.NoError(t, open(t, oneTemplate{}, nil, credential).Verify(t.Context()))

	for name, err := range map[string]error{
		"missing":               open(t, oneTemplate{}, nil, nil).Verify(t.Context()),
		"in a cloud's settings": open(t, oneTemplate{}, setting, nil).Verify(t.Context()),
		"in a pool's settings":  open(t, oneTemplate{}, nil, credential).Check(machine.Spec{Settings: setting}),
	} {
		assert.ErrorContains(t, err, "TF_VAR_token=VALUE in the cloud's credential", name)
	}
}

func TestZonesAndInstanceTypesAreCheckedAgainstTheTemplateInAdvance(t *testing.T) {
	zoned := open(t, oneTemplate{}, machine.Overrides{"zones": "a,b"}, nil)
	assert.ErrorContains(t, zoned.Verify(t.Context()), "cannot take a zone")

	var spec machine.Spec
	assert.NoError(t, zoned.Check(spec))
	spec.Constraints.InstanceTypes = []string{"big"}
	assert.ErrorContains(t, zoned.Check(spec), "cannot take constraints")
}

func TestProgressSaysHowFarAJobHasCome(t *testing.T) {
	j := job.Job{ID: 7, Status: job.Pending}
	assert.Equal(t, "job 7 waits for an executor (croft job show 7 says why)", describeProgress(j))
	j.Status = job.Running
	assert.Equal(t, "job 7 is planning", describeProgress(j))
	j.Changes.Any = true
	j.Percent = 40
	assert.Equal(t, "job 7 is applying: 40%", describeProgress(j))
}

func TestAJobThatDidNotSucceedIsAnErrorWithItsCause(t *testing.T) {
	assert.NoError(t, checkSucceeded(job.Job{Status: job.Succeeded}))
	failed := job.Job{ID: 7, Status: job.Failed, Error: "in use"}
	failed.Kind = job.Destroy
	failed.Stack = "box"
	assert.EqualError(t, checkSucceeded(failed), "destroy job 7 of stack box ended as failed: in use")
}
