// Package follow follows what the controller streams: a model's status, a job, or a machine's log.
// Each of these outlasts a restart of the controller.
//
// Begin with Wait, which shows progress until a model's status has reached a Goal. It builds on
// Watch, which keeps a live copy of that status. Job and MachineLog follow the other two streams.
package follow

import (
	"context"
	"maps"
	"slices"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/machine"
)

// Status is a live copy of a model's status.
type Status struct {
	Model *croftv1.Model
	Pools []*croftv1.Pool

	DriftedStacks []string

	// Machines has the machines and the containers, by id.
	Machines map[string]*croftv1.Machine
}

// Sorted returns the status as the API has it, with the machines in the order of their ids.
func (s *Status) Sorted() *croftv1.Status {
	return &croftv1.Status{
		Model:         s.Model,
		Pools:         s.Pools,
		DriftedStacks: s.DriftedStacks,
		Machines:      slices.SortedFunc(maps.Values(s.Machines), compareByID),
	}
}

func compareByID(a, b *croftv1.Machine) int {
	return machine.Compare(machine.ID(a.GetId()), machine.ID(b.GetId()))
}

// update applies an event. An event has the model and all its pools, but only the machines that
// have changed.
func (s *Status) update(event *croftv1.WatchStatusResponse) {
	s.Model = event.GetStatus().GetModel()
	s.Pools = event.GetStatus().GetPools()
	s.DriftedStacks = event.GetStatus().GetDriftedStacks()
	for _, m := range event.GetStatus().GetMachines() {
		s.Machines[m.GetId()] = m
	}
	for _, id := range event.GetRemoved() {
		delete(s.Machines, id)
	}
}

// hostOf returns a container's host. It returns nil for a machine that is no container.
func (s *Status) hostOf(m *croftv1.Machine) *croftv1.Machine {
	return s.Machines[m.GetHost()]
}

// MachineOf returns the machine that a claim holds, or nil. The status may be nil too.
func (s *Status) MachineOf(claim *croftv1.Claim) *croftv1.Machine {
	if s == nil {
		return nil
	}
	for _, m := range s.Machines {
		if isAlive(m) && m.GetClaim().GetBy() == claim.GetBy() && m.GetClaim().GetName() == claim.GetName() {
			return m
		}
	}
	return nil
}

func (s *Status) poolNames() []string {
	var names []string
	for _, pool := range s.Pools {
		names = append(names, pool.GetName())
	}
	return names
}

// Watch calls visit with a model's status, at first and after each change, until visit is done or
// fails. Once Watch has had a status, it outlasts a restart of the controller.
func Watch(
	ctx context.Context,
	client croftv1.ModelServiceClient,
	model string,
	visit func(*Status) (done bool, err error),
) error {
	request := &croftv1.WatchStatusRequest{Model: model}
	everAnswered := false
	for {
		stream, streamErr := client.WatchStatus(ctx, request)
		if streamErr == nil {
			// The first event of each stream has all the machines, so the copy starts empty.
			status := &Status{Machines: map[string]*croftv1.Machine{}}
			for stream.Receive() {
				everAnswered = true
				status.update(stream.Msg())
				// A model that is removed loses its name, so a later stream asks for it by UUID.
				request.Model = status.Model.GetUuid()

				done, err := visit(status)
				if err != nil || done {
					return err
				}
			}
			streamErr = stream.Err()
			_ = stream.Close()
		}

		if err := pauseBeforeReconnect(ctx, streamErr, everAnswered); err != nil {
			return err
		}
	}
}
