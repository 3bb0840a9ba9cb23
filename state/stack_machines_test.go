package state_test

import (
	"encoding/json"
	"regexp"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/state"
)

var joinSecretInUserData = regexp.MustCompile(`"join_secret":"(.*?)"`)

// declaredMachineFixture is a stackFixture whose template declares the machine "web".
type declaredMachineFixture struct {
	*stackFixture

	// userData is what the stack's jobs are given for the machine. It is empty before the first job.
	userData string
}

// startApplyingPlan returns a new job that has been permitted to apply a plan, in which the machine
// has the given instance. It also checks that every job is given the same user data.
func (f *declaredMachineFixture) startApplyingPlan(planned instance.ID) *job.Order {
	f.t.Helper()
	order := f.queueAndClaim(job.Apply)

	var variables map[string]map[string]string
	require.NoError(f.t, json.Unmarshal(order.Variables, &variables))
	userData := variables[template.UserDataVariable]["web"]
	if f.userData != "" {
		require.Equal(f.t, f.userData, userData)
	}
	f.userData = userData

	intent := job.ApplyIntent{Machines: map[string]instance.ID{"web": planned}}
	require.NoError(f.t, f.st.Delivery(order.Pass).BeginApply(f.t.Context(), intent))
	return order
}

// join has an agent join with the secret in the user data, and report that it has started.
func (f *declaredMachineFixture) join(agentName string) error {
	secret := joinSecretInUserData.FindStringSubmatch(f.userData)[1]
	credential := agentCredential(agentName)
	if err := f.model.Join(f.t.Context(), "0", secret, credential); err != nil {
		return err
	}
	started := inventory.Report{Version: "1", Status: machine.AgentStarted}
	return f.model.Agent("0", credential).Report(f.t.Context(), started)
}

func TestOnlyAnApplyThatReplacesAMachineLetsOneMoreAgentJoin(t *testing.T) {
	// A plan does not know the id of an instance that its apply may make.
	const unknownID instance.ID = ""
	f := &declaredMachineFixture{stackFixture: newStackFixture(t, template.Module{Machines: []string{"web"}})}

	// The first apply makes the machine, and its job ends when the agent has joined.
	order := f.startApplyingPlan(unknownID)
	f.report(order, job.Report{State: stateWithMachine(1, "i-1"), Result: succeeded})
	require.Equal(t, job.Running, f.jobStatus(order))
	require.NoError(t, f.join("a"))
	require.Equal(t, job.Succeeded, f.jobStatus(order))
	provisioned, err := f.model.Provisioner(machine.CloudOwner).Machines(t.Context(), []machine.ID{"0"})
	require.NoError(t, err)
	require.Empty(t, provisioned, "the cloud's provisioner does not see a stack's machine")

	// The plan keeps the instance.
	order = f.startApplyingPlan("i-1")
	require.ErrorIs(t, f.join("b"), errors.Unauthorized)
	f.report(order, job.Report{Result: succeeded})

	// The plan does not know the id, and the id stays the same.
	order = f.startApplyingPlan(unknownID)
	f.report(order, job.Report{Result: succeeded})
	require.ErrorIs(t, f.join("b"), errors.Unauthorized)

	// The instance is replaced, and the new agent joins before the apply has ended.
	order = f.startApplyingPlan(unknownID)
	require.NoError(t, f.join("a"))
	require.NoError(t, f.join("b"))
	require.ErrorIs(t, f.join("a"), errors.Unauthorized)
	f.report(order, job.Report{State: stateWithMachine(2, "i-2"), Result: succeeded})
	require.Equal(t, job.Succeeded, f.jobStatus(order))

	// The instance is replaced, and the new agent joins after the apply has ended.
	order = f.startApplyingPlan(unknownID)
	f.report(order, job.Report{State: stateWithMachine(3, "i-3"), Result: succeeded})
	require.Equal(t, job.Running, f.jobStatus(order))
	require.NoError(t, f.join("c"))
	require.ErrorIs(t, f.join("d"), errors.Unauthorized)
	require.Equal(t, job.Succeeded, f.jobStatus(order))

	// A new agent joins, but the apply fails with the old id in its output. The next apply only
	// corrects the output.
	order = f.startApplyingPlan(unknownID)
	require.NoError(t, f.join("d"))
	f.report(order, job.Report{State: stateWithMachine(4, "i-3"), Result: failed})
	order = f.startApplyingPlan("i-4")
	f.report(order, job.Report{State: stateWithMachine(5, "i-4"), Result: succeeded})
	require.ErrorIs(t, f.join("e"), errors.Unauthorized)
	require.Equal(t, job.Succeeded, f.jobStatus(order))

	// An apply fails in the same way with an id that its plan knew. The next apply replaces the
	// instance again.
	order = f.startApplyingPlan("i-5")
	require.NoError(t, f.join("e"))
	f.report(order, job.Report{State: stateWithMachine(6, "i-4"), Result: failed})
	f.startApplyingPlan("i-6")
	require.NoError(t, f.join("f"))
}

func TestADestroyDropsTheMachinesOfALostJobThatNeverJoined(t *testing.T) {
	f := newStackFixture(t, template.Module{Machines: []string{"web"}})
	f.loseApply()

	f.queue(job.Destroy)

	_, err := f.model.Machine(t.Context(), "0")
	assert.ErrorIs(t, err, errors.NotFound)
}

func TestAFailingStoreOfAgentsRefusesOnlyAJobThatDeclaresANewMachine(t *testing.T) {
	agents := &agentStore{}
	cfg := newConfig(t)
	cfg.Discovery = agents.discovery
	f := newStackFixtureWithConfig(t, cfg, template.Module{Machines: []string{"web"}})
	queuePlan := func() error {
		_, err := f.stack.Queue(t.Context(), "", state.NewJob{Kind: job.Plan, Options: job.Options{Destroy: true}})
		return err
	}

	agents.failing = true
	assert.ErrorIs(t, queuePlan(), errAgentStore)

	agents.failing = false
	require.NoError(t, queuePlan())

	agents.failing = true
	assert.NoError(t, queuePlan(), "the earlier job has declared the machine")
}
