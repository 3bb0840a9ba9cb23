// Package sweeps asks a model's provisioners to sweep their clouds, or to destroy instances that no
// machine holds, and waits for them. The provisioners are asked through the database, so what was
// asked for goes on even after the wait has ended. Begin with Waiter.Sweep.
package sweeps

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/croftworks/croft/api/server/internal/apierror"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/internal/presence"
	"github.com/croftworks/croft/state"
)

// timeout is how long a call waits for the provisioners.
const timeout = 2 * time.Minute

// A Waiter waits for the provisioners of one model. Each provisioner is known by the machine.Owner
// whose instances it has: the model's cloud, or one type of container on one host.
type Waiter struct {
	model  *state.Model
	agents *presence.Model
}

// NewWaiter returns a waiter for a model.
func NewWaiter(model *state.Model, tracker *presence.Tracker) Waiter {
	return Waiter{model: model, agents: tracker.Model(model.UUID())}
}

// Unswept says, for each owner whose sweep is missing, why that is so.
type Unswept map[machine.Owner]string

// Sweep has every provisioner that can be reached sweep, and waits until all have answered.
func (w Waiter) Sweep(ctx context.Context) (Unswept, error) {
	reachable, unswept, err := w.findProvisioners(ctx)
	if err != nil {
		return nil, err
	}
	requested, err := w.model.RequestSweeps(ctx, reachable)
	if err != nil {
		return nil, err
	}
	requestNumbers := map[machine.Owner]int64{}
	for _, status := range requested {
		requestNumbers[status.Owner] = status.Requested
	}

	err = w.waitUntil(ctx, func() (bool, error) {
		removed, err := w.modelIsRemoved(ctx)
		if err != nil {
			return false, err
		}
		if removed {
			// A model's removal ends with a sweep of its own, and no further sweep follows.
			clear(unswept)
			return true, nil
		}
		return w.readAnswers(ctx, requestNumbers, unswept)
	})
	if err != nil {
		return nil, err
	}
	return unswept, nil
}

// findProvisioners returns the owners whose provisioners can be asked, and why others cannot.
func (w Waiter) findProvisioners(ctx context.Context) ([]machine.Owner, Unswept, error) {
	statuses, err := w.model.Sweeps(ctx)
	if err != nil {
		return nil, nil, err
	}
	summary, err := w.model.Summary(ctx)
	if err != nil {
		return nil, nil, err
	}

	var reachable []machine.Owner
	unswept := Unswept{}
	for _, status := range statuses {
		owner := status.Owner
		switch {
		case owner == machine.CloudOwner && summary.Absent != "":
			// The only controller that can reach this cloud is not running.
			unswept[owner] = summary.Message()
		case w.isReachable(owner):
			reachable = append(reachable, owner)
		case w.hasJoined(ctx, owner.Host()):
			unswept[owner] = fmt.Sprintf("the agent of machine %s is not connected", owner.Host())
		default:
			// A host whose agent has not joined has no containers to miss.
		}
	}
	return reachable, unswept, nil
}

// readAnswers updates unswept with the answers to the sweeps that were requested, and reports
// whether no provisioner is left to wait for.
func (w Waiter) readAnswers(
	ctx context.Context, requestNumbers map[machine.Owner]int64, unswept Unswept,
) (bool, error) {
	statuses, err := w.model.Sweeps(ctx)
	if err != nil {
		return false, err
	}
	done := true
	for _, status := range statuses {
		requestNumber, wasAsked := requestNumbers[status.Owner]
		if !wasAsked {
			continue
		}
		switch {
		case status.Answered < requestNumber:
			unswept[status.Owner] = "its sweep has not ended"
			// An agent that has left since it was asked is not waited for.
			if w.isReachable(status.Owner) {
				done = false
			}
		case status.Error != "":
			unswept[status.Owner] = status.Error
		default:
			delete(unswept, status.Owner)
		}
	}
	return done, nil
}

// DestroyInstances has the provisioners destroy instances that no machine holds, and waits for
// that. If any instance is left, the error says why.
func (w Waiter) DestroyInstances(ctx context.Context, ids []instance.ID) error {
	sortedIDs := slices.Sorted(slices.Values(ids))
	if err := w.model.DestroyLoose(ctx, sortedIDs); err != nil {
		return err
	}

	var remaining []state.LooseInstance
	isAwaited := func(loose state.LooseInstance) bool { return loose.Requested && w.isReachable(loose.Owner) }
	err := w.waitUntil(ctx, func() (bool, error) {
		all, err := w.model.Ledger(ctx)
		if err != nil {
			return false, err
		}
		remaining = notDestroyed(all, sortedIDs)
		return !slices.ContainsFunc(remaining, isAwaited), nil
	})
	if err != nil {
		return err
	}
	if len(remaining) == 0 {
		return nil
	}

	first := remaining[0]
	if first.Requested {
		return apierror.Conflictf("instance %s is not destroyed yet, "+
			"because the provisioner of %s has not answered; the order stands", first.Instance, first.Owner)
	}
	return apierror.Conflictf("instance %s stays: %s", first.Instance, first.Message)
}

// notDestroyed returns the loose instances among sortedIDs whose destroy is pending, or has failed.
func notDestroyed(all []state.LooseInstance, sortedIDs []instance.ID) []state.LooseInstance {
	var remaining []state.LooseInstance
	for _, loose := range all {
		_, wasNamed := slices.BinarySearch(sortedIDs, loose.Instance)
		// A cloud's list that lags shows a destroyed instance once more. That makes a new entry,
		// which has neither a request nor the message of a failure.
		pendingOrFailed := loose.Requested || loose.Message != ""
		if wasNamed && pendingOrFailed {
			remaining = append(remaining, loose)
		}
	}
	return remaining
}

// AwaitModelRemoval waits for the end of the model's removal, which must have been asked for. Like
// every wait of a Waiter, it also returns nil once its time is up, so the caller must look again.
func (w Waiter) AwaitModelRemoval(ctx context.Context) error {
	return w.waitUntil(ctx, func() (bool, error) { return w.modelIsRemoved(ctx) })
}

func (w Waiter) modelIsRemoved(ctx context.Context) (bool, error) {
	info, err := w.model.Info(ctx)
	if err != nil {
		return false, err
	}
	return info.Life == machine.Dead, nil
}

// isReachable reports whether an owner's provisioner runs in a controller, or on a connected host.
func (w Waiter) isReachable(owner machine.Owner) bool {
	host := owner.Host()
	return host == "" || w.agents.Status(host).Connected
}

// hasJoined is false for a machine that is gone, or cannot be read.
func (w Waiter) hasJoined(ctx context.Context, id machine.ID) bool {
	host, err := w.model.Machine(ctx, id)
	return err == nil && host.Agent.Joined
}

// waitUntil tests a condition at once, and again whenever a loose instance, a sweep or an agent's
// presence changes. It returns nil when the condition holds, and also when the timeout has passed.
func (w Waiter) waitUntil(ctx context.Context, condition func() (bool, error)) error {
	summary := w.model.WatchSummary()
	defer summary.Kill()
	agents := w.agents.Watch()
	defer agents.Kill()

	timedOut := time.After(timeout)
	for {
		select {
		case <-summary.Changes():
		case <-agents.Changes():
		case <-timedOut:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
		holds, err := condition()
		if err != nil {
			return err
		}
		if holds {
			return nil
		}
	}
}
