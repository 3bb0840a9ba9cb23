package view

import (
	"fmt"
	"io"
	"strings"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/text"
)

// MaxMarkdown is how many bytes a summary has at most. A comment on GitHub takes 65,536 characters.
const MaxMarkdown = 60_000

// JobMarkdown prints a summary of a job for a pull request, in at most limit bytes. All that comes
// from a module or a user is in code spans and fences, so none of it is read as Markdown or as a mention.
func JobMarkdown(w io.Writer, j *croftv1.Job, limit int) {
	var summary strings.Builder
	fmt.Fprintf(&summary, "### Stack %s: %s\n\n", codeSpan(j.GetStack()), headline(j))
	fmt.Fprintf(&summary, "%s\n", describeOrigin(j))

	// A quarter of the room is for all that comes before the plan.
	var notes []string
	if j.GetError() != "" {
		notes = append(notes, j.GetError())
	}
	if note := readingPoolsNote(j); note != "" {
		notes = append(notes, note)
	}
	notes = append(notes, optionLines(j.GetOptions())...)
	for _, change := range j.GetSettingChanges() {
		notes = append(notes, settingChangeText(change))
	}
	if len(notes) > 0 {
		summary.WriteString("\n" + fenced(strings.Join(notes, "\n"), limit/4, j.GetId()))
	}

	if rendered := PlanText(j); rendered != "" {
		const opening, closing = "\n<details><summary>Show the plan</summary>\n\n", "\n</details>\n"
		room := limit - summary.Len() - len(opening) - len(closing)
		summary.WriteString(opening + fenced(withSignsFirst(rendered), room, j.GetId()) + closing)
	}
	output.Lines(w, summary.String())
}

func headline(j *croftv1.Job) string {
	if job.Status(j.GetStatus()) != job.Succeeded {
		return fmt.Sprintf("%s %s", j.GetKind(), j.GetStatus())
	}
	return ChangesText(j.GetChanges())
}

func describeOrigin(j *croftv1.Job) string {
	origin := fmt.Sprintf("Job %s, by %s", j.GetId(), codeSpan(j.GetCreatedBy()))
	if j.GetCommit() != "" {
		origin += ", of commit " + codeSpan(j.GetCommit())
	}
	switch {
	case job.Purpose(j.GetPurpose()) == job.OfDirectory:
		return origin + ". It plans a directory, and cannot be applied."
	case j.GetReview() != nil:
		return origin + ". The plan is " + codeSpan(ReviewText(j)) + "."
	default:
		return origin + "."
	}
}

func codeSpan(content string) string {
	return "`" + strings.ReplaceAll(text.Line(content), "`", "'") + "`"
}

var (
	backticks = text.Pattern("`+")

	// indentedSign matches the indentation of a line of a plan, and the sign that follows it.
	indentedSign = text.Pattern(`(?m)^( +)([-+~] )`)
)

// withSignsFirst moves the sign of each line to its start, where a forge colours the line by it.
func withSignsFirst(rendered string) string {
	return indentedSign().ReplaceAllString(rendered, "$2$1")
}

// fenced returns content as a block of code of at most limit bytes. It says how many lines it has left out.
func fenced(content string, limit int, jobID string) string {
	const roomForNote = 100

	fenceLength := 3
	var kept strings.Builder
	leftOut := 0
	for line := range strings.Lines(strings.TrimRight(content, "\n") + "\n") {
		// The fence must be longer than any run of backticks in it.
		needed := fenceLength
		for _, run := range backticks().FindAllString(line, -1) {
			needed = max(needed, len(run)+1)
		}
		if leftOut > 0 || kept.Len()+len(line)+2*needed+roomForNote > limit {
			leftOut++
			continue
		}
		fenceLength = needed
		kept.WriteString(line)
	}

	fence := strings.Repeat("`", fenceLength)
	block := fence + "diff\n" + kept.String() + fence + "\n"
	if leftOut > 0 {
		block += fmt.Sprintf("\n%s left out. See all with `croft job show %s`.\n", text.Count(leftOut, "line"), jobID)
	}
	return block
}
