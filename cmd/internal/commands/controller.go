package commands

import (
	"context"
	"crypto/rand"
	"os"

	"github.com/juju/errors"
	"github.com/juju/worker/v3"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/worker/agent"
)

func newController(s *session) *cobra.Command {
	return group("controller", "Run and inspect the controller", newControllerRun(s), newControllerReport(s), newAddBinary(s), newBinaries(s))
}

func networkFlags(command *cobra.Command, network *agent.Network) {
	command.Flags().StringVar(&network.Listen, "listen", "", "HOST:PORT to listen on; it is remembered (at first "+agent.DefaultListen+")")
	command.Flags().StringArrayVar(&network.Advertise, "advertise", nil, "HOST[:PORT] that agents dial; repeat it for several; they are remembered")
}

func newControllerRun(s *session) *cobra.Command {
	var network agent.Network
	var background bool
	var builtIn *builtInFlags
	command := &cobra.Command{
		Use: "run", Short: "Run this home's controller in the foreground",
		Long: `Run this home's controller in the foreground, until SIGTERM or Ctrl-C.

The first run creates the certificate authority, the cloud "local", the model
"default" and the admin's login. When it stops, machines keep running, and so do
the jobs of separate executors; those of the built-in one are canceled.`,
		Example: `  croft controller run
  croft controller run --listen 0.0.0.0:17170 --advertise croft.example.com`,
		Args: takes(0, 0),
		RunE: s.local(func(ctx context.Context, _ []string) error {
			if err := network.Validate(); err != nil {
				return usage(err)
			}
			settings, err := builtIn.resolve()
			if err != nil {
				return err
			}
			config, log := agent.ControllerConfig{Network: network}, newStartupLog(background)
			if !builtIn.none {
				config.Executor = &settings
			}
			controller, err := s.startController(ctx, config, log)
			if err != nil {
				return err
			}
			if err := log.ready(s.home.ControllerLog()); err != nil {
				_ = worker.Stop(controller)
				return err
			}
			return runUntil(ctx, controller)
		}),
	}
	networkFlags(command, &network)
	builtIn = newBuiltInFlags(command)
	command.Flags().BoolVar(&background, backgroundFlag, false, "")
	_ = command.Flags().MarkHidden(backgroundFlag)
	return command
}

func (s *session) startController(ctx context.Context, chosen agent.ControllerConfig, log *startupLog) (*agent.Controller, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, errors.Trace(err)
	}
	// Whoever can write the home is the admin, so a login that is lost is made anew.
	login, err := s.home.AdminLogin()
	if err != nil {
		login.Secret = rand.Text()
	}
	controller, err := agent.StartController(ctx, agent.ControllerConfig{
		Dir: s.home.ControllerDir(), InstancesDir: s.home.InstancesDir(), Network: chosen.Network, AdminSecret: login.Secret,
		Executor: chosen.Executor, Hidden: []string{string(s.home)},
		Providers: s.Providers, LocalCloud: func() model.Cloud { return s.localCloud(ctx, log) },
		Executable: executable, Version: version, Log: log,
	})
	if err != nil {
		return nil, err
	}
	if err := s.home.SaveAdminLogin(controller.AdminLogin()); err != nil {
		_ = worker.Stop(controller)
		return nil, errors.Annotate(err, "cannot store the admin's login")
	}
	return controller, nil
}

func (s *session) localCloud(ctx context.Context, log *startupLog) model.Cloud {
	err := s.ProbeLocal(ctx, s.home.ControllerDir())
	if err == nil {
		return model.Cloud{Name: model.LocalCloud, Type: "oci"}
	}
	reason := text.Line(err.Error())
	_ = s.home.SaveFallback(reason) // without it, croft up only says less
	_, _ = log.Write([]byte(fallbackNote(reason) + "\n"))
	return model.Cloud{Name: model.LocalCloud, Type: model.FallbackCloudType}
}

func fallbackNote(reason string) string {
	return `The cloud "local" runs machines as plain processes, with no isolation, because: ` + reason
}

func newControllerReport(s *session) *cobra.Command {
	return s.prints(&cobra.Command{
		Use: "report", Short: "Print the live tree of the controller's workers", Example: "  croft controller report", Args: takes(0, 0),
		RunE: s.remote(func(ctx context.Context, _ []string) error {
			response, err := s.client.GetControllerReport(ctx, &croftv1.GetControllerReportRequest{})
			if err != nil {
				return err
			}
			return s.printReport(response.GetWorker())
		}),
	})
}
