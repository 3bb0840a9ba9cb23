package executor

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/worker/internal/terraform"
)

func newTestOutput(step terraform.Step) *stepOutput {
	return newJobRunner(&sharedResources{}, &job.Order{Secrets: []string{testSecret}}).newStepOutput(step)
}

func plainText(level job.Level, text string) terraform.Event {
	return terraform.Event{Level: level, Text: text, PlainText: true}
}

func TestTheFirstErrorTakesInThePlainLinesThatFollowIt(t *testing.T) {
	headline := plainText(job.Error, "Error: bad")
	filling := strings.Repeat("x", 2000-len("bad: "))
	tests := []struct {
		name   string
		events []terraform.Event
		want   string
	}{
		{name: "no error", events: []terraform.Event{plainText(job.Info, "fine")}},
		{
			name:   "a message in JSON is whole",
			events: []terraform.Event{{Level: job.Error, Text: "Error: bad " + testSecret}, plainText(job.Info, "else")},
			want:   "bad ***",
		},
		{
			name:   "plain lines follow",
			events: []terraform.Event{headline, plainText(job.Info, "very"), plainText(job.Info, "much")},
			want:   "bad: very much",
		},
		{
			name:   "a second error ends it",
			events: []terraform.Event{headline, plainText(job.Error, "Error: worse"), plainText(job.Info, "else")},
			want:   "bad:",
		},
		{name: "JSON ends it", events: []terraform.Event{headline, {Level: job.Info, Text: "else"}}, want: "bad:"},
		{
			name:   "2000 bytes end it",
			events: []terraform.Event{headline, plainText(job.Info, filling), plainText(job.Info, "else")},
			want:   "bad: " + filling,
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			output := newTestOutput(terraform.Init)
			for _, event := range test.events {
				output.handle(event)
			}
			assert.Equal(t, test.want, output.firstError)
		})
	}
}

func TestSecretsStayPutWhenProvisionersPrintThemInPieces(t *testing.T) {
	output := newTestOutput(terraform.Apply)

	output.handle(terraform.Event{ProvisionedResource: "vm.a", Text: "the-secret"})
	output.handle(terraform.Event{ProvisionedResource: `vm.b["` + testSecret + `"]`, Text: "between"})
	output.handle(terraform.Event{ProvisionedResource: "vm.a", Text: "-value"})

	assert.Equal(t, []string{"vm.a: ***", `vm.b["***"]: between`, "vm.a: ***"}, takeTexts(output.log))
}

func TestAPlansChangesCountOutputsOnEitherSideOfItsSummary(t *testing.T) {
	output := newTestOutput(terraform.Plan)
	output.summaryIsRedundant = true

	output.handle(terraform.Event{ChangedOutputs: 1})
	output.handle(terraform.Event{Level: job.Info, Text: "1 to add", Summary: &job.Changes{Add: 1}})
	output.handle(terraform.Event{ChangedOutputs: 2})

	assert.Equal(t, job.Changes{Add: 1, Outputs: 3}, output.changes)
	assert.Equal(t, job.Debug, output.log.nextBatch().lines[0].Level)
}

func TestAnApplyDoesNotLogItsPlanAgain(t *testing.T) {
	for step, want := range map[terraform.Step][]string{terraform.Plan: {"to create"}, terraform.Apply: nil} {
		output := newTestOutput(step)
		output.handle(terraform.Event{Text: "to create", Planned: &terraform.PlannedAction{}})
		output.handle(plainText(job.Info, " "))
		assert.Equal(t, want, takeTexts(output.log))
	}
}

func TestProgressIsTheShareOfThePlannedResourcesThatAreDone(t *testing.T) {
	created := job.JournalEntry{Resource: job.Resource{Address: "vm.a"}}
	for planned, wantPercent := range map[int]int{0: 0, 2: 100, 3: 66} {
		output := newTestOutput(terraform.Apply)
		output.resourcesPlanned = planned

		output.handle(terraform.Event{ResourceDone: true, JournalEntry: &created})
		output.handle(terraform.Event{ResourceDone: true})

		want := progressBatch{percent: wantPercent, journal: []job.JournalEntry{created}}
		assert.Equal(t, want, output.progress.nextBatch())
	}
}
