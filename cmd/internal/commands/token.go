package commands

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api"
	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/text"
)

func newToken(s *session) *cobra.Command {
	return group("token", "Manage the tokens of users and of executors", newTokenCreate(s), newTokenList(s), newTokenRevoke(s))
}

func newTokenCreate(s *session) *cobra.Command {
	var tags []string
	var expires string
	request := &croftv1.CreateTokenRequest{}
	var command *cobra.Command
	command = &cobra.Command{
		Use: "create NAME", Short: "Print a new token, for croft login or $CROFT_TOKEN",
		Long: `Print a new token, for croft login or $CROFT_TOKEN. It holds the controller's addresses,
its CA's fingerprint and a secret, and is never shown again.

A viewer reads. An operator also changes machines, pools, stacks and models. An admin
also has clouds, credentials, tokens and backups. An executor only runs jobs.

With -m or --models, it is for those models alone.`,
		Example: `  croft token create ada --role operator --models ci,lab --expires 90d
  croft token create lab --role executor --tag site=lab`,
		Args: takes(1, 1),
		RunE: s.remote(func(ctx context.Context, args []string) (err error) {
			request.Name = args[0]
			if request.Tags, err = parsePairs(tags); err != nil {
				return err
			}
			if command.Flags().Changed("model") {
				request.Models = append(request.Models, strings.Split(s.modelFlag, ",")...)
			}
			// An empty variable in a script must not make a token for every model.
			if slices.Contains(request.GetModels(), "") || (command.Flags().Changed("models") && len(request.GetModels()) == 0) {
				return usagef("a model's name is empty; for a token that has every model, leave the flag out")
			}
			wanted := access.Token{Name: args[0], Role: access.Role(request.GetRole()), Tags: request.GetTags(), Models: request.GetModels()}
			if err := wanted.Validate(); err != nil {
				return usage(err)
			}
			if expires != "" && expires != "never" {
				if request.Expires, err = parseMoment("--expires", expires, 1); err != nil {
					return err
				}
			}
			made, err := s.client.CreateToken(ctx, request)
			if err != nil {
				return err
			}
			known := s.modelNames(ctx)
			for _, name := range request.GetModels() {
				if !slices.Contains(known, name) {
					s.warn(fmt.Sprintf("there is no model %q yet; %s", name, text.Suggest(name, known)))
				}
			}
			token := api.Login{Addresses: made.GetAddresses(), CAFingerprint: made.GetCaFingerprint(), Secret: made.GetSecret()}.Encode()
			return s.print(output.Object{"name": args[0], "token": token}, func() { s.linef("%s", token) })
		}),
	}
	command.Flags().StringVar(&request.Role, "role", "", "admin, operator, viewer or executor")
	command.Flags().StringSliceVar(&request.Models, "models", nil, "the only models that it may use")
	command.Flags().StringVar(&expires, "expires", "", "a duration such as 30d, or a time (default never)")
	command.Flags().StringArrayVar(&tags, "tag", nil, "KEY=VALUE: its executors take only the jobs that ask for their tags")
	_ = command.MarkFlagRequired("role")
	_ = command.RegisterFlagCompletionFunc("role", cobra.FixedCompletions(text.Strings(access.Roles()), cobra.ShellCompDirectiveNoFileComp))
	return s.prints(command)
}

func newTokenList(s *session) *cobra.Command {
	return s.prints(&cobra.Command{
		Use: "list", Short: "List the tokens, without their secrets", Example: "  croft token list", Args: takes(0, 0),
		RunE: s.remote(func(ctx context.Context, _ []string) error {
			response, err := s.client.ListTokens(ctx, &croftv1.ListTokensRequest{})
			if err != nil {
				return err
			}
			return s.print(response, func() {
				table := output.NewTable("TOKEN", "ROLE", "MODELS", "TAGS", "CREATED", "EXPIRES", "CONTROLLER")
				for _, t := range response.GetTokens() {
					table.Row(t.GetName(), t.GetRole(), commas(t.GetModels()), cmp.Or(job.Tags(t.GetTags()).String(), "-"),
						formatTime(t.GetCreated()), cmp.Or(formatTime(t.GetExpires()), "never"), cmp.Or(t.GetController(), "-"))
				}
				table.Print(s.out)
			})
		}),
	})
}

func newTokenRevoke(s *session) *cobra.Command {
	return &cobra.Command{
		Use: "revoke NAME", Short: "End a token, its streams and its dashboards; the jobs that it has claimed can still be delivered", Example: "  croft token revoke lab",
		Args: takes(1, 1), ValidArgsFunction: s.completer(s.tokenNames),
		RunE: s.remote(func(ctx context.Context, args []string) error {
			_, err := s.client.RevokeToken(ctx, &croftv1.RevokeTokenRequest{Name: args[0]})
			if err == nil {
				s.notef("Revoked token %s.", args[0])
			}
			return err
		}),
	}
}
