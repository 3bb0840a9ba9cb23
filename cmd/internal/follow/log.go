package follow

import (
	"context"

	"github.com/croftworks/croft/api/croftv1"
)

// Log calls visit with the lines of a machine's log until the request is answered in full.
// Once it has had an answer, it outlasts a controller's restart, and misses and repeats no line.
func Log(ctx context.Context, client croftv1.ModelServiceClient, request *croftv1.GetMachineLogsRequest, visit func([]*croftv1.MachineLogLine) error) error {
	for seen := false; ; {
		stream, err := client.GetMachineLogs(ctx, request)
		if err == nil {
			for stream.Receive() {
				request.Cursor, seen = stream.Msg().GetCursor(), true
				if err := visit(stream.Msg().GetLines()); err != nil {
					return err
				}
			}
			err = stream.Err()
			_ = stream.Close()
		}
		if err == nil {
			return nil
		}
		if err := awaitController(ctx, err, seen); err != nil {
			return err
		}
	}
}
