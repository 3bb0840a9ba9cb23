package follow

import (
	"context"

	"github.com/croftworks/croft/api/croftv1"
)

// MachineLog calls visit with each batch of lines of a machine's log, until the request is
// answered in full. Once it has had an answer, it outlasts a restart of the controller. It moves
// the request's cursor as it goes, so that no line is missed or repeated.
func MachineLog(
	ctx context.Context,
	client croftv1.ModelServiceClient,
	request *croftv1.GetMachineLogsRequest,
	visit func([]*croftv1.MachineLogLine) error,
) error {
	const hasAnswered = false
	return readToEnd(ctx, client.GetMachineLogs, request, hasAnswered, func(event *croftv1.GetMachineLogsResponse) error {
		request.Cursor = event.GetCursor()
		return visit(event.GetLines())
	})
}
