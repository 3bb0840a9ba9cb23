package state_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
)

func TestSecretsStayPutInTheIDsOfUnrecordedResources(t *testing.T) {
	key := template.Parameter{Name: "key", Sensitive: true, Default: []byte(`"hunter2"`)}
	f := newStackFixture(t, template.Module{Parameters: []template.Parameter{key}})
	order := f.startApplying()

	f.report(order, job.Report{
		Journal: []job.JournalEntry{
			{Resource: job.Resource{Address: "vm.a", ID: "hunter2/a"}},
			{Resource: job.Resource{Address: "vm.b", ID: "hunter2/b"}},
		},
		State: []byte(`{"version": 4, "lineage": "l", "resources": [
			{"mode": "managed", "type": "vm", "name": "a", "instances": [{"attributes": {"id": "hunter2/a"}}]}]}`),
		Result: succeeded,
	})

	detail := f.stackDetail()
	masked := job.Resource{Address: "vm.b", ID: "***/b"}
	assert.Equal(t, []stack.Unrecorded{{Resource: masked, Job: order.Job}}, detail.Unrecorded)
	require.Len(t, detail.Resources, 1)
	assert.Equal(t, "***/a", detail.Resources[0].ID)
}

func TestAnAddressOfAnyLengthIsNotedAndForgotten(t *testing.T) {
	f := newStackFixture(t, template.Module{})
	key := incompressibleText(10_000)
	kept := job.Resource{Address: `vm.kept["` + key + `"]`, ID: "i-2"}
	gone := job.Resource{Address: `vm.gone["` + key + `"]`, ID: "i-3"}
	order := f.startApplying()

	f.report(order, job.Report{
		Journal: []job.JournalEntry{{Resource: kept}, {Resource: gone}, {Resource: kept}, {Resource: gone, Gone: true}},
		State:   stateWithResource(1),
		Result:  succeeded,
	})
	assert.Equal(t, job.Succeeded, f.jobStatus(order))
	assert.Equal(t, []stack.Unrecorded{{Resource: kept, Job: order.Job}}, f.stackDetail().Unrecorded)

	require.NoError(t, f.stack.Forget(t.Context(), []string{kept.Address}))
	assert.Empty(t, f.stackDetail().Unrecorded)
}
