package state_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/state"
)

func TestAFetchedModuleReadsNoUnknownWorkspaceOverAPushedState(t *testing.T) {
	d := newDesk(t, template.Module{})
	beginReading := func() error {
		order := d.startApply()
		err := d.st.Delivery(order.Pass).BeginApply(t.Context(), job.ApplyIntent{ReadsWorkspace: true})
		d.report(order, job.Report{Result: &job.Result{Status: job.Failed}})
		return err
	}
	require.NoError(t, beginReading())
	d.applyResource(1)
	require.NoError(t, beginReading())

	_, err := d.stack.Push(t.Context(), "", stateWithResource(2), false)
	require.NoError(t, err)
	is(t, beginReading(), state.ErrConflict)
	require.NoError(t, d.stack.Set(t.Context(), stack.Edit{Set: stack.Settings{Workspace: stack.DefaultWorkspace}}))
	require.NoError(t, beginReading())
}
