package tfe

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/text"
)

// This file words what an engine prints of a job. All of it has been masked before it was stored.

// noBreakSpace looks like nothing, and is no white space to JSON.
const noBreakSpace = "\u00a0"

// asText returns lines that an engine prints as they are. It takes out control characters, which could end the
// log or steer the terminal. And it spoils a line that is JSON, which an engine would take for a message, and drop.
func asText(lines string) string {
	var safe strings.Builder
	for line := range strings.Lines(lines) {
		line = strings.Map(blankControl, strings.TrimRight(line, "\r\n"))
		safe.WriteString(line)
		if json.Valid([]byte(line)) {
			safe.WriteString(noBreakSpace)
		}
		safe.WriteString("\n")
	}
	return safe.String()
}

func blankControl(r rune) rune {
	if r == '\t' || unicode.IsGraphic(r) {
		return r
	}
	return ' '
}

// backendNotice matches what a job's init says of the executor's own backend. A user would take it for a change of theirs.
var backendNotice = text.Pattern(`^(Successfully configured the backend "local"|use this backend unless)`)

// renderLines leaves out what was logged after a job's end, such as an approval. It would move the text that follows.
func renderLines(of job.Job, lines []job.Line) string {
	var rendered strings.Builder
	for _, line := range lines {
		cameAfterEnd := line.Source == job.FromController && of.Status.Final() && line.Time.Truncate(time.Millisecond).After(of.Ended)
		if line.Level != job.Debug && !cameAfterEnd && !backendNotice().MatchString(line.Text) {
			rendered.WriteString(asText(line.Text))
		}
	}
	return rendered.String()
}

func renderFailure(ended job.Job) string {
	return asText(fmt.Sprintf("\nJob %s of Croft has the status %s: %s", ended.ID, ended.Status, ended.Error))
}

func renderPlan(ended job.Job, plan job.SavedPlan) string {
	if !ended.Changes.Any {
		return "\nNo changes. The resources match the configuration.\n"
	}
	rendered := "\n" + cmp.Or(plan.Text, plan.Diff) + "\n"
	if len(ended.ReadByPools) > 0 {
		rendered += "A new output may replace the machines of pool " + text.Join(ended.ReadByPools) + ".\n"
	}
	if ended.Review.Needed > 0 {
		rendered += fmt.Sprintf("This plan needs %s. Others give one with: croft job approve %s\n"+
			"Once it has that, it can also be applied with: croft stack apply %s --plan %[2]s -m %[4]s\n",
			text.Count(ended.Review.Needed, "approval"), ended.ID, ended.Stack, ended.Model)
	}
	return asText(rendered)
}

func renderOutputs(outputs map[string]stack.Output) string {
	if len(outputs) == 0 {
		return ""
	}
	rendered := "\nOutputs:\n\n"
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		value := cmp.Or(string(outputs[name].Value), "<sensitive>")
		rendered += name + " = " + value + "\n"
	}
	return asText(rendered)
}

func whyNotApplied(plan job.Job) string {
	if plan.Review.DiscardedBy != "" {
		return asText(plan.Review.DiscardedBy + " has discarded the plan, so nothing is applied.")
	}
	return "Nothing is applied.\n"
}
