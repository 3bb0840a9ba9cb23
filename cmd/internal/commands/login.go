package commands

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/view"
	"github.com/croftworks/croft/core/text"
)

// loginCommand is croft login.
type loginCommand struct {
	*session
	caFingerprint string
}

func newLoginCommand(s *session) *cobra.Command {
	c := &loginCommand{session: s}
	command := &cobra.Command{
		Use:   "login [ADDRESS]",
		Short: "Use a controller: sign in through a browser, or give a token on stdin",
		Long: `With an address, sign in to that controller through a browser. Without one, read a token
from stdin. Either is tried, and used from now on. The admin's login of a controller in
this home stays as it is, and is used again after: croft logout`,
		Example: "  croft login croft.example.com:17170\n  croft login <ada.token",
		Args:    rangeArgs(0, 1),
		RunE:    s.withHome(c.run),
	}
	command.Flags().StringVar(&c.caFingerprint, "ca-fingerprint", "", "the SHA-256 of the controller's authority, as croft whoami shows it")
	return command
}

func (c *loginCommand) run(ctx context.Context, args []string) error {
	if len(args) > 0 {
		if info, err := os.Stat(args[0]); err == nil && info.Mode().IsRegular() {
			return usageErrorf("%q is a file, and no address; log in with its token by: croft login <FILE", args[0])
		}
		login, err := c.signIn(ctx, args[0])
		if err != nil {
			return errors.Annotate(err, "cannot sign in")
		}
		return c.useLogin(ctx, login)
	}

	token, err := c.readSecret("Token")
	if err != nil {
		return err
	}
	login, err := api.ParseLogin(token)
	if err != nil {
		return err
	}
	return c.useLogin(ctx, login)
}

func (s *session) useLogin(ctx context.Context, login api.Login) error {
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

// logoutTimeout is how long a logout waits for a controller that may be gone for good.
const logoutTimeout = 3 * time.Second

func newLogoutCommand(s *session) *cobra.Command {
	return &cobra.Command{
		Use:     "logout",
		Short:   "Forget the login from croft login; a person's ends, and a token stays valid",
		Example: "  croft logout",
		Args:    exactArgs(0),
		RunE:    s.withHome(s.logOut),
	}
}

func (s *session) logOut(ctx context.Context, _ []string) error {
	s.endRemoteLogin(ctx)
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

// endRemoteLogin tells the controller to end the stored login, which does nothing to a token. A login that
// cannot be ended so expires by itself.
func (s *session) endRemoteLogin(ctx context.Context) {
	login, err := s.home.RemoteLogin()
	if err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, logoutTimeout)
	defer cancel()
	s.connectWith(login, unstoredLogin)
	_, _ = s.client.CloseSession(ctx, &croftv1.CloseSessionRequest{})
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
