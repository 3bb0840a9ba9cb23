package view

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
)

func newMachine(id, agentStatus, instanceStatus string) *croftv1.Machine {
	return &croftv1.Machine{
		Id:       id,
		Life:     "alive",
		Agent:    &croftv1.Agent{Status: agentStatus},
		Instance: &croftv1.Instance{Status: instanceStatus},
	}
}

func streamOf(machines ...*croftv1.Machine) MachineStream {
	return output.StreamOf(machines)
}

func TestMachineTableHasARowForEachMachine(t *testing.T) {
	pooled := newMachine("0", "started", "running")
	pooled.Pool = new("web")
	pooled.Instance = &croftv1.Instance{Status: "running", Id: "i-0", Zone: "a", Addresses: []string{"192.0.2.1", "::1"}}
	pooled.Run = &croftv1.Run{Status: "running", Restarts: 1}
	declared := newMachine("1", "started", "running")
	declared.Stack = new("lab")
	declared.Busy = true
	declared.Life = "dying"
	leaving := newMachine("2", "stopped", "destroying")
	leaving.Life = "dead"
	leaving.Instance.Message = "trying again"

	assert.Equal(t, `
MACHINE|POOL|AGENT|INSTANCE|RUN|ID|ZONE|ADDRESS|MESSAGE
0|web|started|running|running (restarts: 1)|i-0|a|192.0.2.1
1|stack/lab|started|running|busy|-|-|-|being removed
2|-|stopped|destroying|-|-|-|-|being removed: trying again
`, printed(func(w io.Writer) { assert.NoError(t, Machines(w, streamOf(pooled, declared, leaving))) }))
}

func TestEmptyColumnsAreLeftOutMostlyOnALivePicture(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	tests := []struct {
		live     bool
		instance *croftv1.Instance
		want     string
	}{
		{live: false, want: "MACHINE POOL AGENT INSTANCE ID ZONE ADDRESS MESSAGE"},
		{live: true, instance: &croftv1.Instance{Id: "i-0"}, want: "MACHINE POOL AGENT INSTANCE MESSAGE"},
		{live: true, instance: &croftv1.Instance{Zone: "a"}, want: "MACHINE POOL AGENT INSTANCE ZONE MESSAGE"},
		{
			live:     true,
			instance: &croftv1.Instance{Addresses: []string{"::1"}},
			want:     "MACHINE POOL AGENT INSTANCE ADDRESS MESSAGE",
		},
	}
	for _, test := range tests {
		frame := &output.Frame{ForTerminal: test.live}

		assert.NoError(t, Machines(frame, streamOf(&croftv1.Machine{Id: "0"}, &croftv1.Machine{Id: "1", Instance: test.instance})))

		headings, _, _ := strings.Cut(frame.String(), "\n")
		assert.Equal(t, strings.Fields(test.want), strings.Fields(headings))
	}
}

func TestAgentsMessageComesFirstOnlyWhileTheInstanceRuns(t *testing.T) {
	message := func(instanceStatus, ofAgent, ofInstance string) string {
		return MachineMessage(&croftv1.Machine{
			Agent:    &croftv1.Agent{Message: ofAgent},
			Instance: &croftv1.Instance{Status: instanceStatus, Message: ofInstance},
		})
	}

	assert.Equal(t, "agent", message("running", "agent", "instance"))
	assert.Equal(t, "instance", message("running", "", "instance"))
	assert.Equal(t, "instance", message("off", "agent", "instance"))
	assert.Equal(t, "agent", message("off", "agent", ""))
}

func TestOneMachineShowsOnlyTheFactsThatItHas(t *testing.T) {
	m := newMachine("3", "pending", "error")
	m.Instance.Since = noon()
	response := &croftv1.GetMachineResponse{Machine: m}
	assert.NotContains(t, MachineData(response), "console")

	response.Console = []string{"booting", "panic"}

	assert.Equal(t, `
Machine|3
Life|alive
Instance|error
  since|2030-01-31T12:00:00Z
Agent|pending

The end of its console:
  booting
  panic
`, printed(func(w io.Writer) { Machine(w, response) }))
	assert.Equal(t, []string{"booting", "panic"}, MachineData(response)["console"])
}

func TestHistoryAndLogBeginWithTheTime(t *testing.T) {
	assert.Equal(t, `
TIME|OF|STATUS|MESSAGE
2030-01-31T12:00:00Z|agent|down|silent
2030-01-31T12:00:00Z run|hello
`, printed(func(w io.Writer) {
		MachineHistory(w, []*croftv1.Event{{Time: noon(), Subject: "agent", Status: "down", Message: "silent"}})
		MachineLog(w, []*croftv1.MachineLogLine{{Time: noon(), Source: "run", Text: "hello"}})
	}))
}

func TestSeveralMachinesAreCounted(t *testing.T) {
	assert.Equal(t, "\nAdded machine 0\nAdded 2 machines: 1, 2\n", printed(func(w io.Writer) {
		MachinesActedOn(w, "Added", []string{"0"})
		MachinesActedOn(w, "Added", []string{"1", "2"})
	}))
}

func TestRemovalSaysWhatBecomesOfTheInstance(t *testing.T) {
	removals := []*croftv1.Removal{
		{Machine: "0", Busy: true},
		{Machine: "1", Instance: "i-1"},
		{Machine: "2", Instance: "i-2", Busy: true},
		{Machine: "3", Instance: "i-3", Busy: true, Kept: true},
		{Machine: "4", Instance: "i-4", Ends: []string{"c-1"}},
	}

	assert.Equal(t, `
Removing machine 0
Removing machine 1, with its instance i-1
Removing machine 2, with its instance i-2, once it is no longer busy
Removing machine 3; its instance i-3 is kept
Removing machine 4, with its instance i-4 and the kept containers in it: c-1
Would remove machine 0
`, printed(func(w io.Writer) {
		Removals(w, removals, false)
		Removals(w, removals[:1], true)
	}))
}
