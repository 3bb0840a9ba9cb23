package view

import (
	"io"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/api/croftv1"
)

func printedStatus(t *testing.T, status *croftv1.Status) string {
	return printed(func(w io.Writer) { assert.NoError(t, Status(w, status, streamOf(status.GetMachines()...), " -m ci")) })
}

// addMachines adds some machines with the same statuses, and the next free ids.
func addMachines(status *croftv1.Status, count int, agentStatus, instanceStatus string) {
	for range count {
		id := strconv.Itoa(len(status.Machines))
		status.Machines = append(status.Machines, newMachine(id, agentStatus, instanceStatus))
	}
}

func TestStatusHasOnlyTheSectionsThatApply(t *testing.T) {
	status := &croftv1.Status{Model: &croftv1.Model{Name: "ci", Cloud: "local", Status: "available"}}
	assert.Equal(t, `
MODEL|CLOUD|STATUS|MESSAGE
ci|local|available

There are no machines to show.
`, printedStatus(t, status))

	status.Model.Kept = 1
	status.Pools = []*croftv1.Pool{{Name: "web", Ready: 1, Count: 2, Status: "scaling", Message: "adding 1"}}
	addMachines(status, 1, "started", "running")
	assert.Equal(t, `
MODEL|CLOUD|STATUS|MESSAGE
ci|local|available

POOL|READY|STATUS|MESSAGE
web|1/2|scaling|adding 1

MACHINE|POOL|AGENT|INSTANCE|ID|ZONE|ADDRESS|MESSAGE
0|-|started|running|-|-|-

0 strays and 1 kept instance; list them with: croft harvest -m ci
`, printedStatus(t, status))
}

func TestStatusPointsToStrays(t *testing.T) {
	assert.Contains(t, printedStatus(t, &croftv1.Status{Model: &croftv1.Model{Strays: 1}}), "1 stray and 0 kept instances")
}

func TestMoreThan500MachinesAreSummarised(t *testing.T) {
	status := &croftv1.Status{Model: &croftv1.Model{Name: "ci"}}
	addMachines(status, 499, "started", "running")
	addMachines(status, 1, "down", "running")
	assert.NotContains(t, printedStatus(t, status), "in all")

	addMachines(status, 1, "pending", "error")

	assert.Equal(t, `
MODEL|CLOUD|STATUS|MESSAGE
ci

MACHINE|POOL|AGENT|INSTANCE|ID|ZONE|ADDRESS|MESSAGE
500|-|pending|error|-|-|-
499|-|down|running|-|-|-

MACHINES|AGENT|INSTANCE
1|down|running
1|pending|error
499|started|running

501 in all, and 2 in trouble; list them with: croft machine list [--pool NAME] [--status STATUS] -m ci
`, printedStatus(t, status))
}

func TestSummaryListsAtMost30MachinesInTrouble(t *testing.T) {
	status := &croftv1.Status{}
	addMachines(status, 501, "started", "running")
	assert.NotContains(t, printedStatus(t, status), "MACHINE|")

	addMachines(status, 31, "down", "running")

	assert.Equal(t, 30, strings.Count(printedStatus(t, status), "|-|down|"))
	assert.Contains(t, printedStatus(t, status), "31 in trouble")
}

func TestSummaryListsTheWorstTroubleHoweverLateItComes(t *testing.T) {
	status := &croftv1.Status{}
	addMachines(status, 600, "down", "running")
	addMachines(status, 1, "pending", "error")

	assert.Contains(t, printedStatus(t, status), "MESSAGE\n600|-|pending|error|-|-|-\n0|-|down|")
	assert.Equal(t, 29, strings.Count(printedStatus(t, status), "|-|down|"))
}

func TestNoTableIsPrintedOfMachinesThatBreakOff(t *testing.T) {
	broken := func(yield func(*croftv1.Machine, error) bool) {
		if yield(newMachine("0", "started", "running"), nil) {
			yield(nil, assert.AnError)
		}
	}
	var written strings.Builder

	assert.ErrorIs(t, Status(&written, &croftv1.Status{}, broken, ""), assert.AnError)
	assert.ErrorIs(t, Machines(&written, broken), assert.AnError)
	assert.Empty(t, written.String())
}

func TestSeverityRanksWhatNeedsAttention(t *testing.T) {
	withMessage := func(instanceStatus, message string) *croftv1.Machine {
		return &croftv1.Machine{Instance: &croftv1.Instance{Status: instanceStatus, Message: message}}
	}

	assert.Equal(t, failedOrMissing, severityOf(newMachine("0", "error", "running")))
	assert.Equal(t, failedOrMissing, severityOf(newMachine("0", "down", "missing")))
	assert.Equal(t, notWorking, severityOf(newMachine("0", "started", "off")))
	assert.Equal(t, notWorking, severityOf(&croftv1.Machine{Run: &croftv1.Run{Message: "exited with 1"}}))
	assert.Equal(t, destroyIsFailing, severityOf(withMessage("destroying", "cannot destroy it")))
	assert.Equal(t, noTrouble, severityOf(withMessage("destroying", "under way")))
	assert.Equal(t, noTrouble, severityOf(withMessage("pending", "cannot start it yet")))
}

func TestStatusDataKeepsItsOrderAndHasEmptyLists(t *testing.T) {
	data := NewStatusData(&croftv1.Status{Model: &croftv1.Model{}}, streamOf())
	assert.Regexp(t, `^\{"model":\{.*\},"pools":\[\],"machines":\[\]\}`, asJSON(t, data))
	assert.Contains(t, asJSON(t, data.WithEveryKey()), `"machines":[],"drifted_stacks":[]}`)
}

func TestNextStepsSuitTheModel(t *testing.T) {
	status := &croftv1.Status{}
	steps := printed(func(w io.Writer) { NextSteps(w, status) })
	assert.Contains(t, steps, "croft machine add --wait")
	assert.NotContains(t, steps, "croft exec")

	status.Pools = []*croftv1.Pool{{Name: "db", Count: 1}, {Name: "web", Count: 3}}
	addMachines(status, 2, "started", "running")
	steps = printed(func(w io.Writer) { NextSteps(w, status) })
	assert.Contains(t, steps, "croft pool scale web 5 --wait")
	assert.Contains(t, steps, "croft exec 0 -t -- sh")
}
