package commands

// Before croft down --destroy erases a controller's data, the functions in this file look for
// survivors: instances that still exist although their model has no machines any more.

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/enlist"
	"github.com/croftworks/croft/core/machine"
)

// A cloud's list may lag behind a destroy. So the cloud is listed up to maxSurvivorSweeps times,
// with a pause that grows by survivorSweepBackoff, before what it still shows counts as a survivor.
const (
	maxSurvivorSweeps    = 5
	survivorSweepBackoff = 200 * time.Millisecond
)

// awaitUnknownStarts waits while a model has tried to start instances, and does not know whether
// the cloud has made them. Such an instance may show in the cloud's list only after a while.
func (s *session) awaitUnknownStarts(ctx context.Context, model *croftv1.Model) error {
	// Usually there is no such start, and the controller can say so without listing the cloud.
	harvest, err := s.client.Harvest(ctx, &croftv1.HarvestRequest{Model: model.GetUuid(), SkipSweep: true})
	if err != nil {
		return err
	}
	if harvest.GetAwaitsStarts() {
		s.notef("Waiting for the cloud of model %s to show whether its last starts have made an instance.",
			model.GetName())
	}

	for harvest.GetAwaitsStarts() {
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return ctx.Err()
		}
		harvest, err = s.client.Harvest(ctx, &croftv1.HarvestRequest{Model: model.GetUuid()})
		if err != nil {
			return err
		}
	}
	return nil
}

// sweepForSurvivors lists a model's cloud until the list has had time to catch up.
func (s *session) sweepForSurvivors(ctx context.Context, model *croftv1.Model) (*croftv1.HarvestResponse, error) {
	// A stray that names a machine was started by Croft, and is being destroyed. No other stray
	// goes away by waiting.
	isBeingDestroyed := func(stray *croftv1.LooseInstance) bool { return stray.GetMachine() != "" }

	for sweeps := 1; ; sweeps++ {
		harvest, err := s.client.Harvest(ctx, &croftv1.HarvestRequest{Model: model.GetUuid()})
		if err != nil {
			return nil, err
		}
		if sweeps == maxSurvivorSweeps || !slices.ContainsFunc(harvest.GetStrays(), isBeingDestroyed) {
			return harvest, nil
		}
		time.Sleep(time.Duration(sweeps) * survivorSweepBackoff)
	}
}

// describeSurvivors returns a line for each reason why the record of a model must stay, with the
// way to be rid of that reason.
func describeSurvivors(model string, harvest *croftv1.HarvestResponse) []string {
	var lines []string
	if cause := harvest.GetUnswept()[string(machine.CloudOwner)]; cause != "" {
		lines = append(lines, fmt.Sprintf(
			"model %s: cannot list its cloud: %s; give it up with: croft model remove --force %[1]s", model, cause))
	}

	for _, loose := range slices.Concat(harvest.GetStrays(), harvest.GetKept()) {
		owner := machine.Owner(loose.GetOwner())
		switch {
		case owner.Host() != "":
			// A container gets no line, since the instance that it runs in has one.
		case owner == machine.EnlistedOwner:
			lines = append(lines, fmt.Sprintf(
				"model %s: %s still has its agent; %s; and then here: croft harvest forget -m %[1]s %[2]s",
				model, loose.GetId(), enlist.UninstallByHand))
		default:
			lines = append(lines, fmt.Sprintf(
				"model %s: instance %s is still there; destroy it with: croft harvest destroy -m %[1]s %[2]s",
				model, loose.GetId()))
		}
	}
	return lines
}
