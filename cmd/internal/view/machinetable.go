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

// A MachineStream has machines and containers in natural order. It may be read only once.
type MachineStream = output.Stream[*croftv1.Machine]

// A machineColumn is one column of the table of machines.
type machineColumn struct {
	heading string
	cell    func(*croftv1.Machine) string

	// optional leaves the column out if no machine has anything in it.
	optional bool

	// dispensable leaves the column out if the terminal has no room for it.
	dispensable bool
}

// Machines prints a table of machines and containers. If the stream fails, it prints nothing.
func Machines(w io.Writer, machines MachineStream) error {
	frame, isFrame := w.(*output.Frame)
	columns := machineColumns(isFrame && frame.ForTerminal)

	headings := make([]string, len(columns))
	for i, column := range columns {
		headings[i] = column.heading
	}
	table := output.NewLongTable(headings)
	defer table.Close()

	isUsed := make([]bool, len(columns))
	for m, err := range machines {
		if err != nil {
			return err
		}
		cells := make([]string, len(columns))
		for i, column := range columns {
			cells[i] = column.cell(m)
			isUsed[i] = isUsed[i] || cells[i] != emptyCell
		}
		table.Row(cells)
	}

	var shown []int
	for i, column := range columns {
		if isUsed[i] || !column.optional {
			shown = append(shown, i)
		}
	}
	if !table.Fits(w, shown) {
		shown = slices.DeleteFunc(shown, func(i int) bool { return columns[i].dispensable })
	}
	return table.Print(w, shown)
}

// machineColumns returns the columns that the table may have. The live picture of croft status --watch
// is cut off at the terminal's edge, so it has fewer columns, to leave room for the messages.
func machineColumns(live bool) []machineColumn {
	columns := []machineColumn{
		{heading: "MACHINE", cell: (*croftv1.Machine).GetId},
		{heading: "CLAIM", cell: claimCell, optional: true},
		{heading: "POOL", cell: poolCell},
		{heading: "AGENT", cell: agentStatusCell},
		{heading: "INSTANCE", cell: instanceStatusCell},
		{heading: "UNTIL", cell: claimEndCell, optional: true},
		{heading: "RUN", cell: runCell, optional: true},
		{heading: "JOB", cell: machineJobCell, optional: true},
	}
	if !live {
		columns = append(columns, machineColumn{heading: "ID", cell: instanceIDCell, dispensable: true})
	}
	return append(columns,
		machineColumn{heading: "ZONE", cell: zoneCell, optional: live},
		machineColumn{heading: "ADDRESS", cell: addressCell, optional: live},
		machineColumn{heading: "MESSAGE", cell: messageCell},
	)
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
