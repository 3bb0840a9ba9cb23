package commands

import (
	"context"
	"os"
	"path/filepath"

	"github.com/juju/errors"
	"github.com/juju/worker/v3"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/internal/privatenet/gateway"
	"github.com/croftworks/croft/internal/subids"
	"github.com/croftworks/croft/worker/agent"
	"github.com/croftworks/croft/worker/scripts"
	"github.com/croftworks/croft/worker/shell"
)

// agentCommands holds the flags of the subcommands of croft agent.
type agentCommands struct {
	*session
	dir    string
	attach bool
}

// An agentAction is the work of one subcommand of croft agent.
type agentAction func(context.Context, agent.MachineConfig) error

// newAgentCommand returns the commands that brokers and user data run on a machine. One more,
// croft agent supervise, is not here: package supervisor runs it before main has begun.
func newAgentCommand(s *session) *cobra.Command {
	c := &agentCommands{session: s}

	start := c.newSubcommand("start", "Start the supervisor in the background, unless it runs", c.start)
	start.Flags().BoolVar(&c.attach, "attach", false, "log to this command's standard error, and not to agent.log")

	startedByCroft := []*cobra.Command{
		c.newSubcommand("mind", "Run the script that standard input describes", c.runScript),
		c.newSubcommand("probe", "Run one short container, for croft doctor", c.probe),
		c.newSubcommand("gateway", "Serve the private network that standard input describes", c.serveNetwork),
		c.newSubcommand("chown", "Give the files that standard input lists their owners", c.chown),
		{Use: "sftp", Short: "Serve this user's files on standard input and output", Args: exactArgs(0), RunE: c.serveFiles},
	}
	for _, command := range startedByCroft {
		command.Hidden = true
	}

	group := newGroup("agent", "Run the agent of the machine that this is",
		c.newSubcommand("run", "Run the agent in the foreground", c.runInForeground),
		c.newSubcommand("install", "Set up the agent that standard input describes, and start it", c.install),
		start,
		c.newSubcommand("stop", "Stop the agent and its supervisor, and leave its scripts and its containers",
			agent.StopSupervisor),
		c.newSubcommand("halt", "Stop the agent, its supervisor and its scripts, and leave its containers", c.halt),

		c.newSubcommand("uninstall", "Stop the agent and its scripts, destroy its containers and remove its directory",
			agent.Uninstall),
	)
	group.AddCommand(startedByCroft...)
	group.PersistentFlags().StringVar(&c.dir, "dir", launch.AgentDir, "the agent's directory")
	return group
}

func (c *agentCommands) newSubcommand(name, short string, run agentAction) *cobra.Command {
	return &cobra.Command{
		Use:     name,
		Short:   short,
		Example: "  croft agent " + name + " --dir /var/lib/croft",
		Args:    exactArgs(0),
		RunE: func(command *cobra.Command, _ []string) error {
			// An agent's root command lacks the hook that sets this for all other commands.
			c.commandLineParsed = true

			config, err := c.machineConfig()
			if err != nil {
				return err
			}
			return run(command.Context(), config)
		},
	}
}

func (c *agentCommands) machineConfig() (agent.MachineConfig, error) {
	dir, err := filepath.Abs(c.dir)
	if err != nil {
		return agent.MachineConfig{}, errors.Trace(err)
	}
	executable, err := os.Executable()
	if err != nil {
		return agent.MachineConfig{}, errors.Trace(err)
	}
	// The program may have been started through a link, which can be renamed while the agent runs.
	executable, err = filepath.EvalSymlinks(executable)
	if err != nil {
		return agent.MachineConfig{}, errors.Trace(err)
	}

	return agent.MachineConfig{
		Dir:        dir,
		Executable: executable,
		Providers:  c.Providers,
		Version:    version,
		Log:        c.stderr,
	}, nil
}

func (c *agentCommands) runInForeground(ctx context.Context, config agent.MachineConfig) error {
	machineAgent, err := agent.StartMachine(config)
	if err != nil {
		return err
	}
	return waitForWorker(ctx, machineAgent)
}

func (c *agentCommands) install(ctx context.Context, config agent.MachineConfig) error {
	return agent.Install(ctx, config, c.stdin)
}

func (c *agentCommands) start(ctx context.Context, config agent.MachineConfig) error {
	if c.attach {
		return agent.StartSupervisor(ctx, config, os.Stderr)
	}
	return agent.Start(ctx, config)
}

func (c *agentCommands) halt(ctx context.Context, config agent.MachineConfig) error {
	// The agent is stopped first, or it would start its scripts again.
	if err := agent.StopSupervisor(ctx, config); err != nil {
		return err
	}
	return scripts.Dir(config.Dir).KillAll(ctx)
}

func (c *agentCommands) runScript(_ context.Context, config agent.MachineConfig) error {
	return scripts.RunScript(scripts.Dir(config.Dir), c.stdin, os.Stdout)
}

func (c *agentCommands) probe(ctx context.Context, config agent.MachineConfig) error {
	return c.ProbeOCI(ctx, config.Dir)
}

func (c *agentCommands) serveNetwork(context.Context, agent.MachineConfig) error {
	return gateway.Run(c.stdin)
}

func (c *agentCommands) chown(context.Context, agent.MachineConfig) error {
	return subids.RunChown(c.stdin)
}

// serveFiles runs as a user who may not enter the agent's directory, and so takes no config.
func (c *agentCommands) serveFiles(*cobra.Command, []string) error {
	c.commandLineParsed = true
	return shell.ServeSFTP(c.stdin, os.Stdout)
}

// waitForWorker waits until a worker has stopped. It kills the worker when ctx ends.
func waitForWorker(ctx context.Context, w worker.Worker) error {
	stopWatchingCtx := context.AfterFunc(ctx, w.Kill)
	defer stopWatchingCtx()
	return w.Wait()
}
