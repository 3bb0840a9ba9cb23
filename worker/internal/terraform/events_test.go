package terraform

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/job"
)

func TestEachTypeOfMessageFillsInItsPartOfAnEvent(t *testing.T) {
	const hook = `"resource": {"addr": "vm.a"}, "id_value": "i-1"`
	resource := job.Resource{Address: "vm.a", ID: "i-1"}
	tests := []struct {
		name, line string
		want       Event
	}{
		{
			name: "any message",
			line: `{"type": "log", "@message": "hello", "@timestamp": "2026-01-02T03:04:05Z"}`,
			want: Event{Level: job.Info, Text: "hello", Time: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)},
		},
		{name: "the version", line: `{"type": "version"}`, want: Event{Level: job.Debug}},
		{
			name: "a planned change",
			line: `{"type": "planned_change", "change": {"action": "create", "resource": {"addr": "vm.a"}}}`,
			want: Event{Level: job.Info, Planned: new(planned("create", "vm.a"))},
		},
		{
			name: "an ephemeral resource",
			line: `{"type": "planned_change", "change": {"action": "open", "resource": {"addr": "key.a"}}}`,
			want: Event{Level: job.Debug, Planned: new(planned("open", "key.a"))},
		},
		{
			name: "a planned invocation",
			line: `{"type": "planned_action_invocation"}`,
			want: Event{Level: job.Info, Planned: new(planned("invoke", ""))},
		},
		{
			name: "the summary of a plan",
			line: `{"type": "change_summary",
				"changes": {"add": 1, "change": 2, "remove": 3, "import": 4, "operation": "plan"}}`,
			want: Event{Level: job.Info, Summary: &job.Changes{Add: 1, Change: 2, Destroy: 3, Import: 4}},
		},
		{
			name: "the summary of a destroy",
			line: `{"type": "change_summary", "changes": {"remove": 1, "operation": "destroy"}}`,
			want: Event{Level: job.Info, Summary: &job.Changes{Destroy: 1}, SummaryIsOfApply: true},
		},
		{
			name: "outputs",
			line: `{"type": "outputs", "outputs": {"a": {"action": "create"}, "b": {"action": "noop"}, "c": {}}}`,
			want: Event{Level: job.Debug, ChangedOutputs: 1},
		},
		{
			name: "a resource was created",
			line: `{"type": "apply_complete", "hook": {"action": "create", ` + hook + `}}`,
			want: Event{Level: job.Info, ResourceDone: true, JournalEntry: &job.JournalEntry{Resource: resource}},
		},
		{
			name: "a resource was destroyed",
			line: `{"type": "apply_complete", "hook": {"action": "delete", ` + hook + `}}`,
			want: Event{
				Level:        job.Info,
				ResourceDone: true,
				JournalEntry: &job.JournalEntry{Resource: resource, Gone: true},
			},
		},
		{
			name: "a resource was changed",
			line: `{"type": "apply_complete", "hook": {"action": "update", ` + hook + `}}`,
			want: Event{Level: job.Info, ResourceDone: true},
		},
		{
			name: "a data source was read",
			line: `{"type": "apply_complete", "hook": {"action": "read", ` + hook + `}}`,
			want: Event{Level: job.Info},
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			test.want.Source = job.FromEngine
			assert.Equal(t, test.want, parseEvent([]byte(test.line)))
		})
	}
}

func TestAProvisionersOutputNamesItsResource(t *testing.T) {
	line := `{"type": "provision_progress", "@message": "vm.a: hi",
		"hook": {"resource": {"addr": "vm.a"}, "output": "hi"}}`
	want := Event{Level: job.Info, Source: job.FromProvisioner, Text: "hi", ProvisionedResource: "vm.a"}
	assert.Equal(t, want, parseEvent([]byte(line)))
}

func TestTheEnginesLevelsMapToThoseOfAJob(t *testing.T) {
	for level, want := range map[string]job.Level{
		"trace": job.Debug,
		"debug": job.Debug,
		"info":  job.Info,
		"warn":  job.Warning,
		"error": job.Error,
		"new":   job.Info,
	} {
		event := parseEvent(fmt.Appendf(nil, `{"type": "log", "@level": %q}`, level))
		assert.Equal(t, want, event.Level, level)
	}
}

func TestALineThatIsNoMessageGetsItsLevelFromItsPrefix(t *testing.T) {
	for line, level := range map[string]job.Level{
		"Initializing the backend...": job.Info,
		"no Error: here":              job.Info,
		`{"json": "without a type"}`:  job.Info,
		`{"type": "log", "cut`:        job.Info,
		"Warning: old":                job.Warning,
		"Error: bad":                  job.Error,
		"bwrap: no namespace":         job.Error,
		"panic: nil":                  job.Error,
	} {
		want := Event{Level: level, Source: job.FromEngine, Text: line, PlainText: true}
		assert.Equal(t, want, parseEvent([]byte(line+"\r\n")))
	}
}

func TestADiagnosticSaysWhereAndWhy(t *testing.T) {
	const position = `"range": {"filename": "main.tf", "start": {"line": 3}}`
	for diagnostic, want := range map[string]string{
		`null`:                  "Error: bad",
		`{}`:                    "Error: bad",
		`{"address": "vm.a"}`:   "Error: bad (vm.a)",
		`{` + position + `}`:    "Error: bad (main.tf:3)",
		`{"detail": " why \n"}`: "Error: bad: why",

		`{"address": "vm.a", "detail": "why", ` + position + `}`: "Error: bad (vm.a, main.tf:3): why",
	} {
		line := fmt.Appendf(nil, `{"type": "diagnostic", "@message": "Error: bad", "diagnostic": %s}`, diagnostic)
		assert.Equal(t, want, parseEvent(line).Text)
	}
}
