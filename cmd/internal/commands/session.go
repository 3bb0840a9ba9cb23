package commands

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/home"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/model"
)

// The environment variables that stand in for a login and for the flag -m.
const (
	tokenVariable = "CROFT_TOKEN"
	modelVariable = "CROFT_MODEL"
)

// A session is the state of one run of croft, which all commands share.
type session struct {
	Config

	// Data goes to stdout. All else goes to stderr: notes, warnings, questions and progress.
	stdin          *os.File
	stdout, stderr io.Writer

	// commandLineParsed is set once cobra has accepted the flags and the arguments. An error
	// before that is wrong usage.
	commandLineParsed bool

	// These hold the flags that many commands have.
	modelFlag string        // --model
	assumeYes bool          // --yes
	format    output.Format // --format
	waitFlag  bool          // --wait
	timeout   time.Duration // --timeout

	// home is set for a command that runs through withHome or withController.
	home home.Home

	// tokensModel is set if the token in the environment may use only that model.
	tokensModel string

	// client is nil until the session has connected with login, which came from loginSource.
	client      *api.Client
	login       api.Login
	loginSource loginSource
}

// An action is the work of a command, given its arguments.
type action func(ctx context.Context, args []string) error

// withHome returns the RunE of a command that finds the home, and then runs an action.
func (s *session) withHome(run action) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		found, err := home.Find()
		if err != nil {
			return err
		}
		s.home = found
		return run(command.Context(), args)
	}
}

// withController is like withHome, but also makes the client for the controller.
func (s *session) withController(run action) func(*cobra.Command, []string) error {
	return s.withHome(func(ctx context.Context, args []string) error {
		if err := s.connect(); err != nil {
			return err
		}
		if err := s.findTokensModel(ctx); err != nil {
			return err
		}
		return run(ctx, args)
	})
}

// findTokensModel spares a script whose token has one model the flag -m. A stored login needs no
// such call, since croft login has switched to its model.
func (s *session) findTokensModel(ctx context.Context) error {
	isChosen := s.modelFlag != "" || os.Getenv(modelVariable) != ""
	if isChosen || s.loginSource != unstoredLogin {
		return nil
	}
	controller, err := s.client.GetController(ctx, &croftv1.GetControllerRequest{})
	if api.Unreachable(err) {
		return err
	}
	// If the token is refused, the command's own call says so, in terms of what the user wanted.
	if models := controller.GetCaller().GetModels(); len(models) == 1 {
		s.tokensModel = models[0]
	}
	return nil
}

// modelName returns the name of the model that the command is about.
func (s *session) modelName() string {
	return cmp.Or(s.modelFlag, os.Getenv(modelVariable), s.tokensModel, s.home.Model(), model.DefaultName)
}

// modelSuffix returns what must end a command that a message suggests, so that the suggested
// command is about the same model as this one.
func (s *session) modelSuffix() string {
	if s.modelFlag == "" {
		return ""
	}
	return " -m " + s.modelFlag
}

// notef tells the user something that is not data, on a line of standard error.
func (s *session) notef(format string, args ...any) {
	_, _ = fmt.Fprintf(s.stderr, format+"\n", args...)
}

// warn shows a warning, unless it is empty.
func (s *session) warn(warning string) {
	if warning != "" {
		s.notef("Warning: %s", output.Plain(warning))
	}
}

// linef prints a line of data on standard output.
func (s *session) linef(format string, args ...any) {
	output.Linef(s.stdout, format, args...)
}

// print encodes data on standard output if the format is JSON or YAML. If the format is a table,
// it calls printForPerson instead.
func (s *session) print(data any, printForPerson func()) error {
	if s.format == output.AsTable {
		printForPerson()
		return nil
	}
	return output.Encode(s.stdout, s.format, data)
}

// printIfEncoded is print for a command that has already told a person all there is to say.
func (s *session) printIfEncoded(data any) error {
	return s.print(data, func() {})
}

// humanOutput returns where to write text for a person, such as a job's log. That is standard
// output, unless JSON or YAML will be written there.
func (s *session) humanOutput() io.Writer {
	if s.format == output.AsTable {
		return s.stdout
	}
	return s.stderr
}
