package server

import (
	"context"
	"maps"
	"slices"
	"time"

	"connectrpc.com/connect"
	"github.com/juju/errors"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/status"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/presence"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/state"
)

// A view is a model's status, as one reader has it.
type view struct {
	server   *Server
	model    *state.Model
	presence *presence.Model
	summary  status.Summary
	members  map[machine.ID]*status.Member

	// unsettled is set if the last status had a pool that is neither ready nor expired.
	unsettled bool
}

func (s *Server) newView(m *state.Model) *view {
	return &view{server: s, model: m, presence: s.config.Presence.Model(m.UUID()), members: map[machine.ID]*status.Member{}}
}

func (v *view) member(m *inventory.Machine) status.Member {
	return status.Member{Machine: *m, Connected: m.Agent.Joined && v.presence.Status(m.ID).Connected}
}

// refresh reads the summary and the machines again, and returns those that are gone.
func (v *view) refresh(ctx context.Context, ids []machine.ID) (gone []machine.ID, err error) {
	summary, machines, err := v.model.Snapshot(ctx, ids)
	if err != nil {
		return nil, err
	}
	v.summary = summary
	for _, id := range ids {
		if v.members[id] != nil {
			delete(v.members, id)
			gone = append(gone, id)
		}
	}
	for i := range machines {
		v.members[machines[i].ID] = new(v.member(&machines[i]))
	}
	return slices.DeleteFunc(gone, func(id machine.ID) bool { return v.members[id] != nil }), nil
}

// status returns the model, its pools, and the machines that pass a test.
func (v *view) status(include func(*status.Member) bool) *croftv1.Status {
	out := &croftv1.Status{Model: v.server.encodeModel(v.summary)}
	pools := map[string][]*status.Member{}
	var included []*status.Member
	for _, m := range v.members {
		if m.Pool != "" {
			pools[m.Pool] = append(pools[m.Pool], m)
		}
		if include(m) {
			included = append(included, m)
		}
	}
	slices.SortFunc(included, func(a, b *status.Member) int { return machine.Compare(a.ID, b.ID) })
	out.Machines = wire.Each(included, v.encode)
	v.unsettled = false
	for _, pool := range v.summary.Pools {
		p := v.summary.Assess(pool, pools[pool.Name], v.presence.Awake(), time.Now())
		v.unsettled = v.unsettled || (p.Status != status.PoolReady && p.Status != status.PoolExpired)
		out.Pools = append(out.Pools, &croftv1.Pool{
			Name: pool.Name, Count: int32(p.Wanted), Ready: int32(p.Ready), Outdated: int32(p.Outdated), Status: string(p.Status), Message: p.Message,
		})
	}
	return out
}

func (v *view) encode(m *status.Member) *croftv1.Machine {
	return encodeMember(&v.summary, m, v.members[m.ID.Host()])
}

func encodeMember(summary *status.Summary, m, host *status.Member) *croftv1.Machine {
	out := wire.EncodeMachine(&m.Machine)
	out.Agent.Connected = m.Connected
	out.Instance.Message, out.Agent.Message = summary.Explain(m, host, time.Now())
	return out
}

func (s *Server) encodeModel(summary status.Summary) *croftv1.Model {
	m := summary.Model
	out := &croftv1.Model{
		Name: m.Name, Uuid: string(m.UUID), ControllerUuid: s.config.State.ControllerUUID(), Cloud: m.Cloud,
		Status: string(m.Status()), Message: summary.Message(), Life: string(m.Life),
		Strays: int32(summary.Strays), Kept: int32(summary.Kept),
	}
	if m.Restored {
		out.Restored = new(true)
	}
	return out
}

func (s modelService) GetStatus(ctx context.Context, r *croftv1.GetStatusRequest) (*croftv1.GetStatusResponse, error) {
	m, err := s.model(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	// A record is larger than its encoding, so only those are kept that pools are judged by.
	v := s.newView(m)
	var machines []*croftv1.Machine
	var member, host status.Member
	v.summary, err = m.Survey(ctx, func(summary *status.Summary, record *inventory.Machine) {
		if member = v.member(record); member.Pool != "" {
			v.members[member.ID] = new(member)
		}
		if member.ID.Host() != "" {
			machines = append(machines, encodeMember(summary, &member, &host))
		} else {
			host, machines = member, append(machines, encodeMember(summary, &member, nil))
		}
	})
	slices.SortFunc(machines, func(a, b *croftv1.Machine) int { return machine.Compare(machine.ID(a.GetId()), machine.ID(b.GetId())) })
	out := v.status(func(*status.Member) bool { return false })
	out.Machines = machines
	return &croftv1.GetStatusResponse{Status: out}, err
}

func (s modelService) WatchStatus(ctx context.Context, r *croftv1.WatchStatusRequest, stream *connect.ServerStream[croftv1.WatchStatusResponse]) error {
	m, err := s.model(ctx, r.GetModel())
	if err != nil {
		return err
	}
	v := s.newView(m)
	summary, agents := m.WatchSummary(), v.presence.Watch()
	defer stop(summary, agents)
	machines, err := m.WatchMachines(ctx)
	if err != nil {
		return errors.Trace(err)
	}
	defer stop(machines)
	for {
		// A pool that has not settled can change its status as time passes.
		var later <-chan time.Time
		if v.unsettled {
			later = time.After(250 * time.Millisecond)
		}
		changed := map[machine.ID]bool{}
		note := func(event watcher.Event[machine.ID]) {
			for _, id := range event.Keys {
				changed[id] = true
			}
			if event.Full {
				for id := range v.members {
					changed[id] = true
				}
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-summary.Changes():
		case <-later:
		case event := <-agents.Changes():
			note(event)
		case event := <-machines.Changes():
			note(event)
		}
		// A pool is judged by its machines, so all that is known of them goes first.
		select {
		case event := <-machines.Changes():
			note(event)
		default:
		}
		began := time.Now()
		if err := v.send(ctx, stream, changed); err != nil {
			return err
		}
		// However large the model, a reader costs at most a fifth of a core.
		select {
		case <-time.After(4 * time.Since(began)):
		case <-ctx.Done():
		}
	}
}

func (v *view) send(ctx context.Context, stream *connect.ServerStream[croftv1.WatchStatusResponse], changed map[machine.ID]bool) error {
	before := v.summary
	gone, err := v.refresh(ctx, slices.Collect(maps.Keys(changed)))
	if err != nil {
		return err
	}
	// What a machine waits for also depends on its host and on the model.
	modelChanged := !before.ExplainsLike(v.summary)
	return stream.Send(&croftv1.WatchStatusResponse{Removed: text.Strings(gone), Status: v.status(func(m *status.Member) bool {
		return changed[m.ID] || (!m.Working() && (modelChanged || changed[m.ID.Host()]))
	})})
}
