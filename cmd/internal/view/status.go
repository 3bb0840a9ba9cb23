package view

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/filter"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
)

const (
	// maxListedMachines is the most machines that Status lists one by one. It summarises more.
	maxListedMachines = 500

	// maxTroubledMachines is how many of the machines in trouble a summary lists.
	maxTroubledMachines = 30
)

// StatusData is a model's status for --format json and yaml. It is a struct, and no
// output.Object, so that its keys keep their order.
type StatusData struct {
	Model    output.Message   `json:"model"`
	Pools    []output.Message `json:"pools"`
	Machines []output.Message `json:"machines"`

	DriftedStacks []string `json:"drifted_stacks,omitempty"`
}

// NewStatusData wraps each machine by itself, so that a long list is written while it is encoded.
func NewStatusData(status *croftv1.Status) StatusData {
	return StatusData{
		Model:    output.Message{Message: status.GetModel()},
		Pools:    output.Messages(status.GetPools()),
		Machines: output.Messages(status.GetMachines()),

		DriftedStacks: status.GetDriftedStacks(),
	}
}

// Status prints a model, its pools and its machines.
func Status(w io.Writer, status *croftv1.Status, modelSuffix string) {
	model := status.GetModel()
	Models(w, []*croftv1.Model{model}, "")

	if len(status.GetPools()) > 0 {
		output.BlankLine(w)
		Pools(w, status.GetPools())
	}

	output.BlankLine(w)
	machines := status.GetMachines()
	switch {
	case len(machines) > maxListedMachines:
		machineSummary(w, machines, modelSuffix)
	case len(machines) > 0:
		Machines(w, machines)
	default:
		output.Linef(w, "There are no machines to show.")
	}

	if drifted := status.GetDriftedStacks(); len(drifted) > 0 {
		output.BlankLine(w)
		output.Linef(w, "Stack %s has drifted; see how with: croft stack plan %s%s", text.Join(drifted), drifted[0], modelSuffix)
	}
	if model.GetStrays() > 0 || model.GetKept() > 0 {
		strays := text.Count(int(model.GetStrays()), "stray")
		kept := text.Count(int(model.GetKept()), "kept instance")
		output.BlankLine(w)
		output.Linef(w, "%s and %s; list them with: croft harvest -m %s", strays, kept, model.GetName())
	}
}

// Pools prints a table of pools.
func Pools(w io.Writer, pools []*croftv1.Pool) {
	table := output.NewTable("POOL", "READY", "STATUS", "MESSAGE")
	for _, pool := range pools {
		ready := fmt.Sprintf("%d/%d", pool.GetReady(), pool.GetCount())
		table.Row(pool.GetName(), ready, pool.GetStatus(), pool.GetMessage())
	}
	table.Print(w)
}

// machineSummary lists the machines that are in the worst trouble, and then counts all machines.
func machineSummary(w io.Writer, machines []*croftv1.Machine, modelSuffix string) {
	troubled := troubledMachines(machines)
	if len(troubled) > 0 {
		Machines(w, troubled[:min(len(troubled), maxTroubledMachines)])
		output.BlankLine(w)
	}

	machineCounts(w, machines)
	output.BlankLine(w)
	output.Linef(w, "%d in all, and %d in trouble; list them with: croft machine list [--pool NAME] [--status STATUS]%s",
		len(machines), len(troubled), modelSuffix)
}

// machineCounts prints how many machines have each pair of statuses, the rarest pair first.
func machineCounts(w io.Writer, machines []*croftv1.Machine) {
	type statusPair struct{ agent, instance string }

	counts := map[statusPair]int{}
	for _, m := range machines {
		pair := statusPair{agent: m.GetAgent().GetStatus(), instance: m.GetInstance().GetStatus()}
		counts[pair]++
	}
	pairs := slices.SortedFunc(maps.Keys(counts), func(a, b statusPair) int {
		return cmp.Or(
			cmp.Compare(counts[a], counts[b]),
			cmp.Compare(a.agent, b.agent),
			cmp.Compare(a.instance, b.instance),
		)
	})

	table := output.NewTable("MACHINES", "AGENT", "INSTANCE")
	for _, pair := range pairs {
		table.Row(counts[pair], pair.agent, pair.instance)
	}
	table.Print(w)
}

// A severity says how much a machine needs a user's attention. A greater one needs more.
type severity int

const (
	noTrouble severity = iota
	destroyIsFailing
	notWorking
	failedOrMissing
)

func severityOf(m *croftv1.Machine) severity {
	beingDestroyed := filter.HasAnyStatus(m, string(instance.Destroying))
	switch {
	case filter.HasAnyStatus(m, string(instance.Failed), string(instance.Missing)):
		return failedOrMissing
	case filter.HasAnyStatus(m, string(machine.AgentDown), string(instance.PoweredOff), string(machine.RunFailed)):
		return notWorking
	case beingDestroyed && strings.HasPrefix(m.GetInstance().GetMessage(), "cannot"):
		return destroyIsFailing
	default:
		return noTrouble
	}
}

// troubledMachines returns the machines that are in trouble, the worst first.
func troubledMachines(machines []*croftv1.Machine) []*croftv1.Machine {
	var troubled []*croftv1.Machine
	for _, m := range machines {
		if severityOf(m) != noTrouble {
			troubled = append(troubled, m)
		}
	}
	slices.SortStableFunc(troubled, func(a, b *croftv1.Machine) int {
		return cmp.Compare(severityOf(b), severityOf(a))
	})
	return troubled
}

// NextSteps prints commands to try after croft up, which suit what the model has.
func NextSteps(w io.Writer, status *croftv1.Status) {
	table := output.NewTable()
	// Only a job grows a pool that has a forge.
	pools := slices.DeleteFunc(slices.Clone(status.GetPools()), func(pool *croftv1.Pool) bool { return pool.Forge != nil })
	if len(pools) > 0 {
		largest := slices.MaxFunc(pools, func(a, b *croftv1.Pool) int { return cmp.Compare(a.GetCount(), b.GetCount()) })
		growth := fmt.Sprintf("scale %s %d", largest.GetName(), largest.GetCount()+2)
		if largest.Kept != nil {
			growth = fmt.Sprintf("demand %s 2", largest.GetName())
		}
		table.Row("  croft pool "+growth+" --wait", "grow a pool")
	} else {
		table.Row("  croft machine add --wait", "start a machine")
	}
	if machines := status.GetMachines(); len(machines) > 0 {
		table.Row("  croft exec "+machines[0].GetId()+" -t -- sh", "get a shell on a machine")
	}
	table.Row("  croft dashboard", "see it all in a browser")
	table.Row("  croft stack --help", "run Terraform or OpenTofu")
	table.Row("  croft model config", "see what can be tuned, live")
	table.Row("  croft controller report", "see the workers")
	table.Row("  croft down --destroy", "remove everything")

	output.Lines(w, "\nWhat to try next:")
	table.Print(w)
}
