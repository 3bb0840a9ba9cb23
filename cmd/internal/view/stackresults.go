package view

import (
	"io"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
)

// A StackOutcome says how one stack has fared under --all.
type StackOutcome string

// The outcomes. A stack is deferred if it cannot be planned before others have been applied.
const (
	StackSucceeded      StackOutcome = "succeeded"
	StackFailed         StackOutcome = "failed"
	StackAwaitsApproval StackOutcome = "awaiting approval"
	StackSkipped        StackOutcome = "skipped"
	StackDeferred       StackOutcome = "deferred"
)

// A StackResult is one stack's line in what a command with --all prints at its end.
type StackResult struct {
	Stack string `json:"stack"`

	// Job is the last that the stack was given, or is empty.
	Job string `json:"job"`

	Result  StackOutcome `json:"result"`
	Message string       `json:"message"`
}

// StackResults prints a table of results.
func StackResults(w io.Writer, results []StackResult) {
	if len(results) == 0 {
		output.Linef(w, "There are no stacks.")
		return
	}
	table := output.NewTable("STACK", "JOB", "RESULT", "MESSAGE")
	for _, result := range results {
		table.Row(result.Stack, orDash(result.Job), string(result.Result), result.Message)
	}
	output.BlankLine(w)
	table.Print(w)
}

// StackResultsMarkdown prints one summary of all stacks for a pull request. Each has an equal share of its room.
func StackResultsMarkdown(w io.Writer, results []StackResult, plans map[string]*croftv1.Job) {
	for _, result := range results {
		if planned, isPlanned := plans[result.Stack]; isPlanned {
			JobMarkdown(w, planned, MaxMarkdown/len(results))
		} else {
			output.Lines(w, "### Stack "+codeSpan(result.Stack)+": "+string(result.Result)+"\n\n"+codeSpan(result.Message))
		}
		output.BlankLine(w)
	}
}
