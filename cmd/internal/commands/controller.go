package commands

import (
	"context"
	"crypto/rand"
	"os"
	"strings"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	"github.com/juju/worker/v3"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/worker/controller"
)

func newController(s *session) *cobra.Command {
	return group("controller", "Run, inspect and back up controllers", newControllerRun(s), newControllerReport(s), newBackup(s), newRestore(s),
		newControllerList(s), newExportKeys(s), newImportKeys(s), newControllerRemove(s), newAddBinary(s), newBinaries(s))
}

func newControllerRun(s *session) *cobra.Command {
	var background bool
	var flags *runFlags
	command := &cobra.Command{
		Use: "run", Short: "Run this home's controller in the foreground",
		Long: `Run this home's controller in the foreground, until SIGTERM or Ctrl-C.

The first run creates the certificate authority, the cloud "local", the model
"default" and the admin's login. When it stops, machines keep running, and so do
the jobs of separate executors; those of the built-in one are canceled.

Every flag is remembered for later starts. To undo one, give it its default, as in
--no-executor=false, or an empty value, as in --executor-tofu=.`,
		Example: `  croft controller run
  croft controller run --listen 0.0.0.0:17170 --advertise croft.example.com
  croft controller run --database postgres://croft@db.example.com/croft`,
		Args: takes(0, 0),
		RunE: s.local(func(ctx context.Context, _ []string) error {
			remembered, err := s.home.Flags()
			if err != nil {
				return err
			}
			recalled, err := recall(flags.options, remembered)
			if err != nil {
				return err
			}
			config, err := flags.resolve()
			if err != nil {
				return explainRecalled(err, recalled)
			}
			log := newStartupLog(background)
			running, err := s.startController(ctx, config, log)
			if errors.Is(err, controller.ErrBuiltInExecutor) {
				return explainRecalled(err, recalled)
			}
			if err != nil {
				return err
			}
			if err := s.home.SaveFlags(toRemember(flags.options)); err != nil {
				_ = worker.Stop(running)
				return errors.Annotate(err, "cannot remember the flags")
			}
			if err := log.ready(s.home.ControllerLog()); err != nil {
				_ = worker.Stop(running)
				return err
			}
			return runUntil(ctx, running)
		}),
	}
	flags = newRunFlags(command)
	command.Flags().BoolVar(&background, backgroundFlag, false, "")
	_ = command.Flags().MarkHidden(backgroundFlag)
	return command
}

func (s *session) startController(ctx context.Context, chosen controller.Config, log *startupLog) (*controller.Controller, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, errors.Trace(err)
	}
	// Whoever can write the home is the admin, so a login that is lost is made anew.
	login, err := s.home.AdminLogin()
	if err != nil {
		login.Secret = rand.Text()
	}
	running, err := controller.Start(ctx, controller.Config{
		Dir: s.home.ControllerDir(), InstancesDir: s.home.InstancesDir(), Network: chosen.Network, Database: chosen.Database, AdminSecret: login.Secret,
		Executor: chosen.Executor, Hidden: []string{string(s.home)},
		Providers: s.Providers, LocalCloud: func() inventory.Cloud { return s.localCloud(ctx, chosen.LogFormat.Logger(log)) },
		Executable: executable, Version: version, Log: log, LogFormat: chosen.LogFormat,
	})
	if err != nil {
		return nil, err
	}
	if err := s.home.SaveAdminLogin(running.AdminLogin()); err != nil {
		_ = worker.Stop(running)
		return nil, errors.Annotate(err, "cannot store the admin's login")
	}
	return running, nil
}

func (s *session) localCloud(ctx context.Context, logger loggo.Logger) inventory.Cloud {
	err := s.ProbeLocal(ctx, string(s.home.ControllerDir()))
	if err == nil {
		return inventory.Cloud{Name: model.LocalCloud, Type: "oci"}
	}
	reason := text.Line(err.Error())
	_ = s.home.SaveFallback(reason) // without it, croft up only says less
	logger.Warningf("%s", fallbackNote(reason))
	return inventory.Cloud{Name: model.LocalCloud, Type: inventory.FallbackCloudType}
}

func fallbackNote(reason string) string {
	return `The cloud "local" runs machines as plain processes, with no isolation, because at the first start: ` + reason
}

func newControllerReport(s *session) *cobra.Command {
	return s.prints(&cobra.Command{
		Use: "report [NAME]", Short: "Print the live tree of a controller's workers", Example: "  croft controller report", Args: takes(0, 1),
		ValidArgsFunction: s.completer(s.controllerNames),
		RunE: s.remote(func(ctx context.Context, args []string) error {
			response, err := s.client.GetControllerReport(ctx, &croftv1.GetControllerReportRequest{Controller: strings.Join(args, "")})
			if err != nil {
				return err
			}
			return s.printReport(response.GetWorker())
		}),
	})
}
