package inventory_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
)

func registered(m *inventory.Machine) { m.Runner.Status = inventory.RunnerRegistered }

func jobEndedAtForge(m *inventory.Machine) { m.Runner.JobEnded = true }

func TestARunnersStageFollowsItsMachine(t *testing.T) {
	waitsForSilentAgent := func(m *inventory.Machine) { m.Removal.Review = &inventory.Review{Reason: "it was last seen busy"} }
	for name, c := range map[string]struct {
		machine *inventory.Machine
		want    ci.Stage
	}{
		"alive":                   {machine: newMachine(registered), want: ci.Wanted},
		"dying":                   {machine: newMachine(registered, dying), want: ci.Draining},
		"dying without its agent": {machine: newMachine(registered, dying, waitsForSilentAgent), want: ci.Silent},
		"its run has ended":       {machine: newMachine(registered, runIs(inventory.Run{Final: true})), want: ci.Ended},
		"its job has ended":       {machine: newMachine(registered, dying, jobEndedAtForge), want: ci.Ended},
	} {
		assert.Equal(t, c.want, c.machine.RunnerStage(), name)
	}
}

func TestAMachineHasAJobByItsAgentsWordOrItsForges(t *testing.T) {
	listedAsWorking := func(m *inventory.Machine) { m.Runner.Working = true }
	exited := runIs(inventory.Run{Status: machine.RunExited, Final: true})
	for name, c := range map[string]struct {
		machine         *inventory.Machine
		hasJob, mayWork bool
	}{
		"no runner":                   {machine: newMachine()},
		"no runner, and busy":         {machine: newMachine(busy), hasJob: true},
		"a runner that waits":         {machine: newMachine(registered), mayWork: true},
		"the forge lists its job":     {machine: newMachine(registered, listedAsWorking), hasJob: true, mayWork: true},
		"the forge's list is behind":  {machine: newMachine(registered, listedAsWorking, exited)},
		"the forge has ended the job": {machine: newMachine(registered, busy, jobEndedAtForge)},
	} {
		assert.Equal(t, c.hasJob, c.machine.HasJob(), name)
		assert.Equal(t, c.mayWork, c.machine.RunnerMayWork(), name)
	}
}

func TestARunnerIsRegisteredOnlyOnceItsInstanceAndItsAgentAreThere(t *testing.T) {
	pending := func(m *inventory.Machine) { m.Runner.Status = inventory.RunnerPending }
	assert.True(t, newMachine(pending).AwaitsRegistration())

	for name, m := range map[string]*inventory.Machine{
		"no runner":     newMachine(),
		"registered":    newMachine(registered),
		"no instance":   newMachine(pending, withoutInstance),
		"to be booted":  newMachine(pending, func(m *inventory.Machine) { m.Instance.BootWanted = true }),
		"failed":        newMachine(pending, agentIs(machine.AgentFailed)),
		"being removed": newMachine(pending, dying),
	} {
		assert.False(t, m.AwaitsRegistration(), name)
	}
}
