package inventory_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/work"
)

// at returns the time that is so many minutes into the tests' day.
func at(minute int) time.Time {
	return time.Date(2030, 1, 1, 0, minute, 0, 0, time.UTC)
}

// A change makes a machine differ from the one that newMachine begins with.
type change func(*inventory.Machine)

// newMachine returns a ready machine without a run script, with the changes applied. It was made
// at minute 0, got its instance at minute 1, and started at minute 2.
func newMachine(changes ...change) *inventory.Machine {
	m := &inventory.Machine{
		ID:       "0",
		Life:     machine.Alive,
		Created:  at(0),
		Attempt:  inventory.Attempt{Token: "token"},
		Instance: inventory.Instance{ID: "i-0", Status: instance.Running, Since: at(1), Message: "from the cloud"},
		Agent:    inventory.Agent{Status: machine.AgentStarted, Since: at(2), Joined: true, Message: "from the agent"},
	}
	for _, change := range changes {
		change(m)
	}
	return m
}

func instanceIs(status instance.Status) change {
	return func(m *inventory.Machine) { m.Instance.Status = status }
}

func agentIs(status machine.AgentStatus) change {
	return func(m *inventory.Machine) { m.Agent.Status = status }
}

// runIs gives the machine a run script, which has stood so since minute 3.
func runIs(run inventory.Run) change {
	return func(m *inventory.Machine) {
		m.Run = run
		m.RunSince = at(3)
	}
}

func dying(m *inventory.Machine) { m.Life = machine.Dying }

// conditions names all the conditions that hold for a machine.
func conditions(m *inventory.Machine) []string {
	_, up := m.Up()
	var names []string
	for name, holds := range map[string]bool{
		"ready":   m.Ready(),
		"serving": m.Serving(),
		"up":      up,
		"spent":   m.HasFinishedRun(),
		"off":     m.Off(),
		"down":    m.Down(),
		"failed":  m.Failed(),
	} {
		if holds {
			names = append(names, name)
		}
	}
	return names
}

func TestAMachinesConditionsFollowFromItsRecord(t *testing.T) {
	off := instanceIs(instance.PoweredOff)
	down := agentIs(machine.AgentDown)

	for name, test := range map[string]struct {
		machine *inventory.Machine
		want    []string
		trouble string
	}{
		"without a run": {machine: newMachine(), want: []string{"ready", "serving", "up"}},
		"running": {
			machine: newMachine(runIs(inventory.Run{Status: machine.RunRunning})),
			want:    []string{"ready", "serving", "up"},
		},
		"before its run": {
			machine: newMachine(runIs(inventory.Run{Status: machine.RunPending})),
			want:    []string{"ready"},
		},
		"running after a failure": {
			machine: newMachine(runIs(inventory.Run{Status: machine.RunRunning, Message: "exit 1"})),
			want:    []string{"ready"},
			trouble: "exit 1",
		},
		"between two runs": {
			machine: newMachine(runIs(inventory.Run{Status: machine.RunExited})),
			want:    []string{"ready", "serving"},
		},
		"after its only run": {
			machine: newMachine(runIs(inventory.Run{Status: machine.RunExited, Final: true})),
			want:    []string{"ready", "serving", "spent"},
		},
		"after its only run failed": {
			machine: newMachine(runIs(inventory.Run{Status: machine.RunFailed, Final: true, Message: "exit 1"})),
			want:    []string{"ready"},
			trouble: "exit 1",
		},
		"dying":                   {machine: newMachine(dying)},
		"off by a list that lags": {machine: newMachine(off)},
		"off while it sets up":    {machine: newMachine(off, agentIs(machine.AgentPending))},
		"down":                    {machine: newMachine(down), want: []string{"down"}, trouble: "its agent is down"},
		"off": {
			machine: newMachine(off, down),
			want:    []string{"off", "down"},
			trouble: "its agent is down",
		},
		"missing": {
			machine: newMachine(instanceIs(instance.Missing), down),
			want:    []string{"failed"},
			trouble: "from the cloud",
		},
		"unable to start": {
			machine: newMachine(instanceIs(instance.Failed)),
			want:    []string{"failed"},
			trouble: "from the cloud",
		},
		"with a failed agent": {
			machine: newMachine(agentIs(machine.AgentFailed)),
			want:    []string{"failed"},
			trouble: "from the agent",
		},
		"dying with a failed agent": {
			machine: newMachine(agentIs(machine.AgentFailed), dying),
			trouble: "from the agent",
		},
	} {
		assert.ElementsMatch(t, test.want, conditions(test.machine), name)
		assert.Equal(t, test.trouble, test.machine.Trouble(), name)
	}
}

func TestAMachineIsUncertainBetweenItsAttemptAndItsInstance(t *testing.T) {
	m := &inventory.Machine{}
	assert.False(t, m.Uncertain())

	m.Attempt.Token = "token"
	assert.True(t, m.Uncertain())

	m.Instance.ID = "i-0"
	assert.False(t, m.Uncertain())
}

func TestAMachineHasOneOwner(t *testing.T) {
	for want, m := range map[machine.Owner]*inventory.Machine{
		"cloud":     {ID: "3"},
		"3/oci":     {ID: "3/oci/0"},
		"stack/net": {ID: "3", Stack: "net"},
		"enlisted":  {ID: "3", Enlisted: true},
	} {
		assert.Equal(t, want, m.Owner())
	}
}

func TestTheRecordGivesBackTheAgentsReport(t *testing.T) {
	run := inventory.Run{Status: machine.RunRunning, Restarts: 2}
	m := newMachine(runIs(run))
	m.Agent.Version = "1.2"
	m.WasBusy = true

	want := inventory.Report{
		Version: "1.2",
		Status:  machine.AgentStarted,
		Message: "from the agent",
		Run:     run,
		WasBusy: true,
	}
	assert.Equal(t, want, m.Report())
}

func TestOnlyAPoolsScriptsGetThePoolsVariables(t *testing.T) {
	m := &inventory.Machine{ID: "3", Name: "web-3", Membership: inventory.Membership{Index: 2}}
	recipe := work.Recipe{Env: map[string]string{"PORT": "80"}}
	want := map[string]string{"CROFT_MODEL": "ci", "CROFT_MACHINE": "3", "CROFT_NAME": "web-3", "PORT": "80"}
	assert.Equal(t, want, m.Environment("ci", recipe))

	m.Pool = "web"
	want["CROFT_POOL"] = "web"
	want["CROFT_INDEX"] = "2"
	assert.Equal(t, want, m.Environment("ci", recipe))
}

func TestThePhasesOfAStartLeaveNoGap(t *testing.T) {
	start := inventory.Start{Created: at(0), Attempted: at(1), Running: at(2), Joined: at(3), Started: at(4)}
	want := []inventory.Phase{
		{Name: "queued", Began: at(0), Ended: at(1)},
		{Name: "cloud", Began: at(1), Ended: at(2)},
		{Name: "boot", Began: at(2), Ended: at(3)},
		{Name: "setup", Began: at(3), Ended: at(4)},
	}
	assert.Equal(t, want, start.Phases())
}
