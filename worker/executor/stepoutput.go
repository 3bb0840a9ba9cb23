package executor

import (
	"strings"
	"time"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/worker/internal/terraform"
)

// maxErrorSize is the size from which an error takes in no more of the lines that follow it.
const maxErrorSize = 2000

// A stepOutput handles the output of one command of an engine. It masks each line for the job's
// log, notes the progress of an apply, and sums the command up.
type stepOutput struct {
	step     terraform.Step
	log      *jobLog
	progress *applyProgress

	// The next three fields are options, which the caller sets before the first line.

	// resourcesPlanned is how many resources an apply has to do, or 0 if that is not known.
	resourcesPlanned int

	// logIsComplete keeps every line out of the log, because an earlier run has finished the log.
	logIsComplete bool

	// summaryIsRedundant logs the plan's summary only for debugging, because a diff will follow.
	summaryIsRedundant bool

	// The rest is what the output has said so far.

	plannedActions []terraform.PlannedAction
	changes        job.Changes
	resourcesDone  int
	applyFinished  bool

	// firstError is masked. An error in plain text spans several lines, and inFirstError is true
	// while the next line may still belong to it.
	firstError   string
	inFirstError bool

	// maskCarries has the end of each writer's last line, in case a secret goes on in its next. The
	// key is the address of a provisioner's resource, or "" for the engine's plain text.
	maskCarries map[string]string
}

func (r *jobRunner) newStepOutput(step terraform.Step) *stepOutput {
	return &stepOutput{step: step, log: r.log, progress: &r.progress, maskCarries: map[string]string{}}
}

// handle takes the next line of the output.
func (o *stepOutput) handle(event terraform.Event) {
	masked := o.maskedText(event)
	o.noteError(event, masked)
	o.noteChanges(event)
	if event.ResourceDone {
		o.resourcesDone++
		o.progress.noteResourceDone(event.JournalEntry, o.percentDone())
	}
	o.addToLog(event, masked)
}

func (o *stepOutput) maskedText(event terraform.Event) string {
	resource := event.ProvisionedResource
	line := maskByForm(event.Text)
	if resource == "" && !event.PlainText {
		return o.log.masker.Mask(line) // A message in JSON is whole, so no secret goes beyond it.
	}

	masked, carry := o.log.masker.MaskPiece(o.maskCarries[resource], line)
	o.maskCarries[resource] = carry
	if resource != "" {
		return terraform.MaskKeys(resource, o.log.mask) + ": " + masked
	}
	return masked
}

// noteError builds firstError. In plain text it has the form "HEADLINE: LINE LINE ...".
func (o *stepOutput) noteError(event terraform.Event, masked string) {
	beginsFirstError := event.Level == job.Error && o.firstError == ""
	continuesFirstError := o.inFirstError && event.PlainText && event.Level == job.Info

	switch {
	case beginsFirstError:
		o.firstError = strings.TrimPrefix(masked, "Error: ")
		o.inFirstError = event.PlainText
		if event.PlainText {
			o.firstError += ":"
		}
	case continuesFirstError && len(o.firstError) < maxErrorSize:
		o.firstError += " " + masked
	default:
		o.inFirstError = false
	}
}

func (o *stepOutput) noteChanges(event terraform.Event) {
	if event.Planned != nil && o.step == terraform.Plan {
		o.plannedActions = append(o.plannedActions, *event.Planned)
	}
	if event.Summary != nil {
		// A summary counts only resources. Outputs have a line of their own, before it or after.
		changedOutputs := o.changes.Outputs
		o.changes = *event.Summary
		o.changes.Outputs = changedOutputs
		o.applyFinished = event.SummaryIsOfApply
	}
	o.changes.Outputs += event.ChangedOutputs
}

func (o *stepOutput) percentDone() int {
	if o.resourcesPlanned == 0 {
		return 0
	}
	return 100 * o.resourcesDone / o.resourcesPlanned
}

func (o *stepOutput) addToLog(event terraform.Event, masked string) {
	repeatsThePlan := o.step == terraform.Apply && event.Planned != nil
	isBlank := strings.TrimSpace(masked) == ""
	if o.logIsComplete || repeatsThePlan || isBlank {
		return
	}

	line := storedLine{Line: job.Line{Time: event.Time, Level: event.Level, Source: event.Source, Text: masked}}
	if line.Time.IsZero() {
		line.Time = time.Now()
	}
	if o.summaryIsRedundant && event.Summary != nil {
		line.Level = job.Debug
	}
	if o.step == terraform.Apply {
		line.ApplyOffset = event.EndOffset
	}
	o.log.add(line, event.CutBytes)
}
