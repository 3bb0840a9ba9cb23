package terraform

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/croftworks/croft/core/job"
)

// Event is a line of an engine's output. Nothing in it is masked.
type Event struct {
	// Time is zero unless the engine gave one.
	Time   time.Time
	Level  job.Level
	Source job.Source
	Text   string

	// Resource is the address of the resource whose provisioner wrote Text.
	Resource string

	// Plain is set for a line that was not JSON, and may be part of a longer message.
	Plain bool

	// Planned is what a plan is to do to a resource. Its apply repeats that.
	Planned *PlannedAction

	// Summary counts the resources of a plan or, with Applied, of a finished apply.
	Summary *job.Changes
	Applied bool

	// Outputs counts those that a plan changes.
	Outputs int

	// Done is set when the engine has created, changed or destroyed a resource,
	// and Entry unless it only changed it.
	Done  bool
	Entry *job.JournalEntry

	// End is where the line ends in the output. Cut is how much of it was too long to read.
	End, Cut int64
}

// PlannedAction is an action, such as create or replace, on the resource at an address.
type PlannedAction struct {
	Action   string
	Resource struct{ Addr string }
}

// A message is what both engines print with -json.
type message struct {
	Time       time.Time `json:"@timestamp"`
	Level      string    `json:"@level"`
	Message    string    `json:"@message"`
	Type       string
	Diagnostic *tfjson.Diagnostic
	Changes    struct {
		Add, Change, Remove, Import int
		Operation                   string
	}
	Change  PlannedAction
	Outputs map[string]struct{ Action string }
	Hook    struct {
		Resource       struct{ Addr string }
		Action, Output string
		ID             string `json:"id_value"`
	}
}

var levels = map[string]job.Level{"trace": job.Debug, "debug": job.Debug, "warn": job.Warning, "error": job.Error}

func parseEvent(line []byte) Event {
	var m message
	if json.Unmarshal(line, &m) != nil || m.Type == "" {
		return plainEvent(strings.TrimRight(string(line), "\r\n"))
	}
	e := Event{Time: m.Time, Level: job.Info, Source: job.FromEngine, Text: m.Message}
	if level, ok := levels[m.Level]; ok {
		e.Level = level
	}
	switch m.Type {
	case "version":
		e.Level = job.Debug
	case "planned_change":
		e.Planned = &m.Change
		if m.Change.Action == string(actionOpen) {
			e.Level = job.Debug
		}
	case "planned_action_invocation":
		e.Planned = &PlannedAction{Action: "invoke"}
	case "diagnostic":
		e.Text = describe(m.Diagnostic, m.Message)
	case "provision_progress":
		e.Source, e.Resource, e.Text = job.FromProvisioner, m.Hook.Resource.Addr, m.Hook.Output
	case "change_summary":
		e.Summary = &job.Changes{Add: m.Changes.Add, Change: m.Changes.Change, Destroy: m.Changes.Remove, Import: m.Changes.Import}
		e.Applied = m.Changes.Operation != "plan"
	case "outputs":
		e.Level = job.Debug
		for _, output := range m.Outputs {
			if output.Action != "" && output.Action != "noop" {
				e.Outputs++
			}
		}
	case "apply_complete":
		action := m.Hook.Action
		e.Done = action == "create" || action == "update" || action == "delete"
		if e.Done && action != "update" {
			e.Entry = &job.JournalEntry{Resource: job.Resource{Address: m.Hook.Resource.Addr, ID: m.Hook.ID}, Gone: action == "delete"}
		}
	}
	return e
}

func plainEvent(line string) Event {
	e := Event{Level: job.Info, Source: job.FromEngine, Text: line, Plain: true}
	switch {
	case strings.HasPrefix(line, "Error:"), strings.HasPrefix(line, "bwrap:"), strings.HasPrefix(line, "panic:"):
		e.Level = job.Error
	case strings.HasPrefix(line, "Warning:"):
		e.Level = job.Warning
	}
	return e
}

func describe(d *tfjson.Diagnostic, headline string) string {
	if d == nil {
		return headline
	}
	var where []string
	if d.Address != "" {
		where = append(where, d.Address)
	}
	if d.Range != nil {
		where = append(where, fmt.Sprintf("%s:%d", d.Range.Filename, d.Range.Start.Line))
	}
	if len(where) > 0 {
		headline += " (" + strings.Join(where, ", ") + ")"
	}
	if d.Detail == "" {
		return headline
	}
	return headline + ": " + strings.TrimSpace(d.Detail)
}
