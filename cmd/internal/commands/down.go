package commands

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/core/enlist"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/lockfile"
	"github.com/croftworks/croft/worker/controller"
)

const (
	// stopPatience is how long a controller gets to stop in order.
	stopPatience = 15 * time.Second

	// survivorSweeps is how often a cloud is listed before what it still shows
	// counts as having survived. Its list may lag.
	survivorSweeps = 5
)

func newDown(s *session) *cobra.Command {
	var destroy, force, stacks bool
	command := &cobra.Command{
		Use: "down", Short: "Stop the controller, and with --destroy remove everything",
		Long: `Stop this home's controller, and leave its machines running.

With --destroy, first remove every machine of every model, and then the
controller's data and the admin's login. If any instance survives, the data
stays and the controller keeps running, so that you can deal with it.`,
		Example: `  croft down
  croft down --destroy --yes`,
		Args: takes(0, 0),
		RunE: s.local(func(ctx context.Context, _ []string) error {
			switch {
			case (force || stacks) && !destroy:
				return usagef("--force and --destroy-stacks go with --destroy")
			case !destroy:
				return s.stopController(ctx)
			case !s.home.HasController():
				s.notef("There is nothing to destroy in %s", s.home)
				return nil
			}
			return s.destroyHome(ctx, force, stacks)
		}),
	}
	command.Flags().BoolVar(&destroy, "destroy", false, "remove every machine, and then all data")
	command.Flags().BoolVar(&force, "force", false, "wait for no agent, and destroy what removed models left on this host")
	command.Flags().BoolVar(&stacks, "destroy-stacks", false, "first destroy the resources of every stack")
	return s.timed(command)
}

func (s *session) stopController(ctx context.Context) error {
	pid, err := lockfile.Stop(ctx, s.home.ControllerLock(), stopPatience)
	switch {
	case err != nil:
		return errors.Annotate(err, "cannot stop the controller")
	case pid == 0:
		s.notef("No controller is running in %s", s.home)
	default:
		s.notef("The controller has stopped. Its machines keep running; start it again with: croft up")
	}
	return nil
}

func (s *session) destroyHome(ctx context.Context, force, stacks bool) error {
	what := "machine"
	if stacks {
		what = "machine and stack"
	}
	if err := s.confirm(ctx, fmt.Sprintf("destroy every %s of every model, and all data in %s", what, s.home)); err != nil {
		return err
	}
	database, err := s.home.ControllerDir().Database()
	if pid, _ := s.home.ControllerPID(); database != "" && pid == 0 {
		// Starting it would have it join others, only to be refused.
		return errors.New("this controller is on PostgreSQL, and is stopped; to destroy all that the database has, first start it with: croft up; " +
			"to be rid of only this controller, delete its home")
	}
	if err != nil {
		return err
	}
	if _, err := s.ensureController(ctx, ""); err != nil {
		return err
	}
	if err := s.checkAlone(ctx); err != nil {
		return err
	}
	response, err := s.client.ListModels(ctx, &croftv1.ListModelsRequest{})
	if err != nil {
		return err
	}
	occupants, err := s.occupants(ctx, stacks, response.GetModels()...)
	if err == nil {
		err = s.destroyStacks(ctx, occupants)
	}
	if err != nil {
		return err
	}
	for _, m := range response.GetModels() {
		if _, err := s.client.EmptyModel(ctx, &croftv1.EmptyModelRequest{Model: m.GetUuid(), Force: force}); err != nil {
			return err
		}
	}
	var survivors []string
	for _, m := range response.GetModels() {
		if _, err := s.wait(ctx, m.GetUuid(), follow.Empty()); err != nil {
			return err
		}
		if !force {
			if err := s.awaitUnknownStarts(ctx, m); err != nil {
				return err
			}
		}
		found, err := s.survivors(ctx, m)
		survivors = append(survivors, found...)
		if err != nil {
			return err
		}
	}
	if dirs := s.home.LocalInstances(); len(survivors) == 0 && len(dirs) > 0 && !force {
		survivors = []string{"a model that was removed left instances on this host: " + text.Join(dirs), "destroy them with: croft down --destroy --force"}
	}
	if len(survivors) > 0 {
		return errors.New("the data stays and the controller runs, because not everything is gone:\n" + strings.Join(survivors, "\n"))
	}
	if _, err := lockfile.Stop(ctx, s.home.ControllerLock(), stopPatience); err != nil {
		return errors.Annotate(err, "cannot stop the controller")
	}
	executable, err := os.Executable()
	if err != nil {
		return errors.Trace(err)
	}
	if err := controller.DestroyLocal(ctx, s.Providers, s.home.InstancesDir(), executable); err != nil {
		return err
	}
	if database != "" {
		if err := database.Erase(ctx); err != nil {
			return err
		}
	}
	if err := s.home.Erase(); err != nil {
		return err
	}
	s.notef("Every machine is destroyed, and the controller is gone.")
	return nil
}

// awaitUnknownStarts gives the cloud's list time to show what the last starts may have made.
func (s *session) awaitUnknownStarts(ctx context.Context, m *croftv1.Model) error {
	for told := false; ; told = true {
		ledger, err := s.client.Harvest(ctx, &croftv1.HarvestRequest{Model: m.GetUuid(), SkipSweep: !told})
		if err != nil || !ledger.GetAwaitsStarts() {
			return err
		}
		if !told {
			s.notef("Waiting for the cloud of model %s to show whether its last starts have made an instance.", m.GetName())
		}
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// survivors returns a line for each reason why a model's record must stay.
func (s *session) survivors(ctx context.Context, m *croftv1.Model) ([]string, error) {
	var ledger *croftv1.HarvestResponse
	for sweep := range survivorSweeps {
		time.Sleep(time.Duration(sweep) * 200 * time.Millisecond)
		var err error
		if ledger, err = s.client.Harvest(ctx, &croftv1.HarvestRequest{Model: m.GetUuid()}); err != nil {
			return nil, err
		}
		// Only an instance that Croft started has a machine, and is being destroyed.
		if !slices.ContainsFunc(ledger.GetStrays(), func(stray *croftv1.LooseInstance) bool { return stray.GetMachine() != "" }) {
			break
		}
	}
	var lines []string
	if cause := ledger.GetUnswept()[string(machine.CloudOwner)]; cause != "" {
		lines = append(lines, fmt.Sprintf("model %s: cannot list its cloud: %s; give it up with: croft model remove --force %[1]s", m.GetName(), cause))
	}
	for _, loose := range slices.Concat(ledger.GetStrays(), ledger.GetKept()) {
		if machine.Owner(loose.GetOwner()).Host() != "" {
			continue // it is inside an instance that is listed too
		}
		format := "model %s: instance %s is still there; destroy it with: croft harvest destroy -m %[1]s %[2]s"
		if machine.Owner(loose.GetOwner()) == machine.EnlistedOwner {
			format = "model %s: %s still has its agent; " + enlist.UninstallByHand + "; and then here: croft harvest forget -m %[1]s %[2]s"
		}
		lines = append(lines, fmt.Sprintf(format, m.GetName(), loose.GetId()))
	}
	return lines, nil
}
