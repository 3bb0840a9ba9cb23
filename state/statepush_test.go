package state_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
)

func stateFromRegistry(registry string, serial int) []byte {
	return fmt.Appendf(nil, `{"version": 4, "terraform_version": "1.9.0", "lineage": "l", "serial": %d, "resources": [{"mode": "managed",
		"type": "vm", "name": "a", "provider": "provider[\"%sa/vm\"]", "instances": [{"attributes": {"id": "i-1"}}]}]}`, serial, registry)
}

func TestAStateThatTheOtherEngineWroteBringsItsEngineBack(t *testing.T) {
	d := newDesk(t, template.Module{})
	_, err := d.stack.Push(t.Context(), "", stateFromRegistry(template.TerraformRegistry, 1), false)
	require.NoError(t, err)
	converting := d.startApply()
	tofu := template.Engine{Name: template.Tofu, Version: "1.9.0"}
	require.NoError(t, d.st.Delivery(converting.Pass).BeginApply(t.Context(), job.ApplyIntent{Engine: tofu}))
	d.report(converting, job.Report{State: stateFromRegistry(template.TofuRegistry, 2), Result: succeeded})

	d.rollback(1)
	equal(t, d.queueAndClaim(job.Plan).Source.Engine.Name, template.Terraform)
	_, err = d.stack.Push(t.Context(), "", stateFromRegistry(template.TofuRegistry, 9), false)
	require.NoError(t, err)
	equal(t, d.queueAndClaim(job.Plan).Source.Engine.Name, template.Tofu)
}
