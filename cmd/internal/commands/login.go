package commands

import (
	"context"
	"io/fs"
	"os"
	"slices"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/view"
	"github.com/croftworks/croft/core/text"
)

func newLoginCommand(s *session) *cobra.Command {
	return &cobra.Command{
		Use:   "login",
		Short: "Use a controller with the token on stdin",
		Long: `Read a token from stdin, try it, and use it from now on. The admin's login of a
controller in this home stays as it is, and is used again after: croft logout`,
		Example: "  croft login <ada.token",
		Args:    exactArgs(0),
		RunE:    s.withHome(s.logIn),
	}
}

func (s *session) logIn(ctx context.Context, _ []string) error {
	token, err := s.readSecret("Token")
	if err != nil {
		return err
	}
	login, err := api.ParseLogin(token)
	if err != nil {
		return err
	}

	// The token is stored only once it has worked.
	s.connectWith(login, unstoredLogin)
	controller, err := s.client.GetController(ctx, &croftv1.GetControllerRequest{})
	if err != nil {
		return errors.Annotate(err, "cannot log in")
	}
	login.Addresses = s.client.Addresses()
	if err := s.home.SaveRemoteLogin(login); err != nil {
		return errors.Annotate(err, "cannot store the login")
	}

	caller := controller.GetCaller()
	s.notef("Logged in to %s as %s, with the role %s.", s.client.Answered(), caller.GetName(), caller.GetRole())
	if os.Getenv(tokenVariable) != "" {
		s.warn(tokenVariable + " is set, and is used in its place")
	}
	return s.switchToAllowedModel(caller.GetModels())
}

// switchToAllowedModel switches to the first of a token's models, unless the token may use the
// current model. A token with no list of models may use all.
func (s *session) switchToAllowedModel(allowed []string) error {
	if len(allowed) == 0 || slices.Contains(allowed, s.modelName()) {
		return nil
	}
	s.notef("It is limited to %s; switched to model %s.", text.Join(allowed), allowed[0])
	return s.home.SaveModel(allowed[0])
}

func newLogoutCommand(s *session) *cobra.Command {
	return &cobra.Command{
		Use:     "logout",
		Short:   "Forget the token from croft login, which stays valid",
		Example: "  croft logout",
		Args:    exactArgs(0),
		RunE:    s.withHome(s.logOut),
	}
}

func (s *session) logOut(context.Context, []string) error {
	err := s.home.RemoveRemoteLogin()
	if errors.Is(err, fs.ErrNotExist) {
		s.notef("This home is not logged in to another controller.")
		return nil
	}
	if err != nil {
		return err
	}
	s.notef("Logged out.")
	return nil
}

func newWhoAmICommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:     "whoami",
		Short:   "Show the token that commands use, and the controller that answers",
		Example: "  croft whoami",
		Args:    exactArgs(0),
		RunE:    s.withController(s.showCaller),
	}
	s.addFormatFlag(command)
	return command
}

func (s *session) showCaller(ctx context.Context, _ []string) error {
	controller, err := s.client.GetController(ctx, &croftv1.GetControllerRequest{})
	if err != nil {
		return err
	}
	return s.print(controller.GetCaller(), func() { view.Caller(s.stdout, controller, s.client.Answered()) })
}
