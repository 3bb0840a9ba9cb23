package view

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/text"
)

// Jobs prints a table of jobs.
func Jobs(w io.Writer, jobs []*croftv1.Job) {
	table := output.NewTable("JOB", "KIND", "STACK", "TEMPLATE", "STATUS", "DONE", "QUEUED", "BY", "CHANGES", "MESSAGE")
	for _, j := range jobs {
		table.Row(
			j.GetId(),
			j.GetKind(),
			orDash(j.GetStack()),
			templateText(j),
			j.GetStatus(),
			percentDone(j),
			formatTime(j.GetCreated()),
			orDash(j.GetCreatedBy()),
			changesCell(j),
			text.Clauses(purposeText(j), cmp.Or(j.GetError(), j.GetMessage(), j.GetReview().GetStatus())),
		)
	}
	table.Print(w)
}

// changesCell has no spaces, so that a script can split the row.
func changesCell(j *croftv1.Job) string {
	changes := j.GetChanges()
	switch {
	case !hasPlan(j):
		return emptyCell
	case !changes.GetAny():
		return "none"
	default:
		return fmt.Sprintf("+%d,~%d,-%d", changes.GetAdd(), changes.GetChange(), changes.GetDestroy())
	}
}

func templateText(j *croftv1.Job) string {
	if job.Purpose(j.GetPurpose()) == job.OfDirectory {
		return "(directory)"
	}
	return j.GetTemplate()
}

func purposeText(j *croftv1.Job) string {
	switch job.Purpose(j.GetPurpose()) {
	case job.Check:
		return "a check for drift"
	case job.AutoApply:
		return "by auto-apply"
	default:
		return ""
	}
}

// ReviewText says how a job's saved plan stands, or returns "" if it has none.
func ReviewText(j *croftv1.Job) string {
	review := j.GetReview()
	status := review.GetStatus()
	if job.ReviewStatus(status) == job.Discarded {
		status += " by " + review.GetDiscardedBy()
	}

	var count, approvers string
	if needed := review.GetApprovalsNeeded(); needed > 0 && job.ReviewStatus(status) == job.AwaitingApproval {
		count = fmt.Sprintf("it has %d of %d", len(review.GetApprovedBy()), needed)
	}
	if len(review.GetApprovedBy()) > 0 {
		approvers = "approved by " + strings.Join(review.GetApprovedBy(), ", ")
	}
	return text.Clauses(status, count, approvers)
}

// optionLines says how a plan differs from one of the whole stack, in a line for each way.
func optionLines(options *croftv1.PlanOptions) []string {
	var lines []string
	if options.GetDestroy() {
		lines = append(lines, "It destroys the stack's resources.")
	}
	if options.GetRefreshOnly() {
		lines = append(lines, "It only brings the state in line with what is really there.")
	}
	if targets := options.GetTargets(); len(targets) > 0 {
		lines = append(lines, "It has only the targets: "+strings.Join(targets, ", "))
	}
	if replaced := options.GetReplace(); len(replaced) > 0 {
		lines = append(lines, "It was asked to replace: "+strings.Join(replaced, ", "))
	}
	return lines
}

// PlanText returns the engine's own rendering of a job's plan or, if the job has none, Croft's.
func PlanText(j *croftv1.Job) string {
	return cmp.Or(j.GetPlanText(), j.GetDiff())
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
	facts.add("Template", templateText(j))
	facts.add("Commit", j.GetCommit())
	facts.add("Purpose", j.GetPurpose())
	facts.add("Plan of job", j.GetPlanJob())
	facts.add("Targets", strings.Join(j.GetOptions().GetTargets(), ", "))
	facts.add("Status", j.GetStatus())
	facts.add("Review", ReviewText(j))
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

// Plan prints a job's plan for review: the settings that change, its options, its text, and the counts.
func Plan(w io.Writer, j *croftv1.Job) {
	settingChanges(w, j.GetSettingChanges())
	if options := optionLines(j.GetOptions()); len(options) > 0 {
		output.Lines(w, "\n"+strings.Join(options, "\n"))
	}
	rendered := PlanText(j)
	if rendered != "" {
		output.Lines(w, "\n"+rendered)
	}
	if note := readingPoolsNote(j); note != "" {
		output.Lines(w, "\n"+note)
	}
	if strings.Contains(j.GetPlanText(), "\nPlan: ") && j.GetChanges().GetOutputs() == 0 {
		return // The engine has given the same counts.
	}
	output.Lines(w, "\nPlan: "+ChangesText(j.GetChanges())+".")
}

// readingPoolsNote tells of the machines that a plan may replace though it does not list them, or returns "".
func readingPoolsNote(j *croftv1.Job) string {
	if len(j.GetReadByPools()) == 0 {
		return ""
	}
	return "A new output may replace the machines of pool " + text.Join(j.GetReadByPools()) + "."
}

// settingChanges prints the settings that become the stack's when a job, or its plan, is applied.
func settingChanges(w io.Writer, changes []*croftv1.SettingChange) {
	if len(changes) == 0 {
		return
	}

	output.Lines(w, "\nSettings of the stack that change:")
	for _, change := range changes {
		output.Lines(w, "  "+settingChangeText(change))
	}
}

func settingChangeText(change *croftv1.SettingChange) string {
	return stack.SettingChange{Name: change.GetName(), Before: change.GetBefore(), After: change.GetAfter()}.String()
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
