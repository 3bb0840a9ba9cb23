package state_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/state"
)

func stateWithResource(serial int) []byte {
	return fmt.Appendf(nil, `{"version": 4, "lineage": "l", "serial": %d,
		"resources": [{"mode": "managed", "type": "vm", "name": "a", "instances": [{"attributes": {"id": "i-1"}}]}]}`, serial)
}

// applyResource applies the stack, which then has one resource.
func (d *desk) applyResource(serial int) {
	order := d.startApply()
	require.NoError(d.t, d.begin(order, nil))
	d.report(order, job.Report{State: stateWithResource(serial), Result: succeeded})
}

func (d *desk) detail() stack.Detail {
	detail, err := d.stack.Detail(d.t.Context())
	require.NoError(d.t, err)
	return detail
}

// push queues an import of the template "t", and returns its order.
func (d *desk) push(engine template.Engine) *job.Order {
	source := template.Source{Archive: []byte{0}, Workdir: ".", Engine: engine}
	_, err := d.st.PushTemplate(d.t.Context(), "", state.Push{Name: "t", Source: source})
	require.NoError(d.t, err)
	return d.claim()
}

var imported = job.Report{Result: &job.Result{Status: job.Succeeded, Module: &template.Module{}}}

func TestAStackAppliedWithoutASandboxTakesNoSandboxedJobUntilAnAdminChooses(t *testing.T) {
	d := newDesk(t, template.Module{})
	d.applyResource(1)
	equal(t, d.detail().Sandbox, job.SandboxUndecided)

	d.executor.Sandbox = true
	refused, err := d.stack.Queue(t.Context(), "", state.NewJob{Kind: job.Destroy})
	require.NoError(t, err)
	equal(t, d.claim(), nil)
	require.NoError(t, d.st.FailUndecidedJobs(t.Context(), []job.Executor{d.executor}))
	failed, _, err := d.st.Job(t.Context(), refused)
	require.NoError(t, err)
	equal(t, failed.Status, job.Failed)
	equal(t, strings.Contains(failed.Error, "croft stack sandbox on s -m default"), true)

	// The choice also holds for a job that is already waiting.
	equal(t, d.startApply(), nil)
	chosen, err := d.model.SetSandbox(t.Context(), nil, true, job.SandboxOn)
	require.NoError(t, err)
	equal(t, chosen, []string{"s"})
	require.NoError(t, d.begin(d.claim(), nil))
	equal(t, d.detail().Sandbox, job.SandboxOn)
}

func TestTheStackOfAnInstanceIsNotDestroyedInASandboxUnasked(t *testing.T) {
	d := newDesk(t, template.Module{})
	instances := d.model.InstanceStacks()
	_, err := instances.Apply(t.Context(), "croft-1", stack.Settings{Template: template.Ref{Name: "t"}, Instance: &stack.Instance{}})
	require.NoError(t, err)
	order := d.claim()
	require.NoError(t, d.begin(order, nil))
	d.report(order, job.Report{State: stateWithResource(1), Result: succeeded})

	d.executor.Sandbox = true
	destroying, err := instances.Destroy(t.Context(), "croft-1", nil)
	require.NoError(t, err)
	equal(t, d.claim(), nil)
	_, err = d.model.SetSandbox(t.Context(), []string{"croft-1"}, false, job.SandboxOn)
	require.NoError(t, err)
	equal(t, d.claim().Job, destroying)
}

func TestAnExecutorThatKnowsNoWorkspacesGetsNoJobWithOne(t *testing.T) {
	d := newDesk(t, template.Module{})
	require.NoError(t, d.stack.Set(t.Context(), stack.Edit{Set: stack.Settings{Workspace: "prod"}}))
	equal(t, d.startApply(), nil)
	d.executor.Workspaces = true
	equal(t, d.claim().Workspace, "prod")
}

func TestALaterPushKeepsTheEngineAndItsVersion(t *testing.T) {
	d := newDesk(t, template.Module{})
	pinned := template.Engine{Name: template.Terraform, Version: "1.9.8"}
	for _, step := range []struct{ given, want template.Engine }{
		{given: pinned, want: pinned},
		{want: pinned},
		{given: template.Engine{Name: template.Tofu}, want: template.Engine{Name: template.Tofu}},
		{given: template.Engine{Name: template.AnyEngine}},
		{},
	} {
		d.report(d.push(step.given), imported)
		newest, _, err := d.st.Template(t.Context(), template.Ref{Name: "t"})
		require.NoError(t, err)
		equal(t, newest.Engine, step.want)
	}
}

