package server

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state"
)

// sweepPatience is how long a call waits for the provisioners. What it asked for
// goes on after that.
const sweepPatience = 2 * time.Minute

func (s modelService) Harvest(ctx context.Context, r *croftv1.HarvestRequest) (*croftv1.HarvestResponse, error) {
	m, err := s.model(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	out := &croftv1.HarvestResponse{}
	// This comes first, so that the list below is later than the wait.
	awaits, err := m.AwaitsStarts(ctx)
	if err != nil {
		return nil, err
	}
	if awaits {
		out.AwaitsStarts = new(true)
	}
	if !r.GetSkipSweep() {
		if out.Unswept, err = s.sweep(ctx, m); err != nil {
			return nil, err
		}
	}
	ledger, err := m.Ledger(ctx)
	for _, loose := range ledger {
		encoded := &croftv1.LooseInstance{
			Id: string(loose.Instance), Owner: string(loose.Owner), Machine: string(loose.Machine),
			Since: wire.EncodeTime(loose.Since), Fate: loose.Fate, Message: loose.Message,
		}
		if loose.Kind == harvest.Kept {
			out.Kept = append(out.Kept, encoded)
		} else {
			out.Strays = append(out.Strays, encoded)
		}
	}
	return out, err
}

// sweep has every provisioner that can be reached sweep, and returns why any did not.
func (s *Server) sweep(ctx context.Context, m *state.Model) (unswept map[string]string, err error) {
	statuses, err := m.Sweeps(ctx)
	if err != nil {
		return nil, err
	}
	unswept = map[string]string{}
	summary, err := m.Summary(ctx)
	if err != nil {
		return nil, err
	}
	var owners []machine.Owner
	for _, status := range statuses {
		if status.Owner == machine.CloudOwner && summary.Absent != "" {
			unswept[string(status.Owner)] = summary.Message()
		} else if s.reachable(m, status.Owner) {
			owners = append(owners, status.Owner)
		} else if host, err := m.Machine(ctx, status.Owner.Host()); err == nil && host.Agent.Joined {
			unswept[string(status.Owner)] = fmt.Sprintf("the agent of machine %s is not connected", host.ID)
		}
	}
	requested, err := m.RequestSweeps(ctx, owners)
	if err != nil {
		return nil, err
	}
	tickets := map[machine.Owner]int64{}
	for _, status := range requested {
		tickets[status.Owner] = status.Requested
	}
	err = s.await(ctx, m, func() (bool, error) {
		// A model's removal ends with a sweep, and none follows.
		if info, err := m.Info(ctx); err != nil || info.Life == machine.Dead {
			clear(unswept)
			return true, err
		}
		statuses, err := m.Sweeps(ctx)
		waiting := false
		for _, status := range statuses {
			ticket, asked := tickets[status.Owner]
			switch owner := string(status.Owner); {
			case !asked:
			case status.Answered < ticket:
				waiting, unswept[owner] = waiting || s.reachable(m, status.Owner), "its sweep has not ended"
			case status.Error != "":
				unswept[owner] = status.Error
			default:
				delete(unswept, owner)
			}
		}
		return !waiting, err
	})
	return unswept, err
}

func (s *Server) reachable(m *state.Model, owner machine.Owner) bool {
	return owner.Host() == "" || s.config.Presence.Model(m.UUID()).Status(owner.Host()).Connected
}

// await tests a condition whenever the ledger, a sweep or an agent's presence
// changes, until it is true or sweepPatience has passed.
func (s *Server) await(ctx context.Context, m *state.Model, condition func() (bool, error)) error {
	summary, agents := m.WatchSummary(), s.config.Presence.Model(m.UUID()).Watch()
	defer stop(summary, agents)
	patience := time.After(sweepPatience)
	for {
		select {
		case <-summary.Changes():
		case <-agents.Changes():
		case <-patience:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
		if done, err := condition(); done || err != nil {
			return err
		}
	}
}

func (s modelService) DestroyInstances(ctx context.Context, r *croftv1.DestroyInstancesRequest) (*croftv1.DestroyInstancesResponse, error) {
	m, err := s.model(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	ids := slices.Sorted(slices.Values(text.As[instance.ID](r.GetInstances())))
	if err := m.DestroyLoose(ctx, ids); err != nil {
		return nil, err
	}
	var left []state.LooseInstance
	err = s.await(ctx, m, func() (bool, error) {
		ledger, err := m.Ledger(ctx)
		left = slices.DeleteFunc(ledger, func(loose state.LooseInstance) bool {
			_, named := slices.BinarySearch(ids, loose.Instance)
			// A list that lags shows a destroyed instance once more, as a new entry.
			return !named || (!loose.Requested && loose.Message == "")
		})
		return !slices.ContainsFunc(left, func(loose state.LooseInstance) bool { return loose.Requested && s.reachable(m, loose.Owner) }), err
	})
	switch {
	case err != nil:
		return nil, err
	case len(left) == 0:
		return &croftv1.DestroyInstancesResponse{}, nil
	case left[0].Requested:
		return nil, conflictf("instance %s is not destroyed yet, because the provisioner of %s has not answered; the order stands",
			left[0].Instance, left[0].Owner)
	}
	return nil, conflictf("instance %s stays: %s", left[0].Instance, left[0].Message)
}

func (s modelService) ForgetInstances(ctx context.Context, r *croftv1.ForgetInstancesRequest) (*croftv1.ForgetInstancesResponse, error) {
	m, err := s.model(ctx, r.GetModel())
	if err != nil {
		return nil, err
	}
	return &croftv1.ForgetInstancesResponse{}, m.ForgetKept(ctx, text.As[instance.ID](r.GetInstances()))
}
