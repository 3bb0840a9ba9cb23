package commands

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/cmd/internal/view"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/text"
)

func newTokenCommand(s *session) *cobra.Command {
	return newGroup("token", "Manage the tokens of users and of executors",
		newTokenCreateCommand(s),
		newTokenListCommand(s),
		newTokenRevokeCommand(s),
	)
}

// tokenCreateCommand is croft token create.
type tokenCreateCommand struct {
	*session
	flags *pflag.FlagSet

	role    string
	models  []string
	expires string
	tags    []string
}

func newTokenCreateCommand(s *session) *cobra.Command {
	c := &tokenCreateCommand{session: s}
	command := &cobra.Command{
		Use:   "create NAME",
		Short: "Print a new token, for croft login or $CROFT_TOKEN",
		Long: `Print a new token, for croft login or $CROFT_TOKEN. It holds the controller's addresses,
its CA's fingerprint and a secret, and is never shown again.

A viewer reads, and a planner also plans stacks. An operator also changes machines, pools,
stacks and models. An admin also has clouds, credentials, tokens and backups. A member
claims machines, and sees only its own. An executor only runs jobs.

With -m or --models, it is for those models alone.`,
		Example: `  croft token create ada --role operator --models ci,lab --expires 90d
  croft token create lab --role executor --tag site=lab`,
		Args: exactArgs(1),
		RunE: s.withController(c.run),
	}
	c.flags = command.Flags()
	c.flags.StringVar(&c.role, "role", "", "admin, operator, planner, viewer, member or executor")
	c.flags.StringSliceVar(&c.models, "models", nil, "the only models that it may use")
	c.flags.StringVar(&c.expires, "expires", "", "a duration such as 30d, or a time (default never)")
	c.flags.StringArrayVar(&c.tags, "tag", nil, "KEY=VALUE: its executors take only the jobs that ask for their tags")
	requireFlag(command, "role")
	completeFlag(command, "role", completeFrom(access.Roles()))
	s.addFormatFlag(command)
	return command
}

func (c *tokenCreateCommand) run(ctx context.Context, args []string) error {
	name := args[0]
	request, err := c.newRequest(name)
	if err != nil {
		return err
	}
	created, err := c.client.CreateToken(ctx, request)
	if err != nil {
		return err
	}
	c.warnOfUnknownModels(ctx, request.GetModels())

	login := api.Login{
		Addresses:     created.GetAddresses(),
		CAFingerprint: created.GetCaFingerprint(),
		Secret:        created.GetSecret(),
	}
	token := login.Encode()
	return c.print(output.Object{"name": name, "token": token}, func() { c.linef("%s", token) })
}

// newRequest checks the flags, and returns the request for a token.
func (c *tokenCreateCommand) newRequest(name string) (*croftv1.CreateTokenRequest, error) {
	tags, err := parsePairs(c.tags)
	if err != nil {
		return nil, err
	}
	models, err := c.allowedModels()
	if err != nil {
		return nil, err
	}
	wanted := access.Token{Name: name, Role: access.Role(c.role), Tags: tags, Models: models}
	if err := wanted.Validate(); err != nil {
		return nil, asUsageError(err)
	}

	request := &croftv1.CreateTokenRequest{Name: name, Role: c.role, Tags: tags, Models: models}
	if c.expires != "" && c.expires != "never" {
		expires, err := parseTimeFlag("--expires", c.expires, time.Now(), intoTheFuture)
		if err != nil {
			return nil, err
		}
		request.Expires = timestamppb.New(expires)
	}
	return request, nil
}

// allowedModels returns the models that --models and -m name. With none, a token has every model.
func (c *tokenCreateCommand) allowedModels() ([]string, error) {
	models := c.models
	if c.flags.Changed("model") {
		models = append(models, strings.Split(c.modelFlag, ",")...)
	}

	// An unset variable in a script must not make a token for every model.
	givenEmpty := c.flags.Changed("models") && len(models) == 0
	if givenEmpty || slices.Contains(models, "") {
		return nil, usageErrorf("a model's name is empty; for a token that has every model, leave the flag out")
	}
	return models, nil
}

// warnOfUnknownModels only warns, since a token may be made before its models are.
func (s *session) warnOfUnknownModels(ctx context.Context, models []string) {
	known := s.modelNames(ctx)
	for _, name := range models {
		if !slices.Contains(known, name) {
			s.warn(fmt.Sprintf("there is no model %q yet (%s); create it with: croft model add %s", name, text.Suggest(name, known), name))
		}
	}
}

func newTokenListCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:     "list",
		Short:   "List the tokens and the logins of people, without their secrets",
		Example: "  croft token list",
		Args:    exactArgs(0),
		RunE:    s.withController(s.listTokens),
	}
	s.addFormatFlag(command)
	return command
}

func (s *session) listTokens(ctx context.Context, _ []string) error {
	response, err := s.client.ListTokens(ctx, &croftv1.ListTokensRequest{})
	if err != nil {
		return err
	}
	return s.print(response, func() { view.Tokens(s.stdout, response.GetTokens()) })
}

func newTokenRevokeCommand(s *session) *cobra.Command {
	return &cobra.Command{
		Use: "revoke NAME",
		Short: "End a token or a person's logins, with their streams and dashboards; " +
			"the jobs that it has claimed can still be delivered",
		Example:           "  croft token revoke lab",
		Args:              exactArgs(1),
		ValidArgsFunction: s.completeWith(s.tokenNames),
		RunE:              s.withController(s.revokeToken),
	}
}

func (s *session) revokeToken(ctx context.Context, args []string) error {
	name := args[0]
	if _, err := s.client.RevokeToken(ctx, &croftv1.RevokeTokenRequest{Name: name}); err != nil {
		return err
	}
	s.notef("Revoked token %s.", name)
	return nil
}
