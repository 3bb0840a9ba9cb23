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
	"github.com/croftworks/croft/cmd/internal/question"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/lockfile"
	"github.com/croftworks/croft/worker/controller"
)

// controllerStopTimeout is how long a controller gets to stop in good order.
const controllerStopTimeout = 15 * time.Second

// downCommand is croft down.
type downCommand struct {
	*session
	destroy          bool
	force            bool
	mayDestroyStacks bool
}

func newDownCommand(s *session) *cobra.Command {
	c := &downCommand{session: s}
	command := &cobra.Command{
		Use:   "down",
		Short: "Stop the controller, and with --destroy remove everything",
		Long: `Stop this home's controller, and leave its machines running. The jobs that its
built-in executor is running are canceled.

With --destroy, first remove every machine of every model, and then the
controller's data and the admin's login. If any instance survives, the data
stays and the controller keeps running, so that you can deal with it.`,
		Example: `  croft down
  croft down --destroy --yes`,
		Args: exactArgs(0),
		RunE: s.withHome(c.run),
	}
	flags := command.Flags()
	flags.BoolVar(&c.destroy, "destroy", false, "remove every machine, and then all data")
	flags.BoolVar(&c.force, "force", false, "wait for no agent, and destroy what removed models left on this host")
	flags.BoolVar(&c.mayDestroyStacks, "destroy-stacks", false, "first destroy the resources of every stack")
	s.addTimeoutFlag(command)
	return command
}

func (c *downCommand) run(ctx context.Context, _ []string) error {
	if c.destroy {
		return c.destroyEverything(ctx)
	}
	if c.force || c.mayDestroyStacks {
		return usageErrorf("--force and --destroy-stacks go with --destroy")
	}

	wasRunning, err := c.stopController(ctx)
	if err != nil {
		return err
	}
	if wasRunning {
		c.notef("The controller has stopped. Its machines keep running; start it again with: croft up")
	} else {
		c.notef("No controller is running in %s", c.home)
	}
	return nil
}

func (c *downCommand) stopController(ctx context.Context) (wasRunning bool, err error) {
	pid, err := lockfile.Stop(ctx, c.home.ControllerLock(), controllerStopTimeout)
	if err != nil {
		return false, errors.Annotate(err, "cannot stop the controller")
	}
	return pid != 0, nil
}

// allUsersLosses names the claims of every model, for a question. Only a controller that runs can tell them.
func (c *downCommand) allUsersLosses(ctx context.Context) []string {
	if c.assumeYes {
		return nil
	}
	if !c.home.ControllerRuns() || c.connectAsAdmin() != nil {
		return []string{"any claims, with their volumes"}
	}

	var all []string
	for _, model := range c.modelNames(ctx) {
		status, statusErr := c.getOverview(ctx, model)
		losses, lossesErr := c.usersLosses(ctx, model, status.GetPools())
		if statusErr != nil || lossesErr != nil {
			losses = []string{"any claims in model " + model + ", with their volumes"}
		}
		all = append(all, losses...)
	}
	return all
}

// destroyEverything has the controller destroy all machines. Only when nothing is left that might
// cost money does it erase the controller's data, which is the only record of those things.
func (c *downCommand) destroyEverything(ctx context.Context) error {
	if !c.home.HasController() {
		c.notef("There is nothing to destroy in %s", c.home)
		return nil
	}
	things := "machine"
	if c.mayDestroyStacks {
		things = "machine and stack"
	}
	phrase := fmt.Sprintf("destroy every %s of every model, with the pools' volumes, and all data in %s", things, c.home)
	if err := c.confirm(ctx, phrase+question.AndEnd(c.allUsersLosses(ctx))); err != nil {
		return err
	}

	postgres, err := c.home.ControllerDir().Database()
	if err != nil {
		return err
	}
	if postgres != "" && !c.home.ControllerRuns() {
		// If the controller were started, it might join other controllers, only to be refused.
		return errors.New("this controller is on PostgreSQL, and is stopped; " +
			"to destroy all that the database has, first start it with: croft up; " +
			"to be rid of only this controller, delete its home")
	}
	if _, err := c.ensureController(ctx, ""); err != nil {
		return err
	}
	if err := c.checkOnlyController(ctx); err != nil {
		return err
	}

	models, err := c.beginEmptyingModels(ctx)
	if err != nil {
		return err
	}
	if err := c.awaitNothingLeft(ctx, models); err != nil {
		return err
	}
	if err := c.eraseController(ctx, postgres); err != nil {
		return err
	}
	c.notef("Every machine is destroyed, and the controller is gone.")
	return nil
}

