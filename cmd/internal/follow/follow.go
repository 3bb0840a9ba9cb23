// Package follow keeps a live copy of a model's status, and waits for it to come
// to a goal.
package follow

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/machine"
)

const reconnectDelay = 200 * time.Millisecond

// Status is a model's status as it is now.
type Status struct {
	Model    *croftv1.Model
	Pools    []*croftv1.Pool
	Machines map[string]*croftv1.Machine
}

// Sorted returns the status with its machines in natural order.
func (s *Status) Sorted() *croftv1.Status {
	return &croftv1.Status{Model: s.Model, Pools: s.Pools, Machines: slices.SortedFunc(maps.Values(s.Machines), byID)}
}

func byID(a, b *croftv1.Machine) int {
	return machine.Compare(machine.ID(a.GetId()), machine.ID(b.GetId()))
}

// Watch calls visit with the status at first and after each change, until visit
// is done or fails. Once it has had a status, it outlasts a controller's restart.
func Watch(ctx context.Context, client croftv1.ModelServiceClient, model string, visit func(*Status) (done bool, err error)) error {
	for seen := false; ; {
		stream, err := client.WatchStatus(ctx, &croftv1.WatchStatusRequest{Model: model})
		if err == nil {
			status := &Status{Machines: map[string]*croftv1.Machine{}}
			for stream.Receive() {
				status.update(stream.Msg())
				// A model that is removed loses its name.
				model, seen = status.Model.GetUuid(), true
				if done, err := visit(status); done || err != nil {
					return err
				}
			}
			err = stream.Err()
			_ = stream.Close()
		}
		if err := awaitController(ctx, err, seen); err != nil {
			return err
		}
	}
}

func (s *Status) update(event *croftv1.WatchStatusResponse) {
	s.Model, s.Pools = event.GetStatus().GetModel(), event.GetStatus().GetPools()
	for _, m := range event.GetStatus().GetMachines() {
		s.Machines[m.GetId()] = m
	}
	for _, id := range event.GetRemoved() {
		delete(s.Machines, id)
	}
}
