package commands

import (
	"context"
	"iter"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/filter"
	"github.com/croftworks/croft/cmd/internal/view"
)

// getStatus returns the whole status of the model that has a name or a UUID. A command that needs
// only a part of it uses getOverview or streamFilteredStatus, which cost less for a large model.
func (s *session) getStatus(ctx context.Context, model string) (*croftv1.Status, error) {
	response, err := s.client.GetStatus(ctx, &croftv1.GetStatusRequest{Model: model})
	if err != nil {
		return nil, err
	}
	return response.GetStatus(), nil
}

// getOverview returns a model's status without its machines.
func (s *session) getOverview(ctx context.Context, model string) (*croftv1.Status, error) {
	response, err := s.client.GetStatus(ctx, &croftv1.GetStatusRequest{Model: model, WithoutMachines: true})
	if err != nil {
		return nil, err
	}
	return response.GetStatus(), nil
}

// streamFilteredStatus calls read with what a filter picks from the status of the command's model.
// The machines arrive while it runs.
func (s *session) streamFilteredStatus(
	ctx context.Context, f filter.Filter, read func(overview *croftv1.Status, machines view.MachineStream) error,
) error {
	reader, err := s.client.OpenStatus(ctx, s.modelName())
	if err != nil {
		return err
	}
	defer reader.Close()

	if err := f.CheckStatuses(); err != nil {
		return asUsageError(err)
	}
	// The check must come before any output, so it cannot share the reader's machines.
	if err := f.CheckPoolsAmong(reader.Overview.GetPools(), s.machinesOnDemand(ctx)); err != nil {
		return err
	}
	return read(f.Apply(reader.Overview), view.MachineStream(reader.Machines).Where(f.Picker()))
}

// machinesOnDemand returns the machines of the command's model. Each loop over them asks the controller anew.
func (s *session) machinesOnDemand(ctx context.Context) iter.Seq2[*croftv1.Machine, error] {
	return func(yield func(*croftv1.Machine, error) bool) {
		reader, err := s.client.OpenStatus(ctx, s.modelName())
		if err != nil {
			yield(nil, err)
			return
		}
		defer reader.Close()
		reader.Machines(yield)
	}
}

// forEachMachine calls visit with each machine of the command's model that a filter picks.
func (s *session) forEachMachine(ctx context.Context, f filter.Filter, visit func(*croftv1.Machine)) error {
	return s.streamFilteredStatus(ctx, f, func(_ *croftv1.Status, machines view.MachineStream) error {
		for m, err := range machines {
			if err != nil {
				return err
			}
			visit(m)
		}
		return nil
	})
}

// checkFilter refuses a filter with a word that can only be a typing mistake.
func checkFilter(f filter.Filter, status *croftv1.Status) error {
	if err := f.CheckStatuses(); err != nil {
		return asUsageError(err)
	}
	return f.CheckPools(status)
}
