package follow

import (
	"context"

	"github.com/croftworks/croft/api/croftv1"
)

// Log calls visit with the lines of a machine's log until the request is answered in full.
// Once it has had an answer, it outlasts a controller's restart, and misses and repeats no line.
func Log(ctx context.Context, client croftv1.ModelServiceClient, request *croftv1.GetMachineLogsRequest, visit func([]*croftv1.MachineLogLine) error) error {
	return drain(ctx, client.GetMachineLogs, request, func(event *croftv1.GetMachineLogsResponse) error {
		request.Cursor = event.GetCursor()
		return visit(event.GetLines())
	})
}
