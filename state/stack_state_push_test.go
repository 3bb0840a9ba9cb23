package state_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/state"
)

// stateFromRegistry returns a Terraform state whose provider is from a registry. The registry shows
// which engine wrote the state.
func stateFromRegistry(registry string, serial int) []byte {
	return fmt.Appendf(nil, `{"version": 4, "terraform_version": "1.9.0", "lineage": "l", "serial": %d,
		"resources": [{"mode": "managed", "type": "vm", "name": "a", "provider": "provider[\"%sa/vm\"]",
			"instances": [{"attributes": {"id": "i-1"}}]}]}`, serial, registry)
}

func (f *stackFixture) pushState(stateFile []byte) {
	f.t.Helper()
	_, err := f.stack.Push(f.t.Context(), "", stateFile, false)
	require.NoError(f.t, err)
}

func TestAStateThatTheOtherEngineWroteBringsItsEngineBack(t *testing.T) {
	f := newStackFixture(t, template.Module{})
	f.pushState(stateFromRegistry(template.TerraformRegistry, 1))
	converting := f.queueAndClaim(job.Apply)
	withTofu := job.ApplyIntent{Engine: template.Engine{Name: template.Tofu, Version: "1.9.0"}}
	require.NoError(t, f.st.Delivery(converting.Pass).BeginApply(t.Context(), withTofu))
	f.report(converting, job.Report{State: stateFromRegistry(template.TofuRegistry, 2), Result: succeeded})

	f.rollBackTo(1)
	afterRollback := f.queueAndClaim(job.Plan)
	assert.Equal(t, template.Terraform, afterRollback.Source.Engine.Name)

	f.pushState(stateFromRegistry(template.TofuRegistry, 9))
	afterPush := f.queueAndClaim(job.Plan)
	assert.Equal(t, template.Tofu, afterPush.Source.Engine.Name)
}

func TestAFetchedModuleReadsNoUnknownWorkspaceOverAPushedState(t *testing.T) {
	f := newStackFixture(t, template.Module{})
	tryApplyThatReadsWorkspace := func() error {
		order := f.queueAndClaim(job.Apply)
		err := f.st.Delivery(order.Pass).BeginApply(t.Context(), job.ApplyIntent{ReadsWorkspace: true})
		f.report(order, job.Report{Result: failed})
		return err
	}
	assert.NoError(t, tryApplyThatReadsWorkspace(), "the stack has no state")

	f.runApply(stateWithResource(1))
	assert.NoError(t, tryApplyThatReadsWorkspace(), "the stack's own job wrote its state")

	f.pushState(stateWithResource(2))
	assert.ErrorIs(t, tryApplyThatReadsWorkspace(), state.ErrConflict)

	require.NoError(t, f.stack.Set(t.Context(), stack.Edit{Set: stack.Settings{Workspace: stack.DefaultWorkspace}}))
	assert.NoError(t, tryApplyThatReadsWorkspace(), "the user has named the workspace")
}
