package view

import (
	"io"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
)

// LooseInstances prints the instances that no machine holds: the strays, and then the kept ones.
func LooseInstances(w io.Writer, harvest *croftv1.HarvestResponse) {
	if len(harvest.GetStrays()) == 0 && len(harvest.GetKept()) == 0 {
		output.Linef(w, "No strays and no kept instances are known.")
		return
	}

	table := output.NewTable("INSTANCE", "IS", "OWNER", "MACHINE", "SINCE", "FATE")
	addLooseInstances(table, "stray", harvest.GetStrays())
	addLooseInstances(table, "kept", harvest.GetKept())
	table.Print(w)
}

func addLooseInstances(table *output.Table, kind string, instances []*croftv1.LooseInstance) {
	for _, loose := range instances {
		fate := loose.GetFate()
		if loose.GetMessage() != "" {
			fate += "; " + loose.GetMessage()
		}
		table.Row(loose.GetId(), kind, loose.GetOwner(), orDash(loose.GetMachine()), formatTime(loose.GetSince()), fate)
	}
}

// AbsentInstances prints a line for each of the machines, whose instances the last sweep lacked.
func AbsentInstances(w io.Writer, machines []*croftv1.Machine) {
	for _, m := range machines {
		output.Linef(w, "Instance %s of machine %s is absent from the list.", m.GetInstance().GetId(), m.GetId())
	}
}
