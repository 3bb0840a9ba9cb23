// Package commands is croft's command line, with a file for each group of commands.
package commands

import (
	"context"
	"fmt"
	"os"
	"strings"

	"connectrpc.com/connect"
	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/diagnosis"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/environs"
)

// Config is what the commands are told of the binary that they are in.
type Config struct {
	Providers environs.Providers

	// ProbeLocal says why this host cannot run the type oci, and DiagnoseLocal says so in
	// parts. Both may use dir.
	ProbeLocal    func(ctx context.Context, dir string) error
	DiagnoseLocal func(ctx context.Context, dir, croft string) []diagnosis.Finding
}

// The exit codes.
const (
	exitOK = iota
	exitFailure
	exitUsage
	exitDifference
	exitTimedOut
)

const (
	errUsage      = errors.ConstError("wrong usage")
	errDifference = errors.ConstError("there is a difference")

	// errExplained is the kind of error that says what an interrupt has left.
	errExplained = errors.ConstError("explained")
)

// An exitError has a command exit with a code of its choice. It may have nothing to say.
type exitError struct {
	code int
	error
}

func (e exitError) Unwrap() error { return e.error }

// usage marks an error, if there is one, as a mistake in the command line.
func usage(err error) error {
	return errors.WithType(err, errUsage)
}

func usagef(format string, args ...any) error {
	return usage(errors.Errorf(format, args...))
}

// Run runs one command line, and returns its exit code.
func Run(ctx context.Context, config Config, args []string) int {
	s := &session{Config: config, in: os.Stdin, out: os.Stdout, err: os.Stderr, format: output.AsTable}
	defer s.close()
	// An agent has no use for the other commands, which take memory on every machine.
	root := group("croft", "", newAgent(s))
	if len(args) == 0 || args[0] != "agent" {
		root = newRoot(s)
	}
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	exit, chosen := errors.AsType[exitError](err)
	switch {
	case err == nil:
		return exitOK
	case chosen && exit.error == nil:
		return exit.code
	case errors.Is(err, errDifference):
		return exitDifference
	case ctx.Err() != nil && !errors.Is(err, errExplained):
		err = errors.New("interrupted; what the controller had accepted goes on")
	}
	lines := strings.Split(s.explain(err), "\n")
	for i := range lines {
		lines[i] = output.Plain(lines[i])
	}
	s.notef("croft: %s", strings.Join(lines, "\n  "))
	switch {
	case errors.Is(err, errUsage) || !s.began:
		s.notef("  see: %s --help", command.CommandPath())
		return exitUsage
	case chosen:
		return exit.code
	case errors.Is(err, follow.ErrTimedOut):
		return exitTimedOut
	}
	return exitFailure
}

// explain turns an error of the API into words for a person.
func (s *session) explain(err error) string {
	refusal, ok := errors.AsType[*connect.Error](err)
	if !ok {
		return err.Error()
	}
	message := strings.Replace(err.Error(), refusal.Error(), refusal.Message(), 1)
	switch {
	case api.Unreachable(err):
		if pid, _ := s.home.ControllerPID(); s.atHome && pid == 0 {
			return s.noController().Error()
		} else if s.atHome {
			return message + "; it runs, so it may have lost its database: see " + s.home.ControllerLog()
		}
	case refusal.Code() == connect.CodePermissionDenied && os.Getenv(tokenVariable) != "":
		return message + "; that is the token in " + tokenVariable
	case refusal.Code() == connect.CodeUnauthenticated && !s.atHome && s.relearn != nil:
		return message + "; log in again with: croft login; or forget it with: croft logout"
	case connect.IsWireError(refusal) && strings.Contains(message, "cannot use the database"):
	case !connect.IsWireError(refusal) || refusal.Code() == connect.CodeUnavailable:
		return fmt.Sprintf("lost the controller before it answered (%s); see what it did with: croft status", message)
	}
	return message
}

// Tree returns the commands, to be described and not to be run.
func Tree() *cobra.Command { return newRoot(&session{format: output.AsTable}) }

func newRoot(s *session) *cobra.Command {
	root := group("croft", "Keep a declared set of machines and containers in existence",
		newInit(s), newUp(s), newDown(s), newApply(s), newStatus(s), newWait(s), newExec(s), newMachine(s), newPool(s), newHarvest(s),
		newModel(s), newCloud(s), newCredential(s), newTemplate(s), newStack(s), newJob(s), newExecutor(s), newToken(s),
		newLogin(s), newLogout(s), newWhoAmI(s), newAudit(s), newDashboard(s),
		newController(s), newAgent(s), newDoctor(s), newSchema(s), newVersion(s))
	root.Example = `  croft init
  croft up fleet.yaml
  croft status
  croft down --destroy`
	root.Version = version
	root.PersistentFlags().StringVarP(&s.modelFlag, "model", "m", "", "the model; else $CROFT_MODEL, the one switched to, or default")
	root.PersistentFlags().BoolVarP(&s.yes, "yes", "y", false, "do not ask before destroying something")
	_ = root.RegisterFlagCompletionFunc("model", s.completeModels)
	root.PersistentPreRunE = func(command *cobra.Command, _ []string) error {
		s.began = true
		return usage(command.ValidateRequiredFlags())
	}
	return root
}

// group returns a command that only has others below it.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	g := &cobra.Command{
		Use: name, Short: short,
		Args: func(g *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			var known []string
			for _, command := range g.Commands() {
				if command.IsAvailableCommand() {
					known = append(known, command.Name())
				}
			}
			return errors.Errorf("unknown command %q; %s", args[0], text.Suggest(args[0], known))
		},
		RunE: func(g *cobra.Command, _ []string) error { return g.Help() },
	}
	g.AddCommand(commands...)
	var examples []string
	for _, command := range commands {
		if first, _, _ := strings.Cut(command.Example, "\n"); first != "" {
			examples = append(examples, first)
		}
	}
	g.Example = strings.Join(examples, "\n")
	return g
}

// takes accepts from least to most arguments. A negative most sets no limit.
func takes(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		wanted := strings.TrimSpace(command.Parent().CommandPath() + " " + command.Use)
		switch {
		case len(args) < least:
			return errors.Errorf("an argument is missing from: %s", wanted)
		case most >= 0 && len(args) > most:
			return errors.Errorf("%q is one argument too many for: %s", args[most], wanted)
		}
		return nil
	}
}

// parsePairs reads KEY=VALUE arguments.
func parsePairs(args []string) (map[string]string, error) {
	pairs := map[string]string{}
	for _, arg := range args {
		key, value, ok := strings.Cut(arg, "=")
		if _, repeated := pairs[key]; repeated {
			return nil, usagef("%q is given twice", key)
		}
		if !ok || key == "" {
			return nil, usagef("%q is not KEY=VALUE", arg)
		}
		pairs[key] = value
	}
	return pairs, nil
}
