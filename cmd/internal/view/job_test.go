package view

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/job"
)

func TestJobsErrorOutranksItsMessage(t *testing.T) {
	failed := &croftv1.Job{
		Id:       "7",
		Kind:     "import",
		Template: "net",
		Status:   "failed",
		Percent:  40,
		Created:  noon(),
		Error:    "bad HCL",
		Message:  "waiting",
	}

	assert.Equal(t, `
JOB|KIND|STACK|TEMPLATE|STATUS|DONE|QUEUED|BY|CHANGES|MESSAGE
7|import|-|net|failed|40%|2030-01-31T12:00:00Z|-|-|bad HCL
`, printed(func(w io.Writer) { Jobs(w, []*croftv1.Job{failed}) }))
}

func TestPlanIsShownOnlyIfTheJobIsKnownToHaveOne(t *testing.T) {
	someChanges := &croftv1.Changes{Any: true}
	tests := []struct {
		job      *croftv1.Job
		wantPlan bool
	}{
		{job: &croftv1.Job{Kind: "plan", Status: "succeeded"}, wantPlan: true},
		{job: &croftv1.Job{Kind: "apply", Status: "failed", Changes: someChanges}, wantPlan: true},
		{job: &croftv1.Job{Kind: "plan", Status: "running"}},
		{job: &croftv1.Job{Kind: "import", Status: "succeeded"}},
	}
	for _, test := range tests {
		shown := printed(func(w io.Writer) { Job(w, test.job) })
		if test.wantPlan {
			assert.Contains(t, shown, "\nPlan: ")
		} else {
			assert.NotContains(t, shown, "\nPlan: ")
		}
	}
}

func TestPlanHasSettingsThenDiffThenCounts(t *testing.T) {
	planned := &croftv1.Job{
		SettingChanges: []*croftv1.SettingChange{
			{Name: "var.a", After: "1"},
			{Name: "var.b", Before: "2"},
			{Name: "var.c", Before: "3", After: "4"},
		},
		Diff:    new("+ random_id.x"),
		Changes: &croftv1.Changes{Any: true, Add: 1, Change: 2, Destroy: 3, Import: 4, Outputs: 5},
	}

	assert.Equal(t, `

Settings of the stack that change:
  + var.a = 1
  - var.b = 2
  ~ var.c = 3 -> 4

+ random_id.x

Plan: 1 to add, 2 to change, 3 to destroy, 4 to import, 5 outputs to change.
`, printed(func(w io.Writer) { Plan(w, planned) }))
	assert.Equal(t, "\n\nPlan: no changes.\n", printed(func(w io.Writer) { Plan(w, &croftv1.Job{}) }))
}

func TestBriefLogLeavesOutOnlyTheEnginesDebugLines(t *testing.T) {
	line := func(level job.Level, source job.Source) *croftv1.LogLine {
		return &croftv1.LogLine{Time: noon(), Level: string(level), Source: string(source), Text: "text"}
	}

	assert.Empty(t, BriefLogLine(line(job.Debug, job.FromEngine)))
	assert.Equal(t, "text", BriefLogLine(line(job.Debug, job.FromExecutor)))
	assert.Equal(t, "text", BriefLogLine(line(job.Info, job.FromEngine)))
	assert.Equal(t, "2030-01-31T12:00:00Z debug   engine      text", FullLogLine(line(job.Debug, job.FromEngine)))
}