func TestAnAddressOfAnyLengthIsNotedAndForgotten(t *testing.T) {
	d := newDesk(t, template.Module{})
	var key strings.Builder // It is random, since PostgreSQL compresses what it indexes.
	for key.Len() < 10_000 {
		key.WriteString(rand.Text())
	}
	kept := job.Resource{Address: `vm.kept["` + key.String() + `"]`, ID: "i-2"}
	gone := job.Resource{Address: `vm.gone["` + key.String() + `"]`, ID: "i-3"}
	order := d.startApply()
	require.NoError(t, d.begin(order, nil))
	d.report(order, job.Report{
		Journal: []job.JournalEntry{{Resource: kept}, {Resource: gone}, {Resource: kept}, {Resource: gone, Gone: true}},
		State:   stateWithResource(1),
		Result:  succeeded,
	})
	equal(t, d.status(order), job.Succeeded)
	equal(t, d.detail().Unrecorded, []stack.Unrecorded{{Resource: kept, Job: order.Job}})
	require.NoError(t, d.stack.Forget(t.Context(), []string{kept.Address}))
	equal(t, len(d.detail().Unrecorded), 0)
}

func TestAValueThatTheDatabaseCanNeverTakeIsRefusedAsInvalid(t *testing.T) {
	if postgres == nil {
		return // SQLite indexes a value of any length.
	}
	d := newDesk(t, template.Module{})
	for len(d.executor.Place) < 10_000 {
		d.executor.Place += rand.Text()
	}
	_, err := d.stack.Queue(t.Context(), "", state.NewJob{Kind: job.Plan})
	require.NoError(t, err)
	_, err = d.st.Claim(t.Context(), d.executor, rand.Text())
	is(t, err, errors.NotValid)
}

func TestATemplateIsEitherRemovedOrTaken(t *testing.T) {
	d := newDesk(t, template.Module{})
	for round := range 20 {
		ref := template.Ref{Name: "t", Version: 2*round + 2}
		d.report(d.push(template.Engine{}), imported)
		d.report(d.push(template.Engine{}), imported)
		name := fmt.Sprint("user", round)
		take := func() error {
			if round%2 == 0 {
				return d.model.Stack(name).Add(t.Context(), "", stack.Edit{Set: stack.Settings{Template: ref}})
			}
			cloud := inventory.Cloud{Name: name, Type: stack.CloudType, Settings: model.Settings{stack.TemplateSetting: ref.String()}}
			return d.st.AddCloud(t.Context(), "", cloud)
		}
		var taken, removed error
		var both sync.WaitGroup
		both.Go(func() { taken = take() })
		both.Go(func() { removed = d.st.RemoveTemplate(t.Context(), ref) })
		both.Wait()
		if taken == nil {
			is(t, removed, state.ErrConflict)
		} else {
			require.NoError(t, removed)
			is(t, taken, errors.NotFound)
		}
	}
}

func TestAnOperatorsPushMakesNoVersionOnceACloudUsesTheTemplate(t *testing.T) {
	d := newDesk(t, template.Module{})
	operator := state.WithActor(t.Context(), &state.Actor{Token: access.Token{Role: access.Operator}})
	_, err := d.st.PushTemplate(operator, "", state.Push{Name: "t", Source: template.Source{Archive: []byte{0}, Workdir: "."}})
	require.NoError(t, err)
	require.NoError(t, d.st.AddCloud(t.Context(), "", inventory.Cloud{Name: "box", Type: stack.CloudType, Settings: model.Settings{"template": "t"}}))
	_, err = d.st.Delivery(d.claim().Pass).Report(t.Context(), imported)
	is(t, err, state.ErrConflict)
}

func TestAJobWithAnOperatorsCodeHasAProviderCacheOfItsModel(t *testing.T) {
	d := newDesk(t, template.Module{})
	plan := func() *job.Order {
		_, err := d.stack.Queue(t.Context(), "", state.NewJob{Kind: job.Plan})
		require.NoError(t, err)
		return d.claim()
	}
	equal(t, plan().CacheScope, "")
	operator := state.WithActor(t.Context(), &state.Actor{Token: access.Token{Role: access.Operator}})
	require.NoError(t, d.stack.Set(operator, stack.Edit{Set: stack.Settings{Env: map[string]string{"HTTPS_PROXY": "x"}}}))
	info, err := d.model.Info(t.Context())
	require.NoError(t, err)
	equal(t, plan().CacheScope, string(info.UUID))
}

func TestAnExecutorWithABrokenSandboxLeavesAJobToOneThatCanRunIt(t *testing.T) {
	d := newDesk(t, template.Module{})
	broken := d.executor
	broken.SandboxError = "there is no bwrap"
	id, err := d.stack.Queue(t.Context(), "", state.NewJob{Kind: job.Plan})
	require.NoError(t, err)

	order, err := d.st.Claim(t.Context(), broken, rand.Text(), broken, d.executor)
	require.NoError(t, err)
	equal(t, order, nil)
	order, err = d.st.Claim(t.Context(), broken, rand.Text(), broken)
	require.NoError(t, err)
	equal(t, order.Job, id)
}
