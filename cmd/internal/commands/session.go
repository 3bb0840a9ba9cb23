package commands

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/cmd/internal/home"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/text"
)

const (
	tokenVariable = "CROFT_TOKEN"
	modelVariable = "CROFT_MODEL"
)

// A session is what the commands of one run share.
type session struct {
	Config
	in       *os.File
	out, err io.Writer

	// began is set once the command line has been understood.
	began bool

	modelFlag string
	yes       bool
	format    output.Format
	waiting   bool
	timeout   time.Duration

	home   home.Home
	client *api.Client

	// login is the client's. It came from the home's own controller if atHome is set, and
	// relearn stores it again, if it came from a file.
	login   api.Login
	atHome  bool
	relearn func(api.Login) error
}

type action func(ctx context.Context, args []string) error

// local makes a command of an action that needs the home.
func (s *session) local(run action) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) (err error) {
		if s.home, err = home.Find(); err != nil {
			return err
		}
		return run(command.Context(), args)
	}
}

// remote makes a command of an action that needs the controller.
func (s *session) remote(run action) func(*cobra.Command, []string) error {
	return s.local(func(ctx context.Context, args []string) error {
		if err := s.connect(); err != nil {
			return err
		}
		return run(ctx, args)
	})
}

func (s *session) connect() error {
	if token := os.Getenv(tokenVariable); token != "" {
		login, err := api.ParseLogin(token)
		s.use(login, nil)
		return errors.Annotate(err, "bad "+tokenVariable)
	}
	login, err := s.home.Login()
	if errors.Is(err, fs.ErrNotExist) {
		return s.connectAsAdmin()
	}
	s.use(login, s.home.SaveLogin)
	return err
}

func (s *session) connectAsAdmin() error {
	login, err := s.home.AdminLogin()
	if errors.Is(err, fs.ErrNotExist) {
		return s.noController()
	}
	s.use(login, func(learnt api.Login) error {
		// The home's own controller stays first.
		others := slices.DeleteFunc(slices.Clone(learnt.Addresses), func(address string) bool { return address == login.Addresses[0] })
		if learnt.Addresses = append([]string{login.Addresses[0]}, others...); !s.home.HasController() {
			return nil
		}
		return s.home.SaveAdminLogin(learnt)
	})
	s.atHome = true
	return err
}

func (s *session) use(login api.Login, relearn func(api.Login) error) {
	if s.client != nil {
		s.client.Close()
	}
	s.login, s.client, s.relearn, s.atHome = login, api.NewClient(login), relearn, false
}

func (s *session) noController() error {
	return errors.Errorf("no controller is running in %s; start one with: croft up", s.home)
}

// close stores the addresses that the controllers have given, for the next command to fail over to.
func (s *session) close() {
	if s.client == nil {
		return
	}
	s.client.Close()
	if addresses := s.client.Addresses(); s.relearn != nil && !slices.Equal(addresses, s.login.Addresses) {
		s.login.Addresses = addresses
		_ = s.relearn(s.login) // the next command learns them again
	}
}

// model returns the name of the model that the command is about.
func (s *session) model() string {
	return cmp.Or(s.modelFlag, os.Getenv(modelVariable), s.home.Model(), model.DefaultName)
}

// inModel ends a command that a message suggests, so that it acts on the same model.
func (s *session) inModel() string {
	if s.modelFlag == "" {
		return ""
	}
	return " -m " + s.modelFlag
}

// notef tells the user something that is not data.
func (s *session) notef(format string, args ...any) {
	_, _ = fmt.Fprintf(s.err, format+"\n", args...)
}

// warn passes on a warning of the controller's, if there is one.
func (s *session) warn(warning string) {
	if warning != "" {
		s.notef("Warning: %s", output.Plain(warning))
	}
}

// linef prints a line of data.
func (s *session) linef(format string, args ...any) {
	_, _ = fmt.Fprintln(s.out, output.Plain(fmt.Sprintf(format, args...)))
}

// prints gives a command the flag --format.
func (s *session) prints(command *cobra.Command) *cobra.Command {
	command.Flags().Var(&s.format, "format", "how to print the data")
	_ = command.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(text.Strings(output.Formats()), cobra.ShellCompDirectiveNoFileComp))
	return command
}

// print prints data in the chosen format. Table prints it for a person.
func (s *session) print(data any, table func()) error {
	if s.format == output.AsTable {
		table()
		return nil
	}
	return output.Encode(s.out, s.format, data)
}

// timed gives a command the flag --timeout.
func (s *session) timed(command *cobra.Command) *cobra.Command {
	s.timeout = 10 * time.Minute
	command.Flags().Var(durationFlag(&s.timeout), "timeout", "how long to wait")
	return command
}

// waits gives a command the flags --wait and --timeout.
func (s *session) waits(command *cobra.Command) *cobra.Command {
	command.Flags().BoolVar(&s.waiting, "wait", false, "follow the change until it is done")
	return s.timed(command)
}

func (s *session) wait(ctx context.Context, model string, goal follow.Goal) (*follow.Status, error) {
	return follow.Wait(ctx, s.client, model, goal, s.timeout, s.err)
}

// waitIfAsked follows a change if the command has --wait.
func (s *session) waitIfAsked(ctx context.Context, goal follow.Goal) error {
	if !s.waiting {
		return nil
	}
	_, err := s.wait(ctx, s.model(), goal)
	return err
}
