package commands

import (
	"context"
	"crypto/rand"
	"os"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	"github.com/juju/worker/v3"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/worker/controller"
)

// controllerRunCommand is croft controller run.
type controllerRunCommand struct {
	*session
	flags *controllerFlags

	// inBackground is set by a hidden flag when another command has started this one.
	inBackground bool
}

func newControllerRunCommand(s *session) *cobra.Command {
	c := &controllerRunCommand{session: s}
	command := &cobra.Command{
		Use:   "run",
		Short: "Run this home's controller in the foreground",
		Long: `Run this home's controller in the foreground, until SIGTERM or Ctrl-C.

The first run creates the certificate authority, the cloud "local", the model
"default" and the admin's login. When it stops, machines keep running, and so do
the jobs of separate executors; those of the built-in one are canceled.

Every flag is remembered for later starts. To undo one, give it its default, as in
--no-executor=false, or an empty value, as in --executor-tofu=.`,
		Example: `  croft controller run
  croft controller run --listen 0.0.0.0:17170 --advertise croft.example.com
  croft controller run --database postgres://croft@db.example.com/croft`,
		Args: exactArgs(0),
		RunE: s.withHome(c.run),
	}
	c.flags = addControllerFlags(command)
	command.Flags().BoolVar(&c.inBackground, backgroundFlag, false, "")
	command.Flags().Lookup(backgroundFlag).Hidden = true
	return command
}

func (c *controllerRunCommand) run(ctx context.Context, _ []string) error {
	remembered, err := c.home.Flags()
	if err != nil {
		return err
	}
	restored, err := restoreFlags(c.flags.optionSet, remembered)
	if err != nil {
		return err
	}
	config, err := c.flags.config()
	if err != nil {
		return mentionRestoredFlags(err, restored)
	}

	log := newControllerLog(c.inBackground)
	running, err := c.start(ctx, config, log)
	if errors.Is(err, controller.ErrBuiltInExecutor) {
		return mentionRestoredFlags(err, restored)
	}
	if err != nil {
		return err
	}

	if err := c.recordStart(running, log); err != nil {
		_ = worker.Stop(running)
		return err
	}
	return waitForWorker(ctx, running)
}

// start starts the controller. Config has what the flags have chosen, and the rest is added here.
func (c *controllerRunCommand) start(
	ctx context.Context,
	config controller.Config,
	log *controllerLog,
) (*controller.Controller, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, errors.Trace(err)
	}

	config.Dir = c.home.ControllerDir()
	config.InstancesDir = c.home.InstancesDir()
	config.Hidden = []string{string(c.home)}
	config.AdminSecret = c.adminSecret()
	config.Providers = c.Providers
	config.LocalCloud = func() inventory.Cloud { return c.chooseLocalCloud(ctx, config.LogFormat.Logger(log)) }
	config.Executable = executable
	config.Version = version
	config.Log = log
	return controller.Start(ctx, config)
}

// adminSecret returns the secret of the admin's stored login, or else a new one. Whoever can write
// the home is the admin, so a login that has been lost is simply made anew.
func (c *controllerRunCommand) adminSecret() string {
	login, err := c.home.AdminLogin()
	if err != nil {
		return rand.Text()
	}
	return login.Secret
}

// recordStart stores what later commands need of a controller that has started, and then reports
// that the controller is ready. Flags are thus remembered only once they have worked.
func (c *controllerRunCommand) recordStart(running *controller.Controller, log *controllerLog) error {
	if err := c.home.SaveAdminLogin(running.AdminLogin()); err != nil {
		return errors.Annotate(err, "cannot store the admin's login")
	}
	if err := c.home.SaveFlags(flagsToRemember(c.flags.optionSet)); err != nil {
		return errors.Annotate(err, "cannot remember the flags")
	}
	return log.announceReady(c.home.ControllerLog())
}

// chooseLocalCloud returns the cloud "local" for a controller's first start. It is of the type oci
// if this host can run containers, and otherwise falls back to plain processes.
func (c *controllerRunCommand) chooseLocalCloud(ctx context.Context, logger loggo.Logger) inventory.Cloud {
	err := c.ProbeOCI(ctx, string(c.home.ControllerDir()))
	if err == nil {
		return inventory.Cloud{Name: model.LocalCloud, Type: "oci"}
	}

	reason := text.Line(err.Error())
	_ = c.home.SaveFallbackReason(reason) // If this fails, croft up only says less.
	logger.Warningf("%s", fallbackNote(reason))
	return inventory.Cloud{Name: model.LocalCloud, Type: inventory.FallbackCloudType}
}

// fallbackNote tells a user why the cloud "local" is not of the type oci.
func fallbackNote(reason string) string {
	return `The cloud "local" runs machines as plain processes, with no isolation, because at the first start: ` + reason
}

// waitForWorker waits until a worker has stopped. It kills the worker when ctx ends.
func waitForWorker(ctx context.Context, w worker.Worker) error {
	stopWatchingCtx := context.AfterFunc(ctx, w.Kill)
	defer stopWatchingCtx()
	return w.Wait()
}
