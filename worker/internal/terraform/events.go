package terraform

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/croftworks/croft/core/job"
)

// Event is one line of an engine's output. Nothing in it is masked.
type Event struct {
	// Time is zero unless the engine gave one.
	Time   time.Time
	Level  job.Level
	Source job.Source
	Text   string

	// ProvisionedResource is set if a provisioner, such as local-exec, wrote Text. It is the
	// address of the provisioner's resource.
	ProvisionedResource string

	// PlainText is set for a line that was not JSON. Such a line may be part of a longer message.
	PlainText bool

	// Planned is set if the line announces what a plan will do to a resource. The apply of that
	// plan prints the same lines again.
	Planned *PlannedAction

	// Summary is set if the line counts the resources of a plan, or of a finished apply.
	// SummaryIsOfApply tells which.
	Summary          *job.Changes
	SummaryIsOfApply bool

	// ChangedOutputs counts the outputs that a plan changes.
	ChangedOutputs int

	// ResourceDone is set if the engine has finished creating, changing or destroying a resource.
	// JournalEntry is set too, unless the resource was only changed.
	ResourceDone bool
	JournalEntry *job.JournalEntry

	// EndOffset is where the line ends in the output file.
	EndOffset int64

	// CutBytes is how much was dropped from a line that was too long to read.
	CutBytes int64
}

// PlannedAction is an action, such as create or replace, on the resource at an address. Its fields
// have the names that the engine's JSON gives them.
type PlannedAction struct {
	Action   string
	Resource struct{ Addr string }
}

// An engineMessage is a line that either engine prints with -json. Its Type says which of the
// later fields is set.
type engineMessage struct {
	Time    time.Time `json:"@timestamp"`
	Level   string    `json:"@level"`
	Message string    `json:"@message"`
	Type    string

	Diagnostic *tfjson.Diagnostic
	Changes    changeSummary
	Change     PlannedAction
	Outputs    map[string]struct{ Action string }
	Hook       resourceHook
}

// A changeSummary counts the resources of an Operation: a plan, an apply or a destroy.
type changeSummary struct {
	Add, Change, Remove, Import int
	Operation                   string
}

// A resourceHook tells of the engine's progress on one resource.
type resourceHook struct {
	Resource struct{ Addr string }
	Action   string
	ID       string `json:"id_value"`

	// Output is a line that one of the resource's provisioners printed.
	Output string
}

// parseEvent reads a line of an engine's output, which need not be JSON.
func parseEvent(line []byte) Event {
	var message engineMessage
	err := json.Unmarshal(line, &message)
	if err != nil || message.Type == "" {
		return plainTextEvent(strings.TrimRight(string(line), "\r\n"))
	}

	event := Event{
		Time:   message.Time,
		Level:  parseLevel(message.Level),
		Source: job.FromEngine,
		Text:   message.Message,
	}
	switch message.Type {
	case "version":
		event.Level = job.Debug
	case "planned_change":
		event.Planned = &message.Change
		if message.Change.Action == string(actionOpen) {
			event.Level = job.Debug
		}
	case "planned_action_invocation":
		event.Planned = &PlannedAction{Action: "invoke"}
	case "diagnostic":
		event.Text = describeDiagnostic(message.Message, message.Diagnostic)
	case "provision_progress":
		event.Source = job.FromProvisioner
		event.ProvisionedResource = message.Hook.Resource.Addr
		event.Text = message.Hook.Output
	case "change_summary":
		event.Summary = message.Changes.counts()
		event.SummaryIsOfApply = message.Changes.Operation != "plan"
	case "outputs":
		event.Level = job.Debug
		event.ChangedOutputs = message.countChangedOutputs()
	case "apply_complete":
		event.JournalEntry = message.Hook.journalEntry()
		event.ResourceDone = event.JournalEntry != nil || message.Hook.Action == "update"
	}
	return event
}

func parseLevel(level string) job.Level {
	switch level {
	case "trace", "debug":
		return job.Debug
	case "warn":
		return job.Warning
	case "error":
		return job.Error
	default:
		return job.Info
	}
}

func (s changeSummary) counts() *job.Changes {
	return &job.Changes{Add: s.Add, Change: s.Change, Destroy: s.Remove, Import: s.Import}
}

// countChangedOutputs returns 0 for the outputs that follow an apply, which have no action.
func (m engineMessage) countChangedOutputs() int {
	count := 0
	for _, output := range m.Outputs {
		if output.Action != "" && output.Action != "noop" {
			count++
		}
	}
	return count
}

// journalEntry returns nil unless the finished action has created or destroyed the resource.
func (h resourceHook) journalEntry() *job.JournalEntry {
	if h.Action != "create" && h.Action != "delete" {
		return nil
	}
	return &job.JournalEntry{
		Resource: job.Resource{Address: h.Resource.Addr, ID: h.ID},
		Gone:     h.Action == "delete",
	}
}

// plainTextEvent guesses the level of a line that is not JSON. Such lines come from init, from the
// sandbox (bwrap), and from an engine that crashes.
func plainTextEvent(line string) Event {
	event := Event{Level: job.Info, Source: job.FromEngine, Text: line, PlainText: true}
	switch {
	case strings.HasPrefix(line, "Error:"), strings.HasPrefix(line, "bwrap:"), strings.HasPrefix(line, "panic:"):
		event.Level = job.Error
	case strings.HasPrefix(line, "Warning:"):
		event.Level = job.Warning
	}
	return event
}

// describeDiagnostic words an error or a warning as "HEADLINE (ADDRESS, FILE:LINE): DETAIL",
// without the parts that the diagnostic lacks.
func describeDiagnostic(headline string, diagnostic *tfjson.Diagnostic) string {
	if diagnostic == nil {
		return headline
	}

	var location []string
	if diagnostic.Address != "" {
		location = append(location, diagnostic.Address)
	}
	if diagnostic.Range != nil {
		location = append(location, fmt.Sprintf("%s:%d", diagnostic.Range.Filename, diagnostic.Range.Start.Line))
	}

	description := headline
	if len(location) > 0 {
		description += " (" + strings.Join(location, ", ") + ")"
	}
	if diagnostic.Detail != "" {
		description += ": " + strings.TrimSpace(diagnostic.Detail)
	}
	return description
}
