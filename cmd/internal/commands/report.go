package commands

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
)

func (s *session) printReport(root *croftv1.Worker) error {
	return s.print(root, func() {
		table := output.NewTable("WORKER", "STATE", "RESTARTS", "DETAIL")
		addWorker(table, root, "", "")
		table.Print(s.out)
	})
}

// addWorker adds a worker's row after one prefix, and its children's after another.
func addWorker(table *output.Table, w *croftv1.Worker, own, below string) {
	var details []string
	for _, name := range slices.Sorted(maps.Keys(w.GetGauges())) {
		details = append(details, fmt.Sprintf("%s=%d", name, w.GetGauges()[name]))
	}
	if w.GetLastError() != "" {
		details = append(details, "last error: "+w.GetLastError())
	}
	table.Row(own+w.GetName(), w.GetState(), w.GetRestarts(), strings.Join(details, " "))
	for i, child := range w.GetWorkers() {
		if i == len(w.GetWorkers())-1 {
			addWorker(table, child, below+"└─ ", below+"   ")
		} else {
			addWorker(table, child, below+"├─ ", below+"│  ")
		}
	}
}
