package commands

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/text"
)

func newLogin(s *session) *cobra.Command {
	return &cobra.Command{
		Use: "login", Short: "Use a controller with the token on stdin",
		Long: `Read a token from stdin, try it, and use it from now on. The admin's login of a
controller in this home stays as it is, and is used again after: croft logout`,
		Example: "  croft login <ada.token", Args: takes(0, 0),
		RunE: s.local(func(ctx context.Context, _ []string) error {
			token, err := s.readSecret("Token")
			if err != nil {
				return err
			}
			login, err := api.ParseLogin(token)
			if err != nil {
				return err
			}
			s.use(login, nil)
			controller, err := s.client.GetController(ctx, &croftv1.GetControllerRequest{})
			if err != nil {
				return errors.Annotate(err, "cannot log in")
			}
			login.Addresses = s.client.Addresses()
			if err := s.home.SaveLogin(login); err != nil {
				return errors.Annotate(err, "cannot store the login")
			}
			caller := controller.GetCaller()
			s.notef("Logged in to %s as %s, with the role %s.", s.client.Answered(), caller.GetName(), caller.GetRole())
			if os.Getenv(tokenVariable) != "" {
				s.warn(tokenVariable + " is set, and is used in its place")
			}
			if models := caller.GetModels(); len(models) > 0 && !slices.Contains(models, s.model()) {
				s.notef("It is limited to %s; switched to model %s.", text.Join(models), models[0])
				return s.home.SaveModel(models[0])
			}
			return nil
		}),
	}
}

func newLogout(s *session) *cobra.Command {
	return &cobra.Command{
		Use: "logout", Short: "Forget the token from croft login, which stays valid", Example: "  croft logout", Args: takes(0, 0),
		RunE: s.local(func(context.Context, []string) error {
			err := s.home.DropLogin()
			if errors.Is(err, fs.ErrNotExist) {
				s.notef("This home is not logged in to another controller.")
				return nil
			}
			if err == nil {
				s.notef("Logged out.")
			}
			return err
		}),
	}
}

func newWhoAmI(s *session) *cobra.Command {
	return s.prints(&cobra.Command{
		Use: "whoami", Short: "Show the token that commands use, and the controller that answers", Example: "  croft whoami", Args: takes(0, 0),
		RunE: s.remote(func(ctx context.Context, _ []string) error {
			controller, err := s.client.GetController(ctx, &croftv1.GetControllerRequest{})
			if err != nil {
				return err
			}
			caller := controller.GetCaller()
			return s.print(caller, func() {
				s.printFacts("Token", caller.GetName(), "Role", caller.GetRole(), "Models", strings.Join(caller.GetModels(), ","), "Expires", formatTime(caller.GetExpires()),
					"Controller", controller.GetName()+" at "+s.client.Answered())
			})
		}),
	})
}
