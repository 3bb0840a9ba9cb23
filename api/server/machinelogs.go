package server

import (
	"context"

	"connectrpc.com/connect"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
)

func (agentService) AppendLog(ctx context.Context, r *croftv1.AppendLogRequest) (*croftv1.AppendLogResponse, error) {
	return &croftv1.AppendLogResponse{}, callingAgent(ctx).AppendLog(ctx, wire.Each(r.GetLines(), wire.DecodeLogLine))
}

func (s modelService) GetMachineLogs(ctx context.Context, r *croftv1.GetMachineLogsRequest, stream *connect.ServerStream[croftv1.GetMachineLogsResponse]) error {
	m, ids, err := s.machines(ctx, r.GetModel(), r.GetMachine())
	if err != nil {
		return err
	}
	changes := m.WatchLog(ids[0])
	defer stop(changes)
	for cursor := r.GetCursor(); ; {
		select {
		case <-changes.Changes():
		case <-ctx.Done():
			return ctx.Err()
		}
		page, err := m.Log(ctx, ids[0], cursor)
		if err == nil {
			cursor, err = page.Cursor, stream.Send(&croftv1.GetMachineLogsResponse{Lines: wire.Each(page.Lines, wire.EncodeLogLine), Cursor: page.Cursor})
		}
		if err != nil || page.Ended || !r.GetFollow() {
			return err
		}
	}
}
