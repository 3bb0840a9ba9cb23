package view

import (
	"fmt"
	"io"
	"strings"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/cmd/internal/question"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
)

// MachineData returns a machine's fields, with the end of its console if the response has that.
func MachineData(response *croftv1.GetMachineResponse) output.Object {
	data := output.Fields(response.GetMachine())
	if len(response.GetConsole()) > 0 {
		data["console"] = response.GetConsole()
	}
	return data
}

// Machine prints all that is known of one machine.
func Machine(w io.Writer, response *croftv1.GetMachineResponse) {
	m := response.GetMachine()

	var facts factSheet
	facts.add("Machine", m.GetId())
	facts.add("Name", m.GetName())
	facts.add("Host", m.GetHost())
	facts.add("Pool", m.GetPool())
	facts.add("Stack", m.GetStack())
	facts.add("Claim", strings.TrimPrefix(claimCell(m), emptyCell))
	facts.add("  until", strings.TrimPrefix(claimEndCell(m), emptyCell))
	facts.add("Life", m.GetLife())
	facts.add("Power", m.GetPower())
	facts.add("Created", formatTime(m.GetCreated()))
	facts.add("Constraints", m.GetConstraints())
	facts.add("Base", m.GetBase())
	facts.add("Settings", machine.Overrides(m.GetSettings()).String())

	instance := m.GetInstance()
	facts.add("Instance", instance.GetStatus())
	facts.add("  since", formatTime(instance.GetSince()))
	facts.add("  id", instance.GetId())
	facts.add("  image", instance.GetImage())
	facts.add("  zone", instance.GetZone())
	facts.add("  addresses", strings.Join(instance.GetAddresses(), ", "))
	facts.add("  message", instance.GetMessage())

	agent := m.GetAgent()
	facts.add("Agent", agent.GetStatus())
	facts.add("  since", formatTime(agent.GetSince()))
	facts.add("  version", agent.GetVersion())
	facts.add("  message", agent.GetMessage())

	facts.add("Run", strings.TrimPrefix(runCell(m), emptyCell))
	facts.add("Job", jobCell(m.GetJob()))
	facts.add("  page", m.GetJob().GetUrl())
	facts.print(w)

	if console := response.GetConsole(); len(console) > 0 {
		output.Lines(w, "\nThe end of its console:\n  "+strings.Join(console, "\n  "))
	}
}

// jobCell names a forge's job by its id and its name, or is empty for nil.
func jobCell(job *croftv1.ForgeJob) string {
	return strings.TrimSpace(job.GetId() + " " + job.GetName())
}

// RemovedMachines prints a table of machines that are gone.
func RemovedMachines(w io.Writer, machines []*croftv1.RemovedMachine) {
	table := output.NewTable("MACHINE", "POOL", "CREATED", "REMOVED", "JOB", "REASON")
	for _, m := range machines {
		job := orDash(jobCell(m.GetJob()))
		table.Row(m.GetId(), orDash(m.GetPool()), formatTime(m.GetCreated()), formatTime(m.GetRemoved()), job, m.GetReason())
	}
	table.Print(w)
}

// MachineHistory prints a table of what has happened to a machine.
func MachineHistory(w io.Writer, events []*croftv1.Event) {
	table := output.NewTable("TIME", "OF", "STATUS", "MESSAGE")
	for _, event := range events {
		table.Row(formatTime(event.GetTime()), event.GetSubject(), event.GetStatus(), event.GetMessage())
	}
	table.Print(w)
}

// MachineLog prints lines of a machine's log, each with its time and its source.
func MachineLog(w io.Writer, lines []*croftv1.MachineLogLine) {
	for _, line := range lines {
		output.Linef(w, "%s %-8s %s", formatTime(line.GetTime()), line.GetSource(), line.GetText())
	}
}

// A LogLine is a line of the log of one of several machines.
type LogLine struct {
	Machine string
	*croftv1.MachineLogLine
}

// MergedLogData returns lines of several machines' logs, for --format json and yaml.
func MergedLogData(lines []LogLine) output.Object {
	convert := func(line LogLine) output.Object {
		return output.Fields(line.MachineLogLine).With("machine", line.Machine)
	}
	return output.Object{"lines": objects(lines, convert)}
}

// MergedLog prints lines of several machines' logs, each with its machine.
func MergedLog(w io.Writer, lines []LogLine) {
	for _, line := range lines {
		output.Linef(w, "%s %-5s %-8s %s", formatTime(line.GetTime()), line.Machine, line.GetSource(), line.GetText())
	}
}

// MachinesActedOn prints one line that says what a command does to machines, as in
// "Added machine 3".
func MachinesActedOn(w io.Writer, verb string, ids []string) {
	if len(ids) == 1 {
		output.Linef(w, "%s machine %s", verb, ids[0])
		return
	}
	output.Linef(w, "%s %d machines: %s", verb, len(ids), text.Join(ids))
}

// Removals prints a line for each machine that is being removed or, in a dry run, would be.
func Removals(w io.Writer, removals []*croftv1.Removal, dryRun bool) {
	verb := "Removing"
	if dryRun {
		verb = "Would remove"
	}
	for _, removal := range removals {
		output.Linef(w, "%s machine %s%s%s", verb, removal.GetMachine(), instanceFate(removal), claimFate(removal))
	}
}

// claimFate returns the end of a removal's line that names its claim and its volumes, or "".
func claimFate(removal *croftv1.Removal) string {
	if removal.GetClaim() == nil {
		return ""
	}
	return "; that ends " + question.Claim(removal.GetClaim(), removal.GetVolumes())
}

// instanceFate returns the end of a removal's line, which says what becomes of the instance.
func instanceFate(removal *croftv1.Removal) string {
	instance := removal.GetInstance()
	keptContainers := removal.GetEnds()
	switch {
	case instance == "":
		return ""
	case removal.GetKept():
		return fmt.Sprintf("; its instance %s is kept", instance)
	case removal.GetBusy():
		return fmt.Sprintf(", with its instance %s, once it is no longer busy", instance)
	case len(keptContainers) > 0:
		return fmt.Sprintf(", with its instance %s and the kept containers in it: %s", instance, text.Join(keptContainers))
	default:
		return fmt.Sprintf(", with its instance %s", instance)
	}
}
