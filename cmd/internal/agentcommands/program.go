// Package agentcommands is the command "croft agent", which brokers and user data run on machines.
// Both programs have it: croft, and the light croft-agent, which has little else.
//
// Begin with Run. The subcommands are in agent.go.
package agentcommands

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/environs"
	"github.com/croftworks/croft/internal/release"
)

// These exit codes are those of every croft command.
const (
	exitOK      = 0
	exitFailure = 1
	exitUsage   = 2
)

// Config is what the commands are told about the program that they are part of.
type Config struct {
	Providers environs.Providers

	// ProbeOCI returns why this host cannot run machines of the type oci, or nil if it can.
	ProbeOCI func(ctx context.Context, scratchDir string) error
}

// Run runs one command line of a machine, and returns the exit code for the process.
func Run(ctx context.Context, config Config, args []string) int {
	// A machine's cores and memory are for its work, and Go keeps caches for each core that it uses.
	runtime.GOMAXPROCS(1)
	runtime.MemProfileRate = 0

	root := newRootCommand(config)
	root.SetArgs(args)
	commandLineParsed := false
	root.PersistentPreRun = func(*cobra.Command, []string) { commandLineParsed = true }

	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitOK
	}
	fmt.Fprintln(os.Stderr, "croft:", text.Line(err.Error()))
	if !commandLineParsed {
		fmt.Fprintf(os.Stderr, "  see: %s --help\n", command.CommandPath())
		return exitUsage
	}
	return exitFailure
}

func newRootCommand(config Config) *cobra.Command {
	root := &cobra.Command{
		Use:               "croft",
		Short:             "The agent of a machine of Croft's",
		Args:              refuseClientCommand,
		RunE:              showHelp,
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		// A client's command is refused for what it is, whatever flags it has.
		FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true},
	}
	version := &cobra.Command{
		Use:   "version",
		Short: "Print the version of this program, and its commit",
		Args:  cobra.NoArgs,
		RunE:  printVersion,
	}
	root.AddCommand(New(config), version)
	return root
}

func refuseClientCommand(_ *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	return errors.Errorf("this is only a machine's agent, which has no command %q; install croft itself for that", args[0])
}

func refuseUnknownSubcommand(group *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var known []string
	for _, subcommand := range group.Commands() {
		if subcommand.IsAvailableCommand() {
			known = append(known, subcommand.Name())
		}
	}
	return errors.Errorf("unknown command %q; %s", args[0], text.Suggest(args[0], known))
}

// examplesOf returns the examples of some commands, one on each line.
func examplesOf(commands []*cobra.Command) string {
	var examples []string
	for _, command := range commands {
		examples = append(examples, command.Example)
	}
	return strings.Join(examples, "\n")
}

func showHelp(command *cobra.Command, _ []string) error {
	return command.Help()
}

func printVersion(command *cobra.Command, _ []string) error {
	_, err := fmt.Fprintln(command.OutOrStdout(), release.ThisBuild())
	return errors.Trace(err)
}
