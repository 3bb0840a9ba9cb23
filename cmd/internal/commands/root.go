// Package commands is croft's command line.
//
// Begin with Run, in root.go, and with the session that the commands share, in session.go. There
// is a file for each command, or for each small group of commands. A function newXCommand declares
// a command with its help and its flags. A command without flags runs a method of the session. One
// with flags has a struct that holds their values, with a method run.
//
// Commands call the API and talk to the user. What they print is worded in package view, and what
// they ask is worded in package question.
package commands

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/cmd/internal/agentcommands"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/diagnosis"
	"github.com/croftworks/croft/environs"
)

// Config is what the commands are told about the program that they are part of. They cannot import
// it themselves, since only package cmd may know the types of cloud.
type Config struct {
	Providers environs.Providers

	// ProbeOCI returns why this host cannot run machines of the type oci, or nil if it can.
	ProbeOCI func(ctx context.Context, scratchDir string) error

	// DiagnoseOCI checks the same as ProbeOCI, with a finding for each thing that is needed.
	DiagnoseOCI func(ctx context.Context, scratchDir, croftPath string) []diagnosis.Finding
}

func (c Config) forAgent() agentcommands.Config {
	return agentcommands.Config{Providers: c.Providers, ProbeOCI: c.ProbeOCI}
}

// Run runs one command line, and returns the exit code for the process.
func Run(ctx context.Context, config Config, args []string) int {
	if len(args) > 0 && args[0] == "agent" {
		// An agent has no use for the other commands, which would take memory on every machine.
		return agentcommands.Run(ctx, config.forAgent(), args)
	}

	s := &session{
		Config: config,
		stdin:  os.Stdin,
		stdout: os.Stdout,
		stderr: os.Stderr,
		format: output.AsTable,
	}
	defer s.disconnect()
	return s.execute(ctx, args)
}

// execute runs one command line, reports its error if it has one, and returns its exit code.
func (s *session) execute(ctx context.Context, args []string) int {
	root := newRootCommand(s)
	root.SilenceErrors = true
	root.SilenceUsage = true
	root.SetArgs(args)

	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitOK
	}
	interrupted := ctx.Err() != nil
	return s.reportFailure(err, command.CommandPath(), interrupted)
}

// Tree returns all the commands, to be described in the manual. They cannot be run.
func Tree() *cobra.Command {
	return newRootCommand(&session{format: output.AsTable})
}

// The headings under which the top-level help lists the commands.
const (
	taskStart     = "Get started:"
	taskFleet     = "Run machines and pools:"
	taskWork      = "Work on a machine:"
	taskTerraform = "Run Terraform and OpenTofu:"
	taskClouds    = "Set up clouds and models:"
	taskAccess    = "Log in, and let others in:"
	taskOperate   = "Look after Croft itself:"
)

// addTask adds commands to the root, under a heading of its help.
func addTask(root *cobra.Command, heading string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: heading, Title: heading})
	for _, command := range commands {
		command.GroupID = heading
	}
	root.AddCommand(commands...)
}

func newRootCommand(s *session) *cobra.Command {
	root := newGroup("croft", "Run CI runners, machines for people, and Terraform stacks")
	addTask(root, taskStart,
		newInitCommand(s), newUpCommand(s), newStatusCommand(s), newDashboardCommand(s), newDoctorCommand(s), newDownCommand(s))
	addTask(root, taskFleet,
		newApplyCommand(s), newWaitCommand(s), newPoolCommand(s), newMachineCommand(s),
		newHarvestCommand(s), newUsageCommand(s), newSchemaCommand(s))
	addTask(root, taskWork,
		newExecCommand(s), newRunCommand(s), newSSHCommand(s), newSSHConfigCommand(s), newCopyCommand(s), newForwardCommand(s))
	addTask(root, taskTerraform,
		newStackCommand(s), newTemplateCommand(s), newJobCommand(s), newExecutorCommand(s), newIdentityCommand(s))
	addTask(root, taskClouds,
		newCloudCommand(s), newCredentialCommand(s), newModelCommand(s))
	addTask(root, taskAccess,
		newLoginCommand(s), newLogoutCommand(s), newWhoAmICommand(s), newTokenCommand(s), newSSOCommand(s), newAuditCommand(s))
	addTask(root, taskOperate,
		newControllerCommand(s), agentcommands.New(s.forAgent()), newVersionCommand(s))
	root.SetHelpCommandGroupID(taskOperate)
	root.SetCompletionCommandGroupID(taskOperate)
	root.SetFlagErrorFunc(explainFlagError)
	root.SetGlobalNormalizationFunc(acceptOtherSpellings)

	root.Example = `  croft init
  croft up fleet.yaml
  croft status
  croft down --destroy`
	root.Version = version

	flags := root.PersistentFlags()
	flags.StringVarP(&s.modelFlag, "model", "m", "", "the model; else $CROFT_MODEL, the one switched to, or default")
	flags.BoolVarP(&s.assumeYes, "yes", "y", false, "do not ask before destroying something")
	completeFlag(root, "model", s.completeWith(s.modelNames))

	root.PersistentPreRunE = func(command *cobra.Command, _ []string) error {
		s.commandLineParsed = true
		// Cobra checks the required flags only after this hook, too late to count as wrong usage.
		return asUsageError(command.ValidateRequiredFlags())
	}
	return root
}
