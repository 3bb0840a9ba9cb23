package commands

import (
	"context"
	"maps"
	"slices"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/filter"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/cmd/internal/question"
	"github.com/croftworks/croft/cmd/internal/view"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
)

// newHarvestCommand returns a group that, unlike the others, does something when it is run itself.
func newHarvestCommand(s *session) *cobra.Command {
	group := newGroup("harvest", "List the instances that no machine holds",
		newHarvestDestroyCommand(s),
		newHarvestForgetCommand(s),
	)
	group.Long = `Sweep the cloud and every host now, and list the instances that no machine holds,
with what will happen to each, and those of machines that the lists lack. It destroys no stray.

A stray has this model's tags, and Croft does not know it. A kept instance was
left running when its machine was removed.`
	group.Example = "  croft harvest\n" + group.Example
	group.RunE = s.withController(s.sweepAndList)
	s.addFormatFlag(group)
	return group
}

func (s *session) sweepAndList(ctx context.Context, _ []string) error {
	harvest, err := s.client.Harvest(ctx, &croftv1.HarvestRequest{Model: s.modelName()})
	if err != nil {
		return err
	}
	if err := s.printHarvest(ctx, harvest); err != nil {
		return err
	}
	s.noteUnsweptHosts(harvest)
	return unsweptCloudError(harvest)
}

// printHarvest prints both ways in which a cloud and the record can differ: the instances that no
// machine holds, and the machines whose instances the last sweep did not find.
func (s *session) printHarvest(ctx context.Context, harvest *croftv1.HarvestResponse) error {
	var absent []*croftv1.Machine
	err := s.forEachMachine(ctx, filter.Filter{}, func(m *croftv1.Machine) {
		if m.GetInstance().GetAbsent() {
			absent = append(absent, m)
		}
	})
	if err != nil {
		return err
	}

	data := output.Fields(harvest).With("absent", output.Messages(absent))
	return s.print(data, func() {
		view.LooseInstances(s.stdout, harvest)
		view.AbsentInstances(s.stdout, absent)
	})
}

// noteUnsweptHosts names each host that could not list its containers for this sweep.
func (s *session) noteUnsweptHosts(harvest *croftv1.HarvestResponse) {
	causes := harvest.GetUnswept()
	for _, owner := range slices.Sorted(maps.Keys(causes)) {
		if machine.Owner(owner) != machine.CloudOwner {
			s.notef("The containers of %s are as the last sweep saw them: %s", owner, output.Plain(causes[owner]))
		}
	}
}

// unsweptCloudError returns an error if the cloud itself could not be listed for this sweep.
func unsweptCloudError(harvest *croftv1.HarvestResponse) error {
	cause, isUnswept := harvest.GetUnswept()[string(machine.CloudOwner)]
	if !isUnswept {
		return nil
	}
	return errors.Errorf("cannot list the cloud, so this is what the last sweep saw: %s", cause)
}

func newHarvestDestroyCommand(s *session) *cobra.Command {
	return &cobra.Command{
		Use:               "destroy INSTANCE...",
		Short:             "Destroy strays or kept instances, in any harvest mode",
		Example:           "  croft harvest destroy i-0a1b2c",
		Args:              rangeArgs(1, unlimited),
		ValidArgsFunction: s.completeWith(s.looseInstanceIDs),
		RunE:              s.withController(s.destroyLooseInstances),
	}
}

func (s *session) destroyLooseInstances(ctx context.Context, ids []string) error {
	if !s.assumeYes {
		harvest, err := s.client.Harvest(ctx, &croftv1.HarvestRequest{Model: s.modelName(), SkipSweep: true})
		if err != nil {
			return err
		}
		if err := s.confirm(ctx, question.DestroyLooseInstances(ids, harvest.GetKept())); err != nil {
			return err
		}
	}

	request := &croftv1.DestroyInstancesRequest{Model: s.modelName(), Instances: ids}
	if _, err := s.client.DestroyInstances(ctx, request); err != nil {
		return err
	}
	s.notef("Destroyed %s.", text.Count(len(ids), "instance"))
	return nil
}

func newHarvestForgetCommand(s *session) *cobra.Command {
	return &cobra.Command{
		Use:   "forget INSTANCE...",
		Short: "Drop kept instances from the list",
		Long: `Drop kept instances from the list, and leave them running.

One that still has the model's tags is then a stray, which the harvest modes
all and unknown destroy. Take its croft- tags off to have Croft ignore it.`,
		Example:           "  croft harvest forget i-0a1b2c",
		Args:              rangeArgs(1, unlimited),
		ValidArgsFunction: s.completeWith(s.looseInstanceIDs),
		RunE:              s.withController(s.forgetKeptInstances),
	}
}

func (s *session) forgetKeptInstances(ctx context.Context, ids []string) error {
	request := &croftv1.ForgetInstancesRequest{Model: s.modelName(), Instances: ids}
	if _, err := s.client.ForgetInstances(ctx, request); err != nil {
		return err
	}
	s.notef("Forgot %s. One that still has this model's tags is now a stray.", text.Count(len(ids), "instance"))
	return nil
}
