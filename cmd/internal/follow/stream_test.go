package follow

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/api/croftv1"
)

// restarting returns the error with which a controller ends its streams when it stops.
func restarting() error {
	return connect.NewError(connect.CodeUnavailable, errors.New("restarting"))
}

// serveStream serves one streaming procedure on loopback, and returns the server's URL.
func serveStream[Request, Event any](
	t *testing.T,
	procedure string,
	handle func(context.Context, *Request, *connect.ServerStream[Event]) error,
) string {
	server := httptest.NewServer(connect.NewServerStreamHandlerSimple(procedure, handle))
	t.Cleanup(server.Close)
	return server.URL
}

type statusStream = connect.ServerStream[croftv1.WatchStatusResponse]

func serveStatus(
	t *testing.T,
	handle func(context.Context, *croftv1.WatchStatusRequest, *statusStream) error,
) croftv1.ModelServiceClient {
	url := serveStream(t, croftv1.ModelServiceWatchStatusProcedure, handle)
	return croftv1.NewModelServiceClient(http.DefaultClient, url)
}

func statusEvent(machines ...*croftv1.Machine) *croftv1.WatchStatusResponse {
	model := &croftv1.Model{Name: "ci", Uuid: "the-uuid", Life: "alive", Message: "no quota"}
	return &croftv1.WatchStatusResponse{Status: &croftv1.Status{Model: model, Machines: machines}}
}

// serveFixedStatus serves a status that never changes.
func serveFixedStatus(t *testing.T, machines ...*croftv1.Machine) croftv1.ModelServiceClient {
	return serveStatus(t, func(ctx context.Context, _ *croftv1.WatchStatusRequest, stream *statusStream) error {
		_ = stream.Send(statusEvent(machines...))
		<-ctx.Done()
		return nil
	})
}

func TestWatchAppliesChangesAndStartsAfreshByUUIDAfterARestart(t *testing.T) {
	t.Parallel()
	client := serveStatus(t, func(_ context.Context, request *croftv1.WatchStatusRequest, stream *statusStream) error {
		if request.GetModel() == "the-uuid" {
			return stream.Send(statusEvent(workingMachine("11")))
		}
		_ = stream.Send(statusEvent(workingMachine("10"), workingMachine("2"), workingMachine("3")))
		change := statusEvent(workingMachine("4"))
		change.Removed = []string{"3"}
		_ = stream.Send(change)
		return restarting()
	})

	var seen [][]string
	err := Watch(t.Context(), client, "ci", func(status *Status) (bool, error) {
		var ids []string
		for _, m := range status.Sorted().GetMachines() {
			ids = append(ids, m.GetId())
		}
		seen = append(seen, ids)
		return len(seen) == 3, nil
	})

	require.NoError(t, err)
	assert.Equal(t, [][]string{{"2", "3", "10"}, {"2", "4", "10"}, {"11"}}, seen)
}

func TestControllerThatNeverAnsweredIsNotWaitedFor(t *testing.T) {
	client := serveStatus(t, func(context.Context, *croftv1.WatchStatusRequest, *statusStream) error {
		return restarting()
	})

	status, err := Wait(t.Context(), client, "ci", Ready(), time.Hour, io.Discard)

	assert.Nil(t, status)
	assert.Equal(t, connect.CodeUnavailable, connect.CodeOf(err))
}

func TestOnlyABreakOrARestartIsWorthReconnecting(t *testing.T) {
	cause := errors.New("cause")

	assert.True(t, worthReconnecting(connect.NewError(connect.CodeInternal, cause), true))
	assert.True(t, worthReconnecting(connect.NewWireError(connect.CodeUnavailable, cause), true))
	assert.False(t, worthReconnecting(connect.NewWireError(connect.CodeUnauthenticated, cause), true))
}

func TestGoalThatIsAlreadyReachedNeedsNoTime(t *testing.T) {
	status, err := Wait(t.Context(), serveFixedStatus(t, workingMachine("0")), "ci", Ready(), 0, io.Discard)

	require.NoError(t, err)
	assert.Len(t, status.Machines, 1)
}

func TestTimeoutSaysWhatWasWaitedFor(t *testing.T) {
	client := serveFixedStatus(t, machineWithInstance("0", "pending"))

	_, err := Wait(t.Context(), client, "ci", Ready(), time.Millisecond, io.Discard)

	assert.ErrorIs(t, err, ErrTimedOut)
	assert.EqualError(t, err, "timed out after 1ms, and the work goes on\nmachine 0: it is pending\nthe model: no quota")
	assert.EqualError(t, timeoutError(time.Minute, Progress{}, nil),
		"timed out after 1m0s, and the work goes on\nthe model: the controller has not answered")
}

func TestGoalThatFailsEndsTheWaitWithTheStatus(t *testing.T) {
	client := serveFixedStatus(t, machineWithInstance("0", "error"))

	status, err := Wait(t.Context(), client, "ci", Ready(), time.Hour, io.Discard)

	assert.EqualError(t, err, "machine 0: it is error")
	assert.NotNil(t, status)
}

func TestJobMissesAndRepeatsNoLineAcrossARestart(t *testing.T) {
	t.Parallel()
	log := []*croftv1.LogLine{{Text: "a"}, {Text: "b"}, {Text: "c"}}
	type jobStream = connect.ServerStream[croftv1.WatchJobResponse]
	handle := func(_ context.Context, request *croftv1.WatchJobRequest, stream *jobStream) error {
		if request.GetAfter() == 0 {
			_ = stream.Send(&croftv1.WatchJobResponse{Job: &croftv1.Job{Status: "running"}, Lines: log[:2]})
			return restarting()
		}
		unseen := log[request.GetAfter():]
		return stream.Send(&croftv1.WatchJobResponse{Job: &croftv1.Job{Status: "succeeded"}, Lines: unseen})
	}
	client := croftv1.NewJobServiceClient(http.DefaultClient, serveStream(t, croftv1.JobServiceWatchJobProcedure, handle))

	seen := ""
	ended, err := Job(t.Context(), client, &croftv1.WatchJobRequest{Id: "7"}, func(event *croftv1.WatchJobResponse) {
		for _, line := range event.GetLines() {
			seen += line.GetText()
		}
	})

	require.NoError(t, err)
	assert.Equal(t, "abc", seen)
	assert.Equal(t, "succeeded", ended.GetStatus())
}

func TestMachineLogGoesOnFromItsCursorAfterARestart(t *testing.T) {
	t.Parallel()
	type logStream = connect.ServerStream[croftv1.GetMachineLogsResponse]
	handle := func(_ context.Context, request *croftv1.GetMachineLogsRequest, stream *logStream) error {
		if request.GetCursor() == 42 {
			return stream.Send(&croftv1.GetMachineLogsResponse{Lines: []*croftv1.MachineLogLine{{Text: "b"}}})
		}
		_ = stream.Send(&croftv1.GetMachineLogsResponse{Lines: []*croftv1.MachineLogLine{{Text: "a"}}, Cursor: 42})
		return restarting()
	}
	url := serveStream(t, croftv1.ModelServiceGetMachineLogsProcedure, handle)
	client := croftv1.NewModelServiceClient(http.DefaultClient, url)

	seen := ""
	err := MachineLog(t.Context(), client, &croftv1.GetMachineLogsRequest{}, func(lines []*croftv1.MachineLogLine) error {
		seen += lines[0].GetText()
		return nil
	})

	require.NoError(t, err)
	assert.Equal(t, "ab", seen)
}