// checkOnlyController keeps one controller's home from destroying what other controllers share.
func (c *downCommand) checkOnlyController(ctx context.Context) error {
	self, err := c.client.GetController(ctx, &croftv1.GetControllerRequest{})
	if err != nil {
		return err
	}
	all, err := c.client.ListControllers(ctx, &croftv1.ListControllersRequest{})
	if err != nil {
		return err
	}

	names := mapSlice(all.GetControllers(), (*croftv1.Controller).GetName)
	others := slices.DeleteFunc(names, func(name string) bool { return name == self.GetName() })
	if len(others) == 0 {
		return nil
	}
	return errors.Errorf("nothing was destroyed, since this controller shares its database with %s; "+
		"first stop each with: croft down; and here run: croft controller remove NAME", text.Join(others))
}

// beginEmptyingModels destroys the resources of all stacks, and then begins to remove the machines
// of all models. It returns the models.
func (c *downCommand) beginEmptyingModels(ctx context.Context) ([]*croftv1.Model, error) {
	response, err := c.client.ListModels(ctx, &croftv1.ListModelsRequest{})
	if err != nil {
		return nil, err
	}
	models := response.GetModels()

	stacks, err := c.findStacksToDestroy(ctx, models, c.mayDestroyStacks)
	if err != nil {
		return nil, err
	}
	if err := c.destroyStacks(ctx, stacks); err != nil {
		return nil, err
	}

	for _, model := range models {
		request := &croftv1.EmptyModelRequest{Model: model.GetUuid(), Force: c.force}
		if _, err := c.client.EmptyModel(ctx, request); err != nil {
			return nil, err
		}
	}
	return models, nil
}

// awaitNothingLeft waits until the models have no machines, and fails if any instance has survived.
func (c *downCommand) awaitNothingLeft(ctx context.Context, models []*croftv1.Model) error {
	var survivors []string
	for _, model := range models {
		if _, err := c.waitFor(ctx, model.GetUuid(), follow.ModelEmpty()); err != nil {
			return err
		}
		if err := c.awaitCleanUp(ctx, model); err != nil {
			return err
		}
		if !c.force {
			if err := c.awaitUnknownStarts(ctx, model); err != nil {
				return err
			}
		}
		harvest, err := c.sweepForSurvivors(ctx, model)
		if err != nil {
			return err
		}
		survivors = append(survivors, describeSurvivors(model.GetName(), harvest)...)
	}

	// If no model accounts for an instance on this host, the instance's model has been removed.
	if len(survivors) == 0 && !c.force {
		if dirs := c.home.LocalInstances(); len(dirs) > 0 {
			survivors = []string{
				"a model or a controller that is gone has left instances on this host: " + text.Join(dirs),
				"destroy them with: croft down --destroy --force",
			}
		}
	}

	if len(survivors) > 0 {
		return errors.New("the data stays and the controller runs, because not everything is gone:\n" +
			strings.Join(survivors, "\n"))
	}
	return nil
}

// awaitCleanUp waits until a model's runners and volumes are gone. With --force, a failure of that is only noted.
func (c *downCommand) awaitCleanUp(ctx context.Context, model *croftv1.Model) error {
	status, err := c.getOverview(ctx, model.GetUuid())
	if err != nil || !status.GetModel().GetCleaningUp() {
		return err
	}
	goal := follow.AndCleanedUp(follow.ModelEmpty())
	if c.force {
		goal = follow.UnlessCleanUpFails(goal)
	}
	_, err = c.waitFor(ctx, model.GetUuid(), goal)
	switch {
	case err == nil || ctx.Err() != nil:
		return err
	case c.force:
		c.notef("Model %s leaves something behind: %v", model.GetName(), err)
		return nil
	default:
		return errors.Errorf("model %s: %v; to leave that undone, add --force", model.GetName(), err)
	}
}

// eraseController stops the controller, destroys any instances that are left on this host, and
// erases all data. Postgres is "" for a controller on SQLite, whose database is in the home.
func (c *downCommand) eraseController(ctx context.Context, postgres controller.Database) error {
	if _, err := c.stopController(ctx); err != nil {
		return err
	}

	executable, err := os.Executable()
	if err != nil {
		return errors.Trace(err)
	}
	if err := controller.DestroyLocal(ctx, c.Providers, c.home.InstancesDir(), executable); err != nil {
		return err
	}

	if postgres != "" {
		if err := postgres.Erase(ctx); err != nil {
			return err
		}
	}
	return c.home.Erase()
}
