package server

import (
	"cmp"
	"context"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/core/enlist"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state"
)

func (s modelService) AddMachines(ctx context.Context, r *croftv1.AddMachinesRequest) (*croftv1.AddMachinesResponse, error) {
	n := state.NewMachines{Count: int(r.GetCount())}
	var err error
	if n.Placement, err = machine.ParsePlacement(r.GetPlacement()); err != nil {
		return nil, invalid(err)
	}
	if n.Spec, err = wire.DecodeSpec(r); err != nil {
		return nil, invalid(err)
	}
	m, err := s.config.State.FindModel(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	if err := s.checkNewMachines(ctx, m, n); err != nil {
		return nil, err
	}
	ids, err := s.config.State.Model(m.UUID).AddMachines(ctx, state.RequestID(r.GetRequestId()), n)
	return &croftv1.AddMachinesResponse{Machines: text.Strings(ids)}, err
}

func (s *Server) checkNewMachines(ctx context.Context, m inventory.Model, n state.NewMachines) error {
	onCloud := n.Spec
	if n.Placement.Type != "" {
		container := n.Spec
		if n.Placement.Host == "" {
			container.Constraints.InstanceTypes, container.Constraints.Zones = nil, nil // those are for its new host
		}
		if err := s.checkContainers(n.Placement.Type, container, m); err != nil || n.Placement.Host != "" {
			return err
		}
		onCloud.Base, onCloud.Settings = "", nil
	}
	if n.Placement.Zone == "" && onCloud.Equal(machine.Spec{}) {
		return nil
	}
	cloud, err := s.config.State.Cloud(ctx, m.Cloud)
	if err != nil {
		return err
	}
	checker, err := s.newSpecChecker(ctx, cloud, m)
	if err != nil {
		return err
	}
	return checker.check(ctx, onCloud, n.Placement.Zone)
}

func (s modelService) EnlistMachine(ctx context.Context, r *croftv1.EnlistMachineRequest) (*croftv1.EnlistMachineResponse, error) {
	host, err := enlist.ParseHost(r.GetHost())
	if err != nil {
		return nil, invalid(err)
	}
	m, err := s.model(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	e, err := m.Enlist(ctx, state.RequestID(r.GetRequestId()),
		instance.Instance{ID: instance.ID(host.Place()), Addresses: []string{host.Name}}, launch.Platform{OS: r.GetOs(), Arch: r.GetArch()})
	return &croftv1.EnlistMachineResponse{Machine: string(e.Agent.Machine), UserData: e.Agent.UserData(), Tags: e.Tags}, err
}

// machines finds the model that a request names, and checks the ids in it.
func (s *Server) machines(ctx context.Context, modelName string, ids ...string) (*state.Model, []machine.ID, error) {
	parsed, err := wire.TryEach(ids, machine.ParseID)
	if err != nil {
		return nil, nil, invalid(err)
	}
	m, err := s.model(ctx, modelName)
	return m, parsed, err
}

func (s modelService) RemoveMachines(ctx context.Context, r *croftv1.RemoveMachinesRequest) (*croftv1.RemoveMachinesResponse, error) {
	m, ids, err := s.machines(ctx, r.GetModel(), r.GetMachines()...)
	if err != nil {
		return nil, err
	}
	removals, err := m.RemoveMachines(ctx, ids, state.RemoveOptions{
		Force:     r.GetForce(),
		Keep:      r.GetKeepInstance(),
		DryRun:    r.GetDryRun(),
		IfPresent: r.GetIfPresent(),
		Shown:     decodeShown(r.GetShown()),
	})
	return &croftv1.RemoveMachinesResponse{Removals: wire.Each(removals, encodeRemoval)}, err
}

func encodeRemoval(r state.Removal) *croftv1.Removal {
	out := &croftv1.Removal{
		Machine: string(r.Machine), Pool: r.Pool, Instance: string(r.Instance), Kept: r.Kept, Busy: r.Busy, Ends: text.Strings(r.Ends),
	}
	if r.EndsWork {
		out.EndsWork = new(true)
	}
	return out
}

func decodeShown(shown *croftv1.Shown) *state.Shown {
	if shown == nil {
		return nil
	}
	return &state.Shown{Removals: wire.Each(shown.GetRemovals(), func(r *croftv1.Removal) state.Removal {
		return state.Removal{
			Machine:  machine.ID(r.GetMachine()),
			Instance: instance.ID(r.GetInstance()),
			Kept:     r.GetKept(),
			EndsWork: r.GetEndsWork(),
			Ends:     text.As[instance.ID](r.GetEnds()),
		}
	})}
}

func (s modelService) RetryMachines(ctx context.Context, r *croftv1.RetryMachinesRequest) (*croftv1.RetryMachinesResponse, error) {
	m, ids, err := s.machines(ctx, r.GetModel(), r.GetMachines()...)
	if err != nil {
		return nil, err
	}
	retried, err := m.RetryMachines(ctx, ids, state.RetryOptions{DryRun: r.GetDryRun(), Shown: decodeShown(r.GetShown())})
	return &croftv1.RetryMachinesResponse{Machines: text.Strings(retried.Machines), Destroys: wire.Each(retried.Destroys, encodeRemoval)}, err
}

func (s modelService) GetMachine(ctx context.Context, r *croftv1.GetMachineRequest) (*croftv1.GetMachineResponse, error) {
	m, ids, err := s.machines(ctx, r.GetModel(), r.GetMachine())
	if err != nil {
		return nil, err
	}
	if _, err := m.Machine(ctx, ids[0]); err != nil {
		return nil, err
	}
	v := s.newView(m)
	if _, err := v.refresh(ctx, []machine.ID{ids[0], ids[0].Host()}); err != nil {
		return nil, err
	}
	member := v.members[ids[0]]
	if member == nil {
		return nil, conflictf("machine %s has just been removed", ids[0])
	}
	response := &croftv1.GetMachineResponse{Machine: v.encode(member)}
	if member.Agent.Status == machine.AgentFailed && member.Owner() == machine.CloudOwner && member.Instance.ID != "" {
		response.Console, err = s.console(ctx, r, v.summary.Model, member.Instance.ID)
	}
	return response, err
}

func (s modelService) GetMachineHistory(ctx context.Context, r *croftv1.GetMachineHistoryRequest) (*croftv1.GetMachineHistoryResponse, error) {
	m, ids, err := s.machines(ctx, r.GetModel(), r.GetMachine())
	if err != nil {
		return nil, err
	}
	events, err := m.History(ctx, ids[0])
	return &croftv1.GetMachineHistoryResponse{History: wire.Each(events, func(e inventory.Event) *croftv1.Event {
		return &croftv1.Event{Time: wire.EncodeTime(e.Time), Subject: e.Subject, Status: e.Status, Message: e.Message}
	})}, err
}

func (s modelService) ListStarts(ctx context.Context, r *croftv1.ListStartsRequest) (*croftv1.ListStartsResponse, error) {
	limit, limitErr := parseLimit(r.GetLimit(), state.MaxStarts)
	m, err := s.model(ctx, r.GetModel())
	if err = cmp.Or(limitErr, err); err != nil {
		return nil, err
	}
	starts, _, err := m.Starts(ctx, 0, limit)
	return &croftv1.ListStartsResponse{Starts: wire.Each(starts, func(s inventory.Start) *croftv1.Start {
		return &croftv1.Start{
			Machine: string(s.Machine), Pool: s.Pool, Created: wire.EncodeTime(s.Created),
			Queued: durationpb.New(s.Attempted.Sub(s.Created)), Cloud: durationpb.New(s.Running.Sub(s.Attempted)),
			Boot: durationpb.New(s.Joined.Sub(s.Running)), Setup: durationpb.New(s.Started.Sub(s.Joined)),
		}
	})}, err
}

func (s modelService) GetMachineReport(ctx context.Context, r *croftv1.GetMachineReportRequest) (*croftv1.GetMachineReportResponse, error) {
	m, ids, err := s.machines(ctx, r.GetModel(), r.GetMachine())
	if err != nil {
		return nil, err
	}
	if _, err := m.Machine(ctx, ids[0]); err != nil {
		return nil, err
	}
	via, err := s.agentsController(ctx, m, ids[0])
	if err != nil {
		return nil, err
	}
	if via != "" {
		return forward(ctx, s.Server, via, peerClient.GetMachineReport, r)
	}
	tree, err := s.agents.report(ctx, agentName{model: m.UUID(), id: ids[0]})
	return &croftv1.GetMachineReportResponse{Worker: tree}, err
}
