package report_test

import (
	"fmt"

	"github.com/croftworks/croft/core/report"
)

func ExampleWorker() {
	provisioner := report.Worker{Name: "provisioner", Gauges: map[string]int{"queued": 3}}
	tree := report.Worker{Name: "model", Workers: []report.Worker{provisioner}}
	for _, child := range tree.Workers {
		fmt.Println(child.Name, child.Gauges["queued"])
	}
	// Output: provisioner 3
}
