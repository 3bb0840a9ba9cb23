package commands

import (
	"context"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/cmd/internal/view"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/text"
)

func newSSOCommand(s *session) *cobra.Command {
	return newGroup("sso", "Let people sign in through a provider of OpenID Connect",
		newSSOSetCommand(s),
		newSSOShowCommand(s),
		newSSORemoveCommand(s),
	)
}

// ssoSetCommand is croft sso set.
type ssoSetCommand struct {
	*session
	flags *pflag.FlagSet
	given croftv1.SSO
}

func newSSOSetCommand(s *session) *cobra.Command {
	c := &ssoSetCommand{session: s}
	command := &cobra.Command{
		Use:   "set",
		Short: "Turn single sign-on on, or change its settings",
		Long: `Turn single sign-on on, or change its settings. A flag that is left out keeps its value.
The grants that are given replace all earlier ones, and a login that has lost one ends.`,
		Example: `  croft sso set --issuer https://id.example.com --client-id croft --credential sso \
      --grant platform=admin --grant developers=operator:ci,lab`,
		Args: exactArgs(0),
		RunE: s.withController(c.run),
	}
	c.flags = command.Flags()
	c.flags.StringVar(&c.given.Issuer, "issuer", "", "the provider's URL, exactly as its tokens name it")
	c.flags.StringVar(&c.given.ClientId, "client-id", "", "the id by which the provider knows Croft")
	c.flags.StringVar(&c.given.Credential, "credential", "", "the credential that has the client's secret, as "+access.ClientSecretKey)
	c.flags.StringArrayVar(&c.given.Grants, "grant", nil, "GROUP=ROLE[:MODEL,...]: the role of the people in a group")
	c.flags.StringVar(&c.given.GroupsClaim, "groups-claim", "", `the claim that lists a person's groups (default "groups")`)
	c.flags.StringVar(&c.given.Expires, "expires", "", "how long a login lasts (default 12h)")
	c.flags.StringVar(&c.given.Url, "url", "", "where browsers reach the controllers (default their first address)")
	s.addFormatFlag(command)
	return command
}

func (c *ssoSetCommand) run(ctx context.Context, _ []string) error {
	for _, grant := range c.given.GetGrants() {
		if _, err := access.ParseGrant(grant); err != nil {
			return asUsageError(err)
		}
	}
	present, err := c.client.GetSSO(ctx, &croftv1.GetSSORequest{})
	if err != nil {
		return err
	}
	settings := c.mergedInto(present.GetSso())
	if settings.GetIssuer() == "" || settings.GetClientId() == "" || settings.GetCredential() == "" || len(settings.GetGrants()) == 0 {
		return usageErrorf("single sign-on needs --issuer, --client-id, --credential and at least one --grant")
	}

	response, err := c.client.SetSSO(ctx, &croftv1.SetSSORequest{Sso: settings})
	if err != nil {
		return err
	}
	c.noteEndedLogins(response.GetEndedLogins())
	for _, typed := range c.given.GetGrants() {
		grant, _ := access.ParseGrant(typed) // It has been parsed above.
		c.warnOfUnknownModels(ctx, grant.Models)
	}
	return c.printSSO(response.GetSso())
}

// mergedInto returns the present settings, which may be nil, with the values of the flags that are given.
func (c *ssoSetCommand) mergedInto(present *croftv1.SSO) *croftv1.SSO {
	choose := func(flag, given, kept string) string {
		if c.flags.Changed(flag) {
			return given
		}
		return kept
	}
	merged := &croftv1.SSO{
		Issuer:      choose("issuer", c.given.GetIssuer(), present.GetIssuer()),
		ClientId:    choose("client-id", c.given.GetClientId(), present.GetClientId()),
		Credential:  choose("credential", c.given.GetCredential(), present.GetCredential()),
		GroupsClaim: choose("groups-claim", c.given.GetGroupsClaim(), present.GetGroupsClaim()),
		Expires:     choose("expires", c.given.GetExpires(), present.GetExpires()),
		Url:         choose("url", c.given.GetUrl(), present.GetUrl()),
		Grants:      present.GetGrants(),
	}
	if c.flags.Changed("grant") {
		merged.Grants = c.given.GetGrants()
	}
	return merged
}

func (s *session) noteEndedLogins(count int32) {
	if count > 0 {
		s.notef("That ends %s.", text.Count(int(count), "login"))
	}
}

func newSSOShowCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:     "show",
		Short:   "Show the settings of single sign-on, and the redirect URI for the provider",
		Example: "  croft sso show",
		Args:    exactArgs(0),
		RunE:    s.withController(s.showSSO),
	}
	s.addFormatFlag(command)
	return command
}

func (s *session) showSSO(ctx context.Context, _ []string) error {
	response, err := s.client.GetSSO(ctx, &croftv1.GetSSORequest{})
	if err != nil {
		return err
	}
	if response.GetSso() == nil {
		return s.print(output.Object{}, func() { s.linef("Single sign-on is off; turn it on with: croft sso set") })
	}
	return s.printSSO(response.GetSso())
}

func (s *session) printSSO(settings *croftv1.SSO) error {
	return s.print(settings, func() { view.SSO(s.stdout, settings) })
}

func newSSORemoveCommand(s *session) *cobra.Command {
	return &cobra.Command{
		Use:     "remove",
		Short:   "Turn single sign-on off, and end every login; tokens stay",
		Example: "  croft sso remove",
		Args:    exactArgs(0),
		RunE:    s.withController(s.removeSSO),
	}
}

func (s *session) removeSSO(ctx context.Context, _ []string) error {
	response, err := s.client.RemoveSSO(ctx, &croftv1.RemoveSSORequest{})
	if err != nil {
		return err
	}
	s.notef("Single sign-on is off.")
	s.noteEndedLogins(response.GetEndedLogins())
	return nil
}
