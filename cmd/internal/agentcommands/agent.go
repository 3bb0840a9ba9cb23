package agentcommands

import (
	"context"
	"os"
	"path/filepath"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/internal/privatenet/gateway"
	"github.com/croftworks/croft/internal/release"
	"github.com/croftworks/croft/internal/subids"
	"github.com/croftworks/croft/worker/agent"
	"github.com/croftworks/croft/worker/scripts"
	"github.com/croftworks/croft/worker/shell"
	"github.com/croftworks/croft/worker/supervisor"
)

// agentCommands holds the flags of the subcommands of croft agent.
type agentCommands struct {
	Config

	dir    string
	attach bool
}

// An agentAction is the work of one subcommand of croft agent.
type agentAction func(context.Context, agent.MachineConfig) error

// New returns the command "croft agent".
func New(config Config) *cobra.Command {
	c := &agentCommands{Config: config}

	start := c.newSubcommand("start", "Start the supervisor in the background, unless it runs", c.start)
	start.Flags().BoolVar(&c.attach, "attach", false, "log to this command's standard error, and not to agent.log")

	startedByCroft := []*cobra.Command{
		c.newSubcommand("supervise", "Run the agent, and start it again whenever it ends", c.supervise),
		c.newSubcommand("mind", "Run the script that standard input describes", c.runScript),
		c.newSubcommand("probe", "Run one short container, for croft doctor", c.probe),
		c.newSubcommand("gateway", "Serve the private network that standard input describes", c.serveNetwork),
		c.newSubcommand("chown", "Give the files that standard input lists their owners", c.chown),
		{Use: "sftp", Short: "Serve this user's files on standard input and output", Args: cobra.NoArgs, RunE: c.serveFiles},
	}
	for _, command := range startedByCroft {
		command.Hidden = true
	}

	typedByUsers := []*cobra.Command{
		c.newSubcommand("run", "Run the agent in the foreground", c.runInForeground),
		c.newSubcommand("install", "Set up the agent that standard input describes, and start it", c.install),
		start,
		c.newSubcommand("stop", "Stop the agent and its supervisor, and leave its scripts and its containers",
			agent.StopSupervisor),
		c.newSubcommand("halt", "Stop the agent, its supervisor and its scripts, and leave its containers", c.halt),

		c.newSubcommand("uninstall", "Stop the agent and its scripts, destroy its containers and remove its directory",
			agent.Uninstall),
	}

	group := &cobra.Command{
		Use:     "agent",
		Short:   "Run the agent of the machine that this is",
		Example: examplesOf(typedByUsers),
		Args:    refuseUnknownSubcommand,
		RunE:    showHelp,
	}
	group.AddCommand(typedByUsers...)
	group.AddCommand(startedByCroft...)
	group.PersistentFlags().StringVar(&c.dir, "dir", launch.AgentDir, "the agent's directory")
	return group
}

func (c *agentCommands) newSubcommand(name, short string, run agentAction) *cobra.Command {
	return &cobra.Command{
		Use:     name,
		Short:   short,
		Example: "  croft agent " + name + " --dir /var/lib/croft",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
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
		Version:    release.Version(),
		Log:        os.Stderr,
	}, nil
}

func (c *agentCommands) runInForeground(ctx context.Context, config agent.MachineConfig) error {
	machineAgent, err := agent.StartMachine(config)
	if err != nil {
		return err
	}
	stopWatchingCtx := context.AfterFunc(ctx, machineAgent.Kill)
	defer stopWatchingCtx()
	return machineAgent.Wait()
}

func (c *agentCommands) supervise(ctx context.Context, config agent.MachineConfig) error {
	return supervisor.Run(ctx, config.Dir)
}

func (c *agentCommands) install(ctx context.Context, config agent.MachineConfig) error {
	return agent.Install(ctx, config, os.Stdin)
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
	return scripts.RunScript(scripts.Dir(config.Dir), os.Stdin, os.Stdout)
}

func (c *agentCommands) probe(ctx context.Context, config agent.MachineConfig) error {
	return c.ProbeOCI(ctx, config.Dir)
}

func (c *agentCommands) serveNetwork(context.Context, agent.MachineConfig) error {
	return gateway.Run(os.Stdin)
}

func (c *agentCommands) chown(context.Context, agent.MachineConfig) error {
	return subids.RunChown(os.Stdin)
}

// serveFiles runs as a user who may not enter the agent's directory, and so takes no config.
func (c *agentCommands) serveFiles(*cobra.Command, []string) error {
	return shell.ServeSFTP(os.Stdin, os.Stdout)
}
