package server

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/api/server/internal/auth"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/core/status"
	"github.com/croftworks/croft/internal/presence"
	"github.com/croftworks/croft/state"
)

// A statusView is one call's copy of a model's status. It joins the records from the database with
// the presence of agents, which is in memory. The fields of a machine are converted in package wire.
type statusView struct {
	model          *state.Model
	agents         *presence.Model
	controllerUUID string

	// caller decides which machines and pools are shown. The view loads the others too, to judge pools by them.
	caller access.Token

	summary status.Summary

	// machines are those that have been loaded, which need not be all of the model's.
	machines map[machine.ID]*status.Member
}

func (s *Server) newStatusView(ctx context.Context, m *state.Model) *statusView {
	return &statusView{
		caller:         auth.Token(ctx),
		model:          m,
		agents:         s.config.Agents.Model(m.UUID()),
		controllerUUID: s.state.ControllerUUID(),
		machines:       map[machine.ID]*status.Member{},
	}
}

// shows reports whether the caller may see a machine. The host is nil unless the machine is a container.
func (v *statusView) shows(m, host *status.Member) bool {
	if host != nil {
		return v.caller.SeesMachineOf(host.Holder.By)
	}
	return v.caller.SeesMachineOf(m.Holder.By)
}

// withPresence returns a copy of a machine's record, with whether its agent is connected.
func (v *statusView) withPresence(record *inventory.Machine) status.Member {
	connected := record.Agent.Joined && v.agents.Status(record.ID).Connected
	return status.Member{Machine: *record, Connected: connected}
}

// add puts a copy of a machine's record in the view.
func (v *statusView) add(record *inventory.Machine) {
	v.machines[record.ID] = new(v.withPresence(record))
}

// reload reads the summary and some machines again. It returns the ids of those machines that the
// view showed, and that are now gone.
func (v *statusView) reload(ctx context.Context, ids []machine.ID) ([]machine.ID, error) {
	summary, records, err := v.model.Snapshot(ctx, ids)
	if err != nil {
		return nil, err
	}
	v.summary = summary

	var known []machine.ID
	for _, id := range ids {
		if m := v.machines[id]; m != nil && v.shows(m, v.machines[id.Host()]) {
			known = append(known, id)
		}
	}
	for _, id := range ids {
		delete(v.machines, id)
	}
	for i := range records {
		v.add(&records[i])
	}

	stillExists := func(id machine.ID) bool { return v.machines[id] != nil }
	return slices.DeleteFunc(known, stillExists), nil
}

// encodeWholeModel reads and converts the whole status. A record is larger than its message, so each
// machine is converted as it is read, and the view keeps only those that pools are judged by.
func (v *statusView) encodeWholeModel(ctx context.Context) (*croftv1.Status, error) {
	var encoded []*croftv1.Machine
	// VisitMachines visits each host just before its containers. The two variables are reused, which
	// saves an allocation for each machine.
	var current, latestHost status.Member
	summary, err := v.model.VisitMachines(ctx, func(summary *status.Summary, record *inventory.Machine) {
		current = v.withPresence(record)
		if current.Pool != "" {
			v.machines[current.ID] = new(current)
		}
		host := &latestHost
		if current.ID.Host() == "" {
			latestHost = current
			host = nil
		}
		if v.shows(&current, host) {
			encoded = append(encoded, encodeMachineStatus(summary, &current, host))
		}
	})
	if err != nil {
		return nil, err
	}
	v.summary = summary
	return v.encodeStatus(encoded), nil
}

// encodeOverview reads and converts the status without its machines.
func (v *statusView) encodeOverview(ctx context.Context) (*croftv1.Status, error) {
	summary, err := v.model.VisitPoolMembers(ctx, v.add)
	if err != nil {
		return nil, err
	}
	v.summary = summary
	return v.encodeStatus(nil), nil
}

// encodeStatus returns the model and all its pools, with the given machines, which it sorts.
func (v *statusView) encodeStatus(machines []*croftv1.Machine) *croftv1.Status {
	slices.SortFunc(machines, func(a, b *croftv1.Machine) int {
		return machine.Compare(machine.ID(a.GetId()), machine.ID(b.GetId()))
	})
	var drifted []string
	if v.caller.Role != access.Member {
		drifted = v.summary.DriftedStacks
	}
	return &croftv1.Status{
		DriftedStacks: drifted,
		Model:         encodeModelFor(v.caller, v.summary, v.controllerUUID),
		Pools:         v.encodePools(),
		Machines:      machines,
	}
}

// encodePools judges each pool by its machines, all of which the view must have.
func (v *statusView) encodePools() []*croftv1.Pool {
	machinesByPool := map[string][]*status.Member{}
	for _, m := range v.machines {
		if m.Pool != "" {
			machinesByPool[m.Pool] = append(machinesByPool[m.Pool], m)
		}
	}

	var pools []*croftv1.Pool
	for _, pool := range v.summary.Pools {
		assessed := v.summary.Assess(pool, machinesByPool[pool.Name], v.agents.Awake(), time.Now())
		if v.caller.Role == access.Member {
			assessed.Message = assessed.MessageForMembers()
		}
		if v.caller.Role != access.Member || pool.Claims != nil {
			pools = append(pools, encodePool(pool, assessed))
		}
	}
	return pools
}

func encodePool(pool inventory.Pool, assessed status.Pool) *croftv1.Pool {
	encoded := &croftv1.Pool{
		Name:     pool.Name,
		Count:    int32(assessed.Wanted),
		Ready:    int32(assessed.Ready),
		Outdated: int32(assessed.Outdated),
		Status:   string(assessed.Status),
		Message:  assessed.Message,
		Waiting:  int32(assessed.Load.Waiting),
		Busy:     int32(assessed.Load.AtWork()),
		Idle:     int32(assessed.Load.Idle),
	}
	if pool.Scale != nil {
		encoded.Kept = new(int32(assessed.Kept))
	}
	if pool.Forge != nil {
		encoded.Forge = new(pool.Forge.URL)
	}
	if pool.Expires != (option.Deadline{}) {
		encoded.Expires = wire.EncodeTime(pool.ExpiresAt())
	}
	encoded.Claimable = wire.Optional(pool.Claims != nil)
	encoded.Volumes = wire.Optional(strings.Join(pool.VolumePaths(), volumeSeparator))
	return encoded
}

// encodeMachine converts one of the view's machines. For a container, the view must have its host.
func (v *statusView) encodeMachine(m *status.Member) *croftv1.Machine {
	return encodeMachineStatus(&v.summary, m, v.machines[m.ID.Host()])
}

// encodeMachineStatus converts a machine, with messages that explain what it is waiting for. The
// host is nil unless the machine is a container.
func encodeMachineStatus(summary *status.Summary, m, host *status.Member) *croftv1.Machine {
	message := wire.EncodeMachine(&m.Machine)
	message.Busy = m.HasJob()
	message.Job = encodeForgeJob(m.Runner.Job)
	message.Power = wire.Optional(string(m.Power.State()))
	message.Claim = encodeClaim(m.Holder, m.Holder.Ends)
	if m.IsClaimed() {
		if pool := summary.Pool(m.Pool); pool != nil {
			message.Claim = encodeClaim(m.Holder, m.Holder.EndsIn(*pool))
			message.Outdated = wire.Optional(pool.Outdated(&m.Machine, time.Now()))
		}
	}
	message.Agent.Connected = m.Connected
	message.Instance.Message, message.Agent.Message = summary.Explain(m, host, time.Now())
	return message
}
