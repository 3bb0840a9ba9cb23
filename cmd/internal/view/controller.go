package view

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/diagnosis"
)

// Controllers prints a table of the controllers that share a database.
func Controllers(w io.Writer, controllers []*croftv1.Controller) {
	table := output.NewTable("CONTROLLER", "STATUS", "VERSION", "ADDRESSES", "MODELS")
	for _, controller := range controllers {
		table.Row(
			controller.GetName(),
			controller.GetStatus(),
			controller.GetVersion(),
			commaList(controller.GetAddresses()),
			commaList(controller.GetModels()),
		)
	}
	table.Print(w)
}

// Binaries prints a table of the agents that a controller hands out.
func Binaries(w io.Writer, binaries []*croftv1.AgentBinary) {
	table := output.NewTable("VERSION", "PLATFORM", "CURRENT", "SHA-256")
	for _, binary := range binaries {
		platform := binary.GetOs() + "/" + binary.GetArch()
		table.Row(binary.GetVersion(), platform, yesOrNo(binary.GetCurrent()), binary.GetSha256())
	}
	table.Print(w)
}

// Findings prints what croft doctor found, with each fix on a row of its own.
func Findings(w io.Writer, findings []diagnosis.Finding) {
	table := output.NewTable("CHECK", "STATUS", "MESSAGE")
	for _, finding := range findings {
		table.Row(finding.Check, finding.Verdict, finding.Message)
		if finding.Fix != "" {
			table.Row("", "", "to mend it: "+finding.Fix)
		}
	}
	table.Print(w)
}

// WorkerTree prints the workers of a controller or of a machine's agent, as a tree.
func WorkerTree(w io.Writer, root *croftv1.Worker) {
	table := output.NewTable("WORKER", "STATE", "RESTARTS", "DETAIL")
	addWorkerRows(table, root, "", "")
	table.Print(w)
}

// addWorkerRows adds the rows of a worker and of all below it. The worker's name follows branch,
// and the rows below it begin with indent.
func addWorkerRows(table *output.Table, worker *croftv1.Worker, branch, indent string) {
	table.Row(branch+worker.GetName(), worker.GetState(), worker.GetRestarts(), workerDetail(worker))

	children := worker.GetWorkers()
	for i, child := range children {
		if isLast := i == len(children)-1; isLast {
			addWorkerRows(table, child, indent+"└─ ", indent+"   ")
		} else {
			addWorkerRows(table, child, indent+"├─ ", indent+"│  ")
		}
	}
}

// workerDetail returns a worker's gauges, and then its last error.
func workerDetail(worker *croftv1.Worker) string {
	var details []string
	gauges := worker.GetGauges()
	for _, name := range slices.Sorted(maps.Keys(gauges)) {
		details = append(details, fmt.Sprintf("%s=%d", name, gauges[name]))
	}
	if worker.GetLastError() != "" {
		details = append(details, "last error: "+worker.GetLastError())
	}
	return strings.Join(details, " ")
}
