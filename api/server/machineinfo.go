package server

import (
	"context"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/api/server/internal/agentconn"
	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/api/server/internal/preflight"
	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/state"
)

// This file has the calls that only read about machines.

func (s modelService) GetMachine(
	ctx context.Context, r *croftv1.GetMachineRequest,
) (*croftv1.GetMachineResponse, error) {
	m, id, err := s.findMachine(ctx, r)
	if err != nil {
		return nil, err
	}
	described, view, err := s.describeMachine(ctx, m, id)
	if err != nil {
		return nil, err
	}
	response := &croftv1.GetMachineResponse{Machine: described}

	// If the agent has failed, the instance's console may be all that says why.
	found := view.machines[id]
	hasCloudInstance := found.Owner() == machine.CloudOwner && found.Instance.ID != ""
	if hasCloudInstance && found.Agent.Status == machine.AgentFailed {
		response.Console, err = s.readConsole(ctx, r, view.summary.Model, found.Instance.ID)
		if err != nil {
			return nil, err
		}
	}
	return response, nil
}

// describeMachine returns one machine as users see it, and the view that it was read into.
func (s *Server) describeMachine(ctx context.Context, m *state.Model, id machine.ID) (*croftv1.Machine, *statusView, error) {
	// A container's status is explained with the help of its host's.
	ids := []machine.ID{id}
	if id.Host() != "" {
		ids = append(ids, id.Host())
	}
	view := s.newStatusView(ctx, m)
	if _, err := view.reload(ctx, ids); err != nil {
		return nil, nil, err
	}

	found := view.machines[id]
	if found == nil {
		return nil, nil, apierror.Conflictf("machine %s has just been removed", id)
	}
	return view.encodeMachine(found), view, nil
}

// readConsole returns the last lines of an instance's console, or a line that says why they cannot
// be read. If only another controller can reach the cloud, that controller is asked the request r.
func (s *Server) readConsole(
	ctx context.Context, r *croftv1.GetMachineRequest, m inventory.Model, id instance.ID,
) ([]string, error) {
	cloud, err := s.state.Cloud(ctx, m.Cloud)
	if err != nil {
		return nil, err
	}
	if !s.isAnotherController(cloud.Controller) {
		return s.preflight.Console(ctx, cloud, m, id), nil
	}
	response, err := forward(ctx, s, cloud.Controller, peerClient.GetMachine, r)
	if err != nil {
		// The rest of the machine can still be shown.
		return []string{preflight.ConsoleFailure(err)}, nil
	}
	return response.GetConsole(), nil
}

func (s modelService) GetMachineHistory(
	ctx context.Context, r *croftv1.GetMachineHistoryRequest,
) (*croftv1.GetMachineHistoryResponse, error) {
	m, id, err := s.modelAndMachineID(ctx, r)
	if err != nil {
		return nil, err
	}
	events, err := m.History(ctx, id)
	if err != nil {
		return nil, err
	}
	return &croftv1.GetMachineHistoryResponse{History: wire.Each(events, encodeEvent)}, nil
}

func encodeEvent(event inventory.Event) *croftv1.Event {
	return &croftv1.Event{
		Time:    wire.EncodeTime(event.Time),
		Subject: event.Subject,
		Status:  event.Status,
		Message: event.Message,
	}
}

func (s modelService) ListRemovedMachines(
	ctx context.Context, r *croftv1.ListRemovedMachinesRequest,
) (*croftv1.ListRemovedMachinesResponse, error) {
	m, err := s.findModel(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	removed, err := m.RemovedMachines(ctx)
	if err != nil {
		return nil, err
	}
	return &croftv1.ListRemovedMachinesResponse{Machines: wire.Each(removed, encodeRemovedMachine)}, nil
}

func encodeRemovedMachine(m inventory.RemovedMachine) *croftv1.RemovedMachine {
	return &croftv1.RemovedMachine{
		Id:       string(m.ID),
		Name:     m.Name,
		Pool:     wire.Optional(m.Pool),
		Instance: string(m.Instance),
		Created:  wire.EncodeTime(m.Created),
		Removed:  wire.EncodeTime(m.Removed),
		Reason:   m.Reason,
		Job:      encodeForgeJob(m.Job),
	}
}

// encodeForgeJob returns nil for a machine that has had no job.
func encodeForgeJob(job ci.JobRef) *croftv1.ForgeJob {
	if job.ID == "" {
		return nil
	}
	return &croftv1.ForgeJob{Id: job.ID, Name: job.Name, Url: job.URL}
}

func (s modelService) GetMachineLogs(
	ctx context.Context, r *croftv1.GetMachineLogsRequest, stream *connect.ServerStream[croftv1.GetMachineLogsResponse],
) error {
	m, id, err := s.modelAndMachineID(ctx, r)
	if err != nil {
		return err
	}
	logChanges := m.WatchLog(id)
	defer logChanges.Kill()

	cursor := r.GetCursor()
	for {
		// A watcher's first event comes at once.
		select {
		case <-logChanges.Changes():
		case <-ctx.Done():
			return ctx.Err()
		}
		page, err := m.Log(ctx, id, cursor)
		if err != nil {
			return err
		}
		cursor = page.Cursor

		lines := wire.Each(page.Lines, wire.EncodeMachineLogLine)
		if err := stream.Send(&croftv1.GetMachineLogsResponse{Lines: lines, Cursor: cursor}); err != nil {
			return err
		}
		if page.Ended || !r.GetFollow() {
			return nil
		}
	}
}

func (s modelService) GetMachineReport(
	ctx context.Context, r *croftv1.GetMachineReportRequest,
) (*croftv1.GetMachineReportResponse, error) {
	m, id, err := s.findMachine(ctx, r)
	if err != nil {
		return nil, err
	}
	other, err := s.controllerOfAgent(ctx, m, id)
	if err != nil {
		return nil, err
	}
	if other != "" {
		return forward(ctx, s.Server, other, peerClient.GetMachineReport, r)
	}
	workers, err := s.hub.WorkerReport(ctx, agentconn.AgentID{Model: m.UUID(), Machine: id})
	if err != nil {
		return nil, err
	}
	return &croftv1.GetMachineReportResponse{Worker: workers}, nil
}

func (s modelService) ListStarts(
	ctx context.Context, r *croftv1.ListStartsRequest,
) (*croftv1.ListStartsResponse, error) {
	limit, err := parseLimit(r.GetLimit(), state.MaxStarts)
	if err != nil {
		return nil, err
	}
	m, err := s.findModel(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	const noCursor = 0
	starts, _, err := m.Starts(ctx, noCursor, limit)
	if err != nil {
		return nil, err
	}
	return &croftv1.ListStartsResponse{Starts: wire.Each(starts, encodeStart)}, nil
}

// encodeStart converts the moments of a machine's start to the lengths of its phases.
func encodeStart(start inventory.Start) *croftv1.Start {
	return &croftv1.Start{
		Machine: string(start.Machine),
		Pool:    start.Pool,
		Created: wire.EncodeTime(start.Created),
		Queued:  durationpb.New(start.Attempted.Sub(start.Created)),
		Cloud:   durationpb.New(start.Running.Sub(start.Attempted)),
		Boot:    durationpb.New(start.Joined.Sub(start.Running)),
		Setup:   durationpb.New(start.Started.Sub(start.Joined)),
	}
}
