package server

import (
	"context"

	"connectrpc.com/connect"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/status"
)

// statusBatchSize is about how many machines one message of StreamStatus has. It is no less than the
// 500 that croft status lists one by one, so that such a table shows one moment.
const statusBatchSize = 500

// StreamStatus sends only between its reads of the database, so a slow client holds no transaction.
func (s modelService) StreamStatus(
	ctx context.Context, r *croftv1.StreamStatusRequest, stream *connect.ServerStream[croftv1.StreamStatusResponse],
) error {
	m, err := s.findModel(ctx, r.GetModel())
	if err != nil {
		return err
	}
	view := s.newStatusView(ctx, m)
	first, batches, err := m.OpenMachineBatches(ctx, statusBatchSize, view.add)
	if err != nil {
		return err
	}
	view.summary = first.Summary

	// The pools are judged first, since encodeBatch drops their members from the view.
	overview := view.encodeStatus(nil)
	machines := view.encodeBatch(first.Machines)
	if err := stream.Send(&croftv1.StreamStatusResponse{Overview: overview, Machines: machines}); err != nil {
		return err
	}

	for batches.HasNext() {
		records, err := batches.Next(ctx)
		if err != nil {
			return err
		}
		machines := view.encodeBatch(records)
		if len(machines) == 0 {
			continue
		}
		if err := stream.Send(&croftv1.StreamStatusResponse{Machines: machines}); err != nil {
			return err
		}
	}
	return nil
}

// encodeBatch replaces the view's machines with a batch, in which each host comes before its
// containers. It converts those that the caller may see.
func (v *statusView) encodeBatch(records []inventory.Machine) []*croftv1.Machine {
	v.machines = make(map[machine.ID]*status.Member, len(records))
	var encoded []*croftv1.Machine
	for i := range records {
		v.add(&records[i])
		m := v.machines[records[i].ID]
		if v.shows(m, v.machines[m.ID.Host()]) {
			encoded = append(encoded, v.encodeMachine(m))
		}
	}
	return encoded
}
