package view

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/job"
)

// Jobs prints a table of jobs.
func Jobs(w io.Writer, jobs []*croftv1.Job) {
	table := output.NewTable("JOB", "KIND", "STACK", "TEMPLATE", "STATUS", "DONE", "QUEUED", "MESSAGE")
	for _, j := range jobs {
		table.Row(
			j.GetId(),
			j.GetKind(),
			orDash(j.GetStack()),
			j.GetTemplate(),
			j.GetStatus(),
			percentDone(j),
			formatTime(j.GetCreated()),
			cmp.Or(j.GetError(), j.GetMessage()),
		)
	}
	table.Print(w)
}

func percentDone(j *croftv1.Job) string {
	return fmt.Sprintf("%d%%", j.GetPercent())
}

// Job prints one job and, if the job has got that far, its plan.
func Job(w io.Writer, j *croftv1.Job) {
	var facts factSheet
	facts.add("Job", j.GetId())
	facts.add("Kind", j.GetKind())
	facts.add("Model", j.GetModel())
	facts.add("Stack", j.GetStack())
	facts.add("Template", j.GetTemplate())
	facts.add("Plan of job", j.GetPlanJob())
	facts.add("Targets", strings.Join(j.GetOptions().GetTargets(), ", "))
	facts.add("Status", j.GetStatus())
	facts.add("Done", percentDone(j))
	facts.add("Message", j.GetMessage())
	facts.add("Error", j.GetError())
	facts.add("Executor tags", job.Tags(j.GetExecutorTags()).String())
	facts.add("Executor", j.GetExecutor())
	facts.add("Engine", EngineText(j.GetEngine()))
	facts.add("Queued", formatTime(j.GetCreated())+" by "+j.GetCreatedBy())
	facts.add("Started", formatTime(j.GetStarted()))
	facts.add("Ended", formatTime(j.GetEnded()))
	facts.print(w)

	if hasPlan(j) {
		Plan(w, j)
	} else {
		settingChanges(w, j.GetSettingChanges())
	}
}

// hasPlan reports whether a job is known to have made a plan. A job with no changes may not have
// planned yet, unless it has succeeded. The import of a template never plans.
func hasPlan(j *croftv1.Job) bool {
	if j.GetChanges().GetAny() {
		return true
	}
	return job.Status(j.GetStatus()) == job.Succeeded && job.Kind(j.GetKind()) != job.Import
}

// Plan prints a job's plan for review: the settings that change, the diff, and the counts.
func Plan(w io.Writer, j *croftv1.Job) {
	settingChanges(w, j.GetSettingChanges())
	if j.GetDiff() != "" {
		output.Lines(w, "\n"+j.GetDiff())
	}
	output.Lines(w, "\nPlan: "+ChangesText(j.GetChanges())+".")
}

// settingChanges prints the settings that become the stack's when a job, or its plan, is applied.
func settingChanges(w io.Writer, changes []*croftv1.SettingChange) {
	if len(changes) == 0 {
		return
	}

	output.Lines(w, "\nSettings of the stack that change:")
	for _, change := range changes {
		name, before, after := change.GetName(), change.GetBefore(), change.GetAfter()
		switch {
		case before == "":
			output.Lines(w, fmt.Sprintf("  + %s = %s", name, after))
		case after == "":
			output.Lines(w, fmt.Sprintf("  - %s = %s", name, before))
		default:
			output.Lines(w, fmt.Sprintf("  ~ %s = %s -> %s", name, before, after))
		}
	}
}

// ChangesText returns the counts of a plan, as in "1 to add, 0 to change, 2 to destroy".
func ChangesText(changes *croftv1.Changes) string {
	counts := job.Changes{
		Add:     int(changes.GetAdd()),
		Change:  int(changes.GetChange()),
		Destroy: int(changes.GetDestroy()),
		Import:  int(changes.GetImport()),
		Outputs: int(changes.GetOutputs()),
		Any:     changes.GetAny(),
	}
	return counts.String()
}

// FullLogLine returns a line of a job's log with its time, its level and its source.
func FullLogLine(line *croftv1.LogLine) string {
	return fmt.Sprintf("%s %-7s %-11s %s", formatTime(line.GetTime()), line.GetLevel(), line.GetSource(), line.GetText())
}

// BriefLogLine returns only the text of a line of a job's log, or "" for an engine's debug line.
func BriefLogLine(line *croftv1.LogLine) string {
	if job.Level(line.GetLevel()) == job.Debug && job.Source(line.GetSource()) == job.FromEngine {
		return ""
	}
	return line.GetText()
}
