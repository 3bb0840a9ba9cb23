package commands

import (
	"context"
	"slices"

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

	evidence, err := s.withLeftoverMachines(ctx, reader.Overview, f.Pools)
	if err != nil {
		return err
	}
	if err := checkFilter(f, evidence); err != nil {
		return err
	}
	return read(f.Apply(reader.Overview), view.MachineStream(reader.Machines).Where(f.Picker()))
}

// withLeftoverMachines returns what checkFilter needs to judge the names of some pools: the model's
// pools, and a machine of each named pool that has been removed. The check must come before any
// output, so a name that the overview lacks costs a pass over the machines of its own.
func (s *session) withLeftoverMachines(ctx context.Context, overview *croftv1.Status, names []string) (*croftv1.Status, error) {
	evidence := &croftv1.Status{Pools: overview.GetPools()}
	existing := mapSlice(overview.GetPools(), (*croftv1.Pool).GetName)
	sought := map[string]bool{}
	for _, name := range names {
		if !slices.Contains(existing, name) {
			sought[name] = true
		}
	}
	if len(sought) == 0 {
		return evidence, nil
	}

	reader, err := s.client.OpenStatus(ctx, s.modelName())
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	for m, err := range reader.Machines {
		if err != nil {
			return nil, err
		}
		if sought[m.GetPool()] {
			delete(sought, m.GetPool())
			evidence.Machines = append(evidence.Machines, m)
		}
	}
	return evidence, nil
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
