package commands

import (
	"context"
	"net"
	"strings"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/cmd/internal/view"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/worker/controller"
)

// comebackTimeout is how long croft up without a file waits for machines, unless it is given
// --timeout. That is time for agents to reconnect, and for local machines to boot.
const comebackTimeout = 20 * time.Second

// upCommand is croft up.
type upCommand struct {
	*session
	flags        *controllerFlags
	timeoutFlag  *pflag.Flag
	applyRequest croftv1.ApplyRequest
}

func newUpCommand(s *session) *cobra.Command {
	c := &upCommand{session: s}
	command := &cobra.Command{
		Use:   "up [FILE]",
		Short: "Start the controller, apply a fleet file, and wait for its machines",
		Long: `Start this home's controller in the background unless it runs. Then apply FILE,
switch to its model, wait until its machines are ready, and print the status.

Without FILE, it succeeds once the controller runs. It gives the machines 20s, or
--timeout, to come back, as those on this host do after a reboot.

It also takes the --executor-* flags of: croft controller run. The controller
remembers all its flags, until one is given its default again.`,
		Example: `  croft up fleet.yaml
  croft up --listen 127.0.0.1:17171`,
		Args: rangeArgs(0, 1),
		RunE: s.withHome(c.run),
	}
	c.flags = addControllerFlags(command)
	// The many flags for the executor would crowd the help of the first command that a user runs.
	c.flags.optionSet.VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = strings.HasPrefix(flag.Name, builtInExecutorPrefix)
	})
	addAllowUnisolatedFlag(command, &c.applyRequest)
	s.addTimeoutFlag(command)
	c.timeoutFlag = command.Flags().Lookup("timeout")
	s.addFormatFlag(command)
	return command
}

func (c *upCommand) run(ctx context.Context, args []string) error {
	config, err := c.flags.config()
	if err != nil {
		return err
	}
	if c.home.HasRemoteLogin() {
		return errors.New("this home is logged in to another controller, which other commands would use; " +
			"use that with: croft apply; or first run: croft logout")
	}

	if len(args) == 0 {
		if err := c.startController(ctx, config); err != nil {
			return err
		}
		return c.showComeback(ctx)
	}

	// The file is read first, so that a mistake in it starts no controller.
	declared, err := c.readFleet(args[0])
	if err != nil {
		return err
	}
	if err := c.startController(ctx, config); err != nil {
		return err
	}
	return c.applyAndWait(ctx, declared)
}

// showComeback waits a short while for the model's machines, and prints the status. The user asked
// only for a controller, so trouble in the model is no failure.
func (c *upCommand) showComeback(ctx context.Context) error {
	if !c.timeoutFlag.Changed {
		c.timeout = comebackTimeout
	}
	status, trouble := c.waitFor(ctx, c.modelName(), readyUnlessPaused())
	if ctx.Err() != nil || api.Unreachable(trouble) {
		return trouble
	}
	if status != nil {
		if err := c.printResult(status.Sorted(), trouble == nil); err != nil {
			return err
		}
	}
	if trouble == nil {
		return nil
	}

	// The wait also runs out if the controller has died meanwhile.
	if _, err := c.client.GetController(ctx, &croftv1.GetControllerRequest{}); err != nil {
		return err
	}
	output.Lines(c.stderr, "Warning: the controller runs, but model "+c.modelName()+" is not ready: "+c.explain(trouble))
	return nil
}

func (c *upCommand) applyAndWait(ctx context.Context, declared fleetFile) error {
	changes, err := c.applyAndSwitchModel(ctx, declared)
	if err != nil {
		return err
	}

	status, outcome := c.waitFor(ctx, c.modelName(), readyUnlessPaused())
	if status == nil {
		return outcome
	}
	if outcome == nil {
		outcome = c.checkStillApplied(ctx, &c.applyRequest, changes)
	}
	// The status is printed after a failure too, since it shows what has gone wrong.
	if err := c.printResult(status.Sorted(), outcome == nil); err != nil {
		return err
	}
	return outcome
}

