package view

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/usage"
)

// Usage prints a table of the hours that machines have run, with a total if it has several lines.
func Usage(w io.Writer, lines []*croftv1.Usage, by usage.Grouping) {
	table := output.NewTable(strings.ToUpper(string(by)), "MACHINES", "HOURS", "BUSY", "COST")
	addRow := func(name string, line usage.Line) {
		cost := emptyCell
		if line.IsPriced {
			cost = fmt.Sprintf("%.2f", line.Cost)
		}
		table.Row(name, line.Machines, fmt.Sprintf("%.2f", line.Hours), fmt.Sprintf("%.0f%%", 100*line.BusyShare()), cost)
	}

	var total usage.Line
	for _, encoded := range lines {
		line := usage.Line{
			Machines:  int(encoded.GetMachines()),
			Hours:     encoded.GetMachineHours(),
			BusyHours: encoded.GetBusyHours(),
			Cost:      encoded.GetCost(),
			IsPriced:  encoded.Cost != nil,
		}
		addRow(orDash(cmp.Or(encoded.GetPool(), encoded.GetUser())), line)

		total.Machines += line.Machines
		total.Hours += line.Hours
		total.BusyHours += line.BusyHours
		total.Cost += line.Cost
		total.IsPriced = total.IsPriced || line.IsPriced
	}
	if len(lines) > 1 {
		addRow("(all)", total)
	}
	table.Print(w)
}
