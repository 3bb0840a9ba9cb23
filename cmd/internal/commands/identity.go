package commands

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/view"
)

func newIdentityCommand(s *session) *cobra.Command {
	return newGroup("identity", "Manage the issuer of the tokens with which jobs sign in to clouds",
		newIdentityShowCommand(s),
		newIdentitySetCommand(s),
		newIdentityRotateCommand(s),
	)
}

func newIdentityShowCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:     "show",
		Short:   "Show the issuer, and the keys that it publishes",
		Example: "  croft identity show",
		Args:    exactArgs(0),
		RunE:    s.withController(s.showIssuer),
	}
	s.addFormatFlag(command)
	return command
}

func (s *session) showIssuer(ctx context.Context, _ []string) error {
	response, err := s.client.GetIssuer(ctx, &croftv1.GetIssuerRequest{})
	if err != nil {
		return err
	}
	return s.printIssuer(response.GetIssuer())
}

func (s *session) printIssuer(issuer *croftv1.Issuer) error {
	return s.print(issuer, func() { view.Issuer(s.stdout, issuer) })
}

// identitySetCommand is croft identity set.
type identitySetCommand struct {
	*session
	request croftv1.SetIssuerRequest
}

func newIdentitySetCommand(s *session) *cobra.Command {
	c := &identitySetCommand{session: s}
	command := &cobra.Command{
		Use:   "set",
		Short: "Set the URL that tokens name as their issuer",
		Long: `Set the URL that tokens name as their issuer. A cloud fetches the keys from
there, and refuses a token whose issuer it has not been told to trust.`,
		Example: "  croft identity set --issuer https://croft.example.com",
		Args:    exactArgs(0),
		RunE:    s.withController(c.run),
	}
	command.Flags().StringVar(&c.request.Url, "issuer", "", `the URL, or "" for the controller's own address`)
	requireFlag(command, "issuer")
	s.addFormatFlag(command)
	return command
}

func (c *identitySetCommand) run(ctx context.Context, _ []string) error {
	response, err := c.client.SetIssuer(ctx, &c.request)
	if err != nil {
		return err
	}
	return c.printIssuer(response.GetIssuer())
}

// identityRotateCommand is croft identity rotate.
type identityRotateCommand struct {
	*session
	request croftv1.RotateIssuerKeysRequest
}

func newIdentityRotateCommand(s *session) *cobra.Command {
	c := &identityRotateCommand{session: s}
	command := &cobra.Command{
		Use:   "rotate",
		Short: "Sign with the next key, and publish a new one",
		Long: `Sign with the next key, which is already published, and publish a new one.
The key that signed until now stays published until its tokens have expired.`,
		Example: "  croft identity rotate\n  croft identity rotate --revoke",
		Args:    exactArgs(0),
		RunE:    s.withController(c.run),
	}
	command.Flags().BoolVar(&c.request.Revoke, "revoke", false, "replace every key at once, as after a leak")
	s.addFormatFlag(command)
	return command
}

func (c *identityRotateCommand) run(ctx context.Context, _ []string) error {
	if c.request.GetRevoke() {
		if err := c.confirm(ctx, "revoke every identity token, which may fail the jobs that are running"); err != nil {
			return err
		}
	}
	response, err := c.client.RotateIssuerKeys(ctx, &c.request)
	if err != nil {
		return err
	}
	return c.printIssuer(response.GetIssuer())
}
