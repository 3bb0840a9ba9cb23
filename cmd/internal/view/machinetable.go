package view

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/filter"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
)

// A machineColumn is one column of the table of machines.
type machineColumn struct {
	heading string
	cell    func(*croftv1.Machine) string
}

// Machines prints a table of machines and containers.
func Machines(w io.Writer, machines []*croftv1.Machine) {
	frame, isFrame := w.(*output.Frame)
	columns := machineColumns(machines, isFrame && frame.ForTerminal)

	headings := make([]string, len(columns))
	for i, column := range columns {
		headings[i] = column.heading
	}
	table := output.NewTable(headings...)
	for _, m := range machines {
		cells := make([]any, len(columns))
		for i, column := range columns {
			cells[i] = column.cell(m)
		}
		table.Row(cells...)
	}
	table.Print(w)
}

// machineColumns chooses the columns for some machines. The live picture of croft status --watch
// is cut off at the terminal's edge, so it has fewer columns, to leave room for the messages.
func machineColumns(machines []*croftv1.Machine, live bool) []machineColumn {
	anyMachineHas := func(cell func(*croftv1.Machine) string) bool {
		return slices.ContainsFunc(machines, func(m *croftv1.Machine) bool { return cell(m) != emptyCell })
	}

	columns := []machineColumn{
		{heading: "MACHINE", cell: (*croftv1.Machine).GetId},
		{heading: "POOL", cell: poolCell},
		{heading: "AGENT", cell: agentStatusCell},
		{heading: "INSTANCE", cell: instanceStatusCell},
	}
	if anyMachineHas(claimCell) {
		columns = slices.Insert(columns, 1, machineColumn{heading: "CLAIM", cell: claimCell})
	}
	if anyMachineHas(claimEndCell) {
		columns = append(columns, machineColumn{heading: "UNTIL", cell: claimEndCell})
	}
	if anyMachineHas(runCell) {
		columns = append(columns, machineColumn{heading: "RUN", cell: runCell})
	}
	if anyMachineHas(machineJobCell) {
		columns = append(columns, machineColumn{heading: "JOB", cell: machineJobCell})
	}
	if !live {
		columns = append(columns, machineColumn{heading: "ID", cell: instanceIDCell})
	}
	if !live || anyMachineHas(zoneCell) {
		columns = append(columns, machineColumn{heading: "ZONE", cell: zoneCell})
	}
	if !live || anyMachineHas(addressCell) {
		columns = append(columns, machineColumn{heading: "ADDRESS", cell: addressCell})
	}
	return append(columns, machineColumn{heading: "MESSAGE", cell: messageCell})
}

func agentStatusCell(m *croftv1.Machine) string    { return m.GetAgent().GetStatus() }
func instanceStatusCell(m *croftv1.Machine) string { return m.GetInstance().GetStatus() }
func instanceIDCell(m *croftv1.Machine) string     { return orDash(m.GetInstance().GetId()) }
func zoneCell(m *croftv1.Machine) string           { return orDash(m.GetInstance().GetZone()) }

func machineJobCell(m *croftv1.Machine) string { return orDash(m.GetJob().GetId()) }

// addressCell has the first of a machine's addresses.
func addressCell(m *croftv1.Machine) string {
	return orDash(cmp.Or(m.GetInstance().GetAddresses()...))
}

// poolCell names the pool or the stack that a machine belongs to.
func poolCell(m *croftv1.Machine) string {
	if m.GetStack() != "" {
		return "stack/" + m.GetStack()
	}
	return orDash(m.GetPool())
}

// runCell has the state of a machine's run script.
func runCell(m *croftv1.Machine) string {
	state := orDash(m.GetRun().GetStatus())
	if m.GetBusy() {
		state = filter.Busy
	}
	if restarts := m.GetRun().GetRestarts(); restarts > 0 {
		state += fmt.Sprintf(" (restarts: %d)", restarts)
	}
	return state
}

func messageCell(m *croftv1.Machine) string {
	message := MachineMessage(m)
	switch {
	case machine.Life(m.GetLife()) == machine.Alive:
		return message
	case message == "":
		return "being removed"
	default:
		return "being removed: " + message
	}
}

// MachineMessage returns the one message that says most about a machine: the agent's while the
// instance runs, and otherwise the instance's. If that message is empty, the other is returned.
func MachineMessage(m *croftv1.Machine) string {
	agentMessage := m.GetAgent().GetMessage()
	instanceMessage := m.GetInstance().GetMessage()
	if instance.Status(m.GetInstance().GetStatus()) == instance.Running {
		return cmp.Or(agentMessage, instanceMessage)
	}
	return cmp.Or(instanceMessage, agentMessage)
}