// startController starts the home's controller, or checks that the running one suits the flags.
func (c *upCommand) startController(ctx context.Context, config controller.Config) error {
	if err := c.checkNoInstanceIsOrphaned(config); err != nil {
		return err
	}
	earlierPort := c.rememberedPort()
	started, err := c.ensureController(ctx, config.Database, c.flags.arguments()...)
	if err != nil {
		return err
	}
	address, err := c.home.ControllerDir().Listen()
	if err != nil {
		return err
	}

	if started {
		c.notef("The controller runs at %s, and logs to %s", address, c.home.ControllerLog())
	} else {
		if err := c.checkRunningControllerMatches(config, address); err != nil {
			return err
		}
		c.notef("The controller already runs at %s.", address)
	}

	if earlierPort != "" && earlierPort != c.rememberedPort() {
		c.warn("it had port " + earlierPort + " before; a machine that knows only that port cannot reconnect until it is back")
	}
	if reason := c.home.FallbackReason(); reason != "" {
		c.notef("%s; see: croft doctor", fallbackNote(reason))
	}
	return nil
}

// checkNoInstanceIsOrphaned refuses a new controller in a home that has instances, since it would never harvest them.
func (c *upCommand) checkNoInstanceIsOrphaned(config controller.Config) error {
	instances := len(c.home.LocalInstances())
	if instances == 0 || c.home.HasController() || config.Database != "" {
		return nil
	}
	return errors.Errorf("this home has %s of a controller whose data is gone; "+
		"bring that back with: croft controller restore FILE; or start afresh with: croft down --destroy --force",
		text.Count(instances, "instance"))
}

// rememberedPort returns the port of the controller's last start, or "" if it has had none.
func (c *upCommand) rememberedPort() string {
	if !c.home.HasController() {
		return ""
	}
	address, _ := c.home.ControllerDir().Listen() // The start reports a file that cannot be read.
	_, port, _ := net.SplitHostPort(address)
	return port
}

// checkRunningControllerMatches fails if a flag asks for something else than the controller, which
// already runs at address, was started with. Such a flag would have no effect.
func (c *upCommand) checkRunningControllerMatches(wanted controller.Config, address string) error {
	remembered, err := c.home.Flags()
	if err != nil {
		return err
	}

	dir := c.home.ControllerDir()
	database, _ := dir.Database() // The controller could read this file when it started.
	if wanted.Database != "" && wanted.Database != database {
		return errors.New("the controller already runs on another database; first stop it with: croft down")
	}
	if !wanted.Network.InUse(dir) {
		return errors.Errorf("the controller already runs at %s; "+
			"to change its addresses or its certificate, first stop it with: croft down", address)
	}
	if differing := flagsUnlikeRemembered(c.flags.optionSet, remembered); len(differing) > 0 {
		return errors.Errorf("the controller already runs; to start it with %s, first stop it with: croft down",
			strings.Join(differing, " "))
	}
	return nil
}

// applyAndSwitchModel applies a fleet, and makes its model the one that this command and later
// commands are about. It returns what has changed.
func (c *upCommand) applyAndSwitchModel(ctx context.Context, declared fleetFile) ([]*croftv1.FleetChange, error) {
	response, err := c.applyFleet(ctx, declared, &c.applyRequest)
	if err != nil {
		return nil, err
	}
	view.FleetChanges(c.stderr, response.GetChanges())

	if err := c.home.SaveModel(declared.Model); err != nil {
		return nil, err
	}
	// $CROFT_MODEL would win over the model that was just saved, but -m wins over both.
	c.modelFlag = declared.Model
	return response.GetChanges(), nil
}

// readyUnlessPaused is the goal that everything in a model works. A model that is paused has
// reached the goal at once, since nothing would come of waiting.
func readyUnlessPaused() follow.Goal {
	ready := follow.Ready()
	return func(status *follow.Status) (follow.Progress, error) {
		if isPaused(status.Model) {
			return follow.Progress{}, nil
		}
		return ready(status)
	}
}

func isPaused(m *croftv1.Model) bool {
	return model.Status(m.GetStatus()) == model.Paused
}

// printResult prints the status. If all has gone well, a person is also told what to try next.
func (c *upCommand) printResult(status *croftv1.Status, succeeded bool) error {
	forPerson := c.format == output.AsTable
	if forPerson {
		output.BlankLine(c.stderr)
	}
	if err := c.writeStatus(c.stdout, status); err != nil {
		return err
	}
	if forPerson && succeeded && !isPaused(status.GetModel()) {
		view.NextSteps(c.stderr, status)
	}
	return nil
}
