package wire

import (
	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/report"
	"github.com/croftworks/croft/core/text"
)

// EncodeWorkerReport converts a worker, with all the workers below it.
func EncodeWorkerReport(worker report.Worker) *croftv1.Worker {
	gauges := make(map[string]int32, len(worker.Gauges))
	for name, value := range worker.Gauges {
		gauges[name] = int32(value)
	}
	return &croftv1.Worker{
		Name:      worker.Name,
		State:     worker.State,
		Restarts:  int32(worker.Restarts),
		LastError: text.Line(worker.LastError),
		Gauges:    gauges,
		Workers:   Each(worker.Workers, EncodeWorkerReport),
	}
}
