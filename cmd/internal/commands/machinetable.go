package commands

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
)

func (s *session) machineTable(machines []*croftv1.Machine) {
	const runColumn, idColumn = 4, 5
	rows := [][]string{{"MACHINE", "POOL", "AGENT", "INSTANCE", "RUN", "ID", "ZONE", "ADDRESS", "MESSAGE"}}
	for _, m := range machines {
		in, message := m.GetInstance(), follow.Message(m)
		if machine.Life(m.GetLife()) != machine.Alive {
			message = strings.TrimSuffix("being removed: "+message, ": ")
		}
		address := cmp.Or(append(in.GetAddresses(), "-")...)
		group := cmp.Or(m.GetPool(), "-")
		if m.GetStack() != "" {
			group = "stack/" + m.GetStack()
		}
		rows = append(rows, []string{m.GetId(), group, m.GetAgent().GetStatus(), in.GetStatus(), describeRun(m),
			cmp.Or(in.GetId(), "-"), cmp.Or(in.GetZone(), "-"), address, message})
	}
	// A live picture is cut at the terminal's edge, so it leaves the room to the messages.
	frame, framed := s.out.(*output.Frame)
	live := framed && frame.Terminal
	for column := len(rows[0]) - 2; column >= runColumn; column-- {
		blank := !slices.ContainsFunc(rows[1:], func(row []string) bool { return row[column] != "-" })
		if (blank && (live || column == runColumn)) || (live && column == idColumn) {
			for i := range rows {
				rows[i] = slices.Delete(rows[i], column, column+1)
			}
		}
	}
	table := output.NewTable(rows[0]...)
	for _, row := range rows[1:] {
		table.Row(each(row, func(cell string) any { return cell })...)
	}
	table.Print(s.out)
}

func describeRun(m *croftv1.Machine) string {
	state := cmp.Or(m.GetRun().GetStatus(), "-")
	if m.GetBusy() {
		state = busyStatus
	}
	if n := m.GetRun().GetRestarts(); n > 0 {
		state += fmt.Sprintf(" (restarts: %d)", n)
	}
	return state
}

// Status lists no more machines than summaryFrom, and beyond that only mostTroubled.
const summaryFrom, mostTroubled = 500, 30

// trouble is highest for the machines that most need a look, and 0 for those that need none.
func trouble(m *croftv1.Machine) int {
	has := func(status string) bool { return hasStatus(m, status) }
	switch {
	case has(string(instance.Failed)), has(string(instance.Missing)):
		return 3
	case has(string(machine.AgentDown)), has(string(instance.PoweredOff)), has(string(machine.RunFailed)):
		return 2
	case has(string(instance.Destroying)) && strings.HasPrefix(m.GetInstance().GetMessage(), "cannot"):
		return 1
	}
	return 0
}

// summarise lists the troubled machines, and counts all.
func (s *session) summarise(machines []*croftv1.Machine) {
	type state struct{ agent, instance string }
	counts := map[state]int{}
	var troubled []*croftv1.Machine
	for _, m := range machines {
		if counts[state{agent: m.GetAgent().GetStatus(), instance: m.GetInstance().GetStatus()}]++; trouble(m) > 0 {
			troubled = append(troubled, m)
		}
	}
	slices.SortStableFunc(troubled, func(a, b *croftv1.Machine) int { return cmp.Compare(trouble(b), trouble(a)) })
	if len(troubled) > 0 {
		s.machineTable(troubled[:min(len(troubled), mostTroubled)])
		s.linef("")
	}
	table := output.NewTable("MACHINES", "AGENT", "INSTANCE")
	for _, key := range slices.SortedFunc(maps.Keys(counts), func(a, b state) int {
		return cmp.Or(cmp.Compare(counts[a], counts[b]), cmp.Compare(a.agent, b.agent), cmp.Compare(a.instance, b.instance))
	}) {
		table.Row(counts[key], key.agent, key.instance)
	}
	table.Print(s.out)
	s.linef("")
	s.linef("%d in all, and %d in trouble; list them with: croft machine list [--pool NAME] [--status STATUS]%s", len(machines), len(troubled), s.inModel())
}
