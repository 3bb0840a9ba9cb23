package commands

import (
	"context"
	"os"
	"path/filepath"

	"github.com/juju/errors"
	"github.com/juju/worker/v3"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/worker/agent"
	"github.com/croftworks/croft/worker/scripts"
)

// newAgent has the commands that brokers and user data run on a machine. One more,
// supervise, has run before any of this.
func newAgent(s *session) *cobra.Command {
	var dir string
	var attach bool
	verb := func(name, short string, run func(context.Context, agent.MachineConfig) error) *cobra.Command {
		return &cobra.Command{
			Use: name, Short: short, Example: "  croft agent " + name + " --dir /var/lib/croft", Args: takes(0, 0),
			RunE: func(command *cobra.Command, _ []string) (err error) {
				s.began = true
				config := agent.MachineConfig{Providers: s.Providers, Version: version, Log: s.err}
				if config.Dir, err = filepath.Abs(dir); err != nil {
					return errors.Trace(err)
				}
				if config.Executable, err = os.Executable(); err == nil {
					config.Executable, err = filepath.EvalSymlinks(config.Executable) // a link to it may be renamed
				}
				if err != nil {
					return errors.Trace(err)
				}
				return run(command.Context(), config)
			},
		}
	}
	start := verb("start", "Start the supervisor in the background, unless it runs", func(ctx context.Context, config agent.MachineConfig) error {
		if attach {
			return agent.StartSupervisor(ctx, config, os.Stderr)
		}
		return agent.Start(ctx, config)
	})
	start.Flags().BoolVar(&attach, "attach", false, "log to this command's standard error, and not to agent.log")
	mind := verb("mind", "Run the script that standard input describes", func(_ context.Context, config agent.MachineConfig) error {
		return scripts.Mind(scripts.Dir(config.Dir), s.in, os.Stdout)
	})
	mind.Hidden = true
	probe := verb("probe", "Run one short container, for croft doctor", func(ctx context.Context, config agent.MachineConfig) error {
		return s.ProbeLocal(ctx, config.Dir)
	})
	probe.Hidden = true
	g := group("agent", "Run the agent of the machine that this is",
		verb("run", "Run the agent in the foreground", func(ctx context.Context, config agent.MachineConfig) error {
			m, err := agent.StartMachine(config)
			if err != nil {
				return err
			}
			return runUntil(ctx, m)
		}),
		verb("install", "Set up the agent that standard input describes, and start it", func(ctx context.Context, config agent.MachineConfig) error {
			return agent.Install(ctx, config, s.in)
		}),
		start,
		verb("stop", "Stop the agent and its supervisor, and leave its scripts and its containers", agent.StopSupervisor),
		verb("halt", "Stop the agent, its supervisor and its scripts, and leave its containers", func(ctx context.Context, config agent.MachineConfig) error {
			// An agent that still ran would start its scripts again.
			if err := agent.StopSupervisor(ctx, config); err != nil {
				return err
			}
			return scripts.Dir(config.Dir).KillAll(ctx)
		}),
		mind,
		probe,
		verb("uninstall", "Stop the agent and its scripts, destroy its containers and remove its directory", agent.Uninstall))
	g.PersistentFlags().StringVar(&dir, "dir", launch.AgentDir, "the agent's directory")
	return g
}

// runUntil waits for a worker, which it stops when ctx ends.
func runUntil(ctx context.Context, w worker.Worker) error {
	defer context.AfterFunc(ctx, w.Kill)()
	return w.Wait()
}
