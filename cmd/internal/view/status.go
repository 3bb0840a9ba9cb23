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
	Model    output.Message                `json:"model"`
	Pools    []output.Message              `json:"pools"`
	Machines output.Stream[output.Message] `json:"machines"`

	// DriftedStacks is left out if it is nil.
	DriftedStacks []string `json:"drifted_stacks,omitzero"`
}

// NewStatusData returns the data of a status, with the machines of a stream in the place of its own.
func NewStatusData(status *croftv1.Status, machines MachineStream) StatusData {
	data := StatusData{
		Model:    output.Message{Message: status.GetModel()},
		Pools:    output.Messages(status.GetPools()),
		Machines: output.StreamedMessages(machines),
	}
	if drifted := status.GetDriftedStacks(); len(drifted) > 0 {
		data.DriftedStacks = drifted
	}
	return data
}

// WithEveryKey returns the data as croft status --all-models has it, where no key is left out.
func (d StatusData) WithEveryKey() StatusData {
	if d.DriftedStacks == nil {
		d.DriftedStacks = []string{}
	}
	return d
}

// Status prints a model, its pools, and the machines of a stream. If the stream fails, it prints nothing.
func Status(w io.Writer, status *croftv1.Status, machines MachineStream, modelSuffix string) error {
	tally, err := tallyMachines(machines)
	if err != nil {
		return err
	}

	model := status.GetModel()
	Models(w, []*croftv1.Model{model}, "")

	if len(status.GetPools()) > 0 {
		output.BlankLine(w)
		Pools(w, status.GetPools())
	}

	output.BlankLine(w)
	if err := machineSection(w, tally, modelSuffix); err != nil {
		return err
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
	return nil
}

// Pools prints a table of pools.
func Pools(w io.Writer, pools []*croftv1.Pool) {
	anyExpires := slices.ContainsFunc(pools, func(pool *croftv1.Pool) bool { return pool.GetExpires() != nil })
	table := output.NewTable("POOL", "READY", "STATUS", "MESSAGE")
	if anyExpires {
		table = output.NewTable("POOL", "READY", "STATUS", "EXPIRES", "MESSAGE")
	}
	for _, pool := range pools {
		ready := fmt.Sprintf("%d/%d", pool.GetReady(), pool.GetCount())
		if anyExpires {
			table.Row(pool.GetName(), ready, pool.GetStatus(), orDash(formatTime(pool.GetExpires())), pool.GetMessage())
		} else {
			table.Row(pool.GetName(), ready, pool.GetStatus(), pool.GetMessage())
		}
	}
	table.Print(w)
}

// machineSection lists a few machines, and summarises many.
func machineSection(w io.Writer, tally *machineTally, modelSuffix string) error {
	switch {
	case tally.total > maxListedMachines:
		return machineSummary(w, tally, modelSuffix)
	case tally.total > 0:
		return Machines(w, output.StreamOf(tally.first))
	default:
		output.Linef(w, "There are no machines to show.")
		return nil
	}
}

// machineSummary lists the machines that are in the worst trouble, and then counts all machines.
func machineSummary(w io.Writer, tally *machineTally, modelSuffix string) error {
	if tally.troubled > 0 {
		if err := Machines(w, output.StreamOf(tally.worst())); err != nil {
			return err
		}
		output.BlankLine(w)
	}

	machineCounts(w, tally.counts)
	output.BlankLine(w)
	output.Linef(w, "%d in all, and %d in trouble; list them with: croft machine list [--pool NAME] [--status STATUS]%s",
		tally.total, tally.troubled, modelSuffix)
	return nil
}

// machineCounts prints how many machines have each pair of statuses, the rarest pair first.
func machineCounts(w io.Writer, counts map[statusPair]int) {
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
