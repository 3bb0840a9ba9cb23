package state_test

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/state"
)

var (
	// sizeModule has one variable, which need not be set.
	sizeModule = template.Module{Parameters: []template.Parameter{{Name: "size", Default: json.RawMessage(`"1"`)}}}

	adds     = job.Changes{Add: 1, Any: true}
	replaces = job.Changes{Add: 1, Destroy: 1, Any: true}
)

// as returns a context whose calls are made by a token.
func (f *stackFixture) as(name string, role access.Role) context.Context {
	return state.WithActor(f.t.Context(), &state.Actor{Token: access.Token{Name: name, Role: role}})
}

// on returns the fixture for another stack of its model.
func (f *stackFixture) on(name string) *stackFixture {
	other := *f
	other.stack = f.model.Stack(name)
	return &other
}

// addReader adds a stack whose variable takes the output "id" of the stack "s".
func (f *stackFixture) addReader(name string) *stackFixture {
	f.t.Helper()
	reader := f.on(name)
	settings := stack.Settings{Template: templateRef, VarsFrom: inventory.OutputRefs{"size": "s.id"}}
	require.NoError(f.t, reader.stack.Add(f.as("author", access.Admin), "", stack.Edit{Set: settings}))
	return reader
}

func (f *stackFixture) setPolicy(key, value string) {
	f.t.Helper()
	require.NoError(f.t, f.stack.Set(f.as("admin", access.Admin), policyEdit(key, value)))
}

func policyEdit(key, value string) stack.Edit {
	return stack.Edit{Policy: map[string]string{key: value}}
}

func sizeEdit(size string) stack.Edit {
	return stack.Edit{Typed: map[string]string{"size": size}}
}

func (f *stackFixture) setSize(by, size string) {
	f.t.Helper()
	require.NoError(f.t, f.stack.Set(f.as(by, access.Operator), sizeEdit(size)))
}

// tend does what the scheduler would: a few rounds are enough for any one change.
func (f *stackFixture) tend() {
	f.t.Helper()
	for range 4 {
		_, err := f.st.ReconcileStacks(f.t.Context(), f.model.UUID())
		require.NoError(f.t, err)
	}
}

// tendAndClaim returns the order of the job that the scheduler makes ready, or nil.
func (f *stackFixture) tendAndClaim() *job.Order {
	f.t.Helper()
	f.tend()
	return f.claim()
}

// endPlan reports that a plan has found some changes.
func (f *stackFixture) endPlan(order *job.Order, changes job.Changes) job.ID {
	f.t.Helper()
	require.NotNil(f.t, order)
	require.Equal(f.t, job.Plan, order.Kind)
	f.report(order, job.Report{Result: &job.Result{Status: job.Succeeded, Plan: &job.SavedPlan{Changes: changes, Files: []byte{1}}}})
	return order.Job
}

// endApply has a job that was claimed succeed with a state.
func (f *stackFixture) endApply(order *job.Order, stateFile []byte) {
	f.t.Helper()
	require.NotNil(f.t, order)
	require.NoError(f.t, f.beginApply(order))
	f.report(order, job.Report{State: stateFile, Result: succeeded})
}

// planAs has a user make a plan.
func (f *stackFixture) planAs(by string, changes job.Changes) job.ID {
	f.t.Helper()
	_, err := f.stack.Queue(f.t.Context(), "", state.NewJob{Kind: job.Plan, By: by})
	require.NoError(f.t, err)
	return f.endPlan(f.claim(), changes)
}

func (f *stackFixture) applyPlan(plan job.ID) error {
	_, err := f.stack.QueuePlan(f.t.Context(), "", plan, "applier")
	return err
}

func (f *stackFixture) approve(plan job.ID, by string) error {
	_, err := f.st.ApproveJob(f.as(by, access.Operator), plan, by)
	return err
}

func (f *stackFixture) job(id job.ID) job.Job {
	f.t.Helper()
	found, _, err := f.st.Job(f.t.Context(), id)
	require.NoError(f.t, err)
	return found
}

// stateWithID returns a Terraform state that has one resource, and the output "id".
func stateWithID(serial int, id string, sensitive bool) []byte {
	return fmt.Appendf(nil, `{"version": 4, "lineage": "l", "serial": %d, "outputs": {"id": {"value": %q, "sensitive": %t}},
		"resources": [{"mode": "managed", "type": "vm", "name": "a", "instances": [{"attributes": {"id": "i-1"}}]}]}`, serial, id, sensitive)
}
