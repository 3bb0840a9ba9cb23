package follow

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/testing/property"
)

func TestMachineWorksOnlyIfAllItsPartsDo(t *testing.T) {
	assert.True(t, isWorking(workingMachine("0")))

	for name, spoil := range map[string]func(*croftv1.Machine){
		"being removed":      func(m *croftv1.Machine) { m.Life = "dying" },
		"powered off":        func(m *croftv1.Machine) { m.Instance.Status = "off" },
		"in its setup":       func(m *croftv1.Machine) { m.Agent.Status = "pending" },
		"agent disconnected": func(m *croftv1.Machine) { m.Agent.Connected = false },
		"run not started":    func(m *croftv1.Machine) { m.Run = &croftv1.Run{Status: "pending"} },
		"run failed lately":  func(m *croftv1.Machine) { m.Run = &croftv1.Run{Status: "running", Message: "exit 1"} },
	} {
		m := workingMachine("0")
		spoil(m)
		assert.False(t, isWorking(m), name)
	}
}

func TestReadyWaitsOrFails(t *testing.T) {
	starting := func(id string) *croftv1.Machine { return machineWithInstance(id, "allocating") }
	failed := func(id string) *croftv1.Machine { return machineWithInstance(id, "error") }

	tests := []struct {
		name   string
		names  []string
		status *Status

		wantSummary string
		wantReasons []string
		wantErr     string
	}{{
		name:        "no names mean every machine",
		status:      statusOf(workingMachine("0"), starting("1")),
		wantSummary: "1 of 2 ready",
		wantReasons: []string{"machine 1: it is allocating"},
	}, {
		name:        "a named host brings its containers, and nothing else",
		names:       []string{"0"},
		status:      statusOf(workingMachine("0"), starting("0/oci/0"), failed("1")),
		wantSummary: "1 of 2 ready",
		wantReasons: []string{"machine 0/oci/0: it is allocating"},
	}, {
		name:    "a machine that has failed ends the wait",
		status:  statusOf(starting("0"), failed("1")),
		wantErr: "machine 1: it is error",
	}, {
		name:    "a named container fails with its host",
		names:   []string{"0/oci/0"},
		status:  statusOf(failed("0"), starting("0/oci/0")),
		wantErr: "machine 0: it is error",
	}, {
		name:    "a failed host is reported once if it is named too",
		names:   []string{"0", "0/oci/0"},
		status:  statusOf(failed("0"), starting("0/oci/0")),
		wantErr: "machine 0: it is error",
	}, {
		name:        "a failed container gets a new chance with a new host",
		status:      statusOf(machineWithInstance("0", "destroying"), failed("0/oci/0")),
		wantSummary: "0 of 2 ready",
		wantReasons: []string{"machine 0: it is destroying", "machine 0/oci/0: it is error"},
	}, {
		name:        "a pool may still replace its failed machine",
		names:       []string{"web"},
		status:      withPool("web", "degraded", statusOf(madeByPool("web", failed("0")))),
		wantSummary: "0 of 1 ready",
		wantReasons: []string{"machine 0: it is error", "pool web: it is degraded"},
	}, {
		name:  "a ready pool can do without its other machines and containers",
		names: []string{"web"},
		status: withPool("web", "ready", statusOf(
			madeByPool("web", workingMachine("0")), madeByPool("web", starting("0/oci/0")), madeByPool("web", failed("1")),
		)),
		wantSummary: "1 of 1 ready, and 2 not waited for",
	}, {
		name:        "a pool does not decide for a container that a user has added",
		names:       []string{"web"},
		status:      withPool("web", "ready", statusOf(madeByPool("web", workingMachine("0")), starting("0/oci/0"))),
		wantSummary: "1 of 2 ready",
		wantReasons: []string{"machine 0/oci/0: it is allocating"},
	}, {
		name:    "a pool does not decide for a machine that is named",
		names:   []string{"web", "0"},
		status:  withPool("web", "ready", statusOf(madeByPool("web", failed("0")))),
		wantErr: "machine 0: it is error",
	}, {
		name:    "a pool that has failed ends the wait",
		status:  withPool("web", "error", statusOf()),
		wantErr: "pool web: it is error",
	}, {
		name:        "an expired pool, and one that is not named, are not waited for",
		names:       []string{"old"},
		status:      withPool("old", "expired", withPool("web", "error", statusOf())),
		wantSummary: "0 of 0 ready",
	}, {
		name:    "an unknown pool",
		names:   []string{"webs"},
		status:  withPool("web", "ready", statusOf()),
		wantErr: `there is no pool "webs"; did you mean "web"?`,
	}, {
		name:    "an unknown machine",
		names:   []string{"7"},
		status:  statusOf(),
		wantErr: `there is no machine 7 in model "ci"; list them with: croft machine list -m ci`,
	}}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			if test.wantErr != "" {
				_, err := Ready(test.names...)(test.status)
				assert.EqualError(t, err, test.wantErr)
				return
			}
			progress := judge(t, Ready(test.names...), test.status)
			assert.Equal(t, test.wantSummary, progress.summary())
			assert.Equal(t, test.wantReasons, progress.Reasons(5))
			assert.Equal(t, len(test.wantReasons) == 0, progress.Reached())
		})
	}
}

func TestNameThatDisappearsWasRemoved(t *testing.T) {
	goal := Ready("0")
	judge(t, goal, statusOf(machineWithInstance("0", "pending")))

	_, err := goal(statusOf())

	assert.EqualError(t, err, "0 was removed")
}

func TestNothingBecomesReadyInAModelThatIsBeingRemoved(t *testing.T) {
	status := statusOf()
	status.Model.Life = "dying"

	_, err := Ready()(status)

	assert.EqualError(t, err, "the model is being removed")
}

func TestEveryMachineIsCountedExactlyOnce(t *testing.T) {
	property.Check(t, 200, func(random *rand.Rand) {
		status := withPool("web", property.Pick(random, "ready", "scaling"), statusOf())
		for i := range random.IntN(8) {
			id := strconv.Itoa(i)
			m := property.Pick(random, workingMachine(id), machineWithInstance(id, "pending"))
			if property.Bool(random) {
				m = madeByPool("web", m)
			}
			status.Machines[id] = m
		}

		progress := judge(t, Ready(), status)

		assert.Equal(t, len(status.Machines), progress.Total+progress.NotWaitedFor)
		assert.Equal(t, progress.Total, progress.Done+len(progress.Waiting))
	})
}
