package commands

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/view"
	"github.com/croftworks/croft/core/text"
)

func newCredentialCommand(s *session) *cobra.Command {
	return newGroup("credential", "Manage the secrets that clouds and stacks use",
		newCredentialSetCommand(s),
		newCredentialGrantCommand(s),
		newCredentialRevokeCommand(s),
		newCredentialListCommand(s),
		newCredentialRemoveCommand(s),
	)
}

func newCredentialGrantCommand(s *session) *cobra.Command {
	return &cobra.Command{
		Use:               "grant NAME MODEL[/STACK]...",
		Short:             "Let the pools and stacks of more models, or single stacks, use a credential",
		Example:           "  croft credential grant forge ci\n  croft credential grant aws prod/app",
		Args:              rangeArgs(2, unlimited),
		ValidArgsFunction: s.completeCredentialThenModels,
		RunE:              s.withController(s.grantCredential),
	}
}

func (s *session) grantCredential(ctx context.Context, args []string) error {
	name, models := args[0], args[1:]
	request := &croftv1.GrantCredentialRequest{Name: name, Models: models}
	if _, err := s.client.GrantCredential(ctx, request); err != nil {
		return err
	}
	s.notef("Credential %s is granted to %s.", name, text.Join(models))
	return nil
}

func newCredentialRevokeCommand(s *session) *cobra.Command {
	return &cobra.Command{
		Use:   "revoke NAME MODEL[/STACK]...",
		Short: "Take a credential from some models",
		Long: `Take a credential from some models. A script or a job that needs it does not
start again. Those that run keep the values that they have, so replace those too.`,
		Example:           "  croft credential revoke forge ci",
		Args:              rangeArgs(2, unlimited),
		ValidArgsFunction: s.completeCredentialThenModels,
		RunE:              s.withController(s.revokeCredential),
	}
}

func (s *session) revokeCredential(ctx context.Context, args []string) error {
	name, models := args[0], args[1:]
	request := &croftv1.RevokeCredentialRequest{Name: name, Models: models}
	if _, err := s.client.RevokeCredential(ctx, request); err != nil {
		return err
	}
	s.notef("Credential %s is no longer granted to %s.", name, text.Join(models))
	return nil
}

// completeCredentialThenModels completes the arguments NAME MODEL... of grant and revoke.
func (s *session) completeCredentialThenModels(
	command *cobra.Command,
	args []string,
	typed string,
) ([]string, cobra.ShellCompDirective) {
	listNames := s.modelNames
	if len(args) == 0 {
		listNames = s.credentialNames
	}
	// The arguments are not passed on, or a model that has the credential's name would be left out.
	return s.completeWith(listNames)(command, nil, typed)
}

func newCredentialListCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:     "list",
		Short:   "List the credentials, without their values",
		Example: "  croft credential list",
		Args:    exactArgs(0),
		RunE:    s.withController(s.listCredentials),
	}
	s.addFormatFlag(command)
	return command
}

func (s *session) listCredentials(ctx context.Context, _ []string) error {
	response, err := s.client.ListCredentials(ctx, &croftv1.ListCredentialsRequest{})
	if err != nil {
		return err
	}
	return s.print(response, func() { view.Credentials(s.stdout, response.GetCredentials()) })
}

func newCredentialRemoveCommand(s *session) *cobra.Command {
	return &cobra.Command{
		Use:               "remove NAME",
		Short:             "Remove a credential that no cloud or stack uses",
		Example:           "  croft credential remove lab",
		Args:              exactArgs(1),
		ValidArgsFunction: s.completeWith(s.credentialNames),
		RunE:              s.withController(s.removeCredential),
	}
}

func (s *session) removeCredential(ctx context.Context, args []string) error {
	_, err := s.client.RemoveCredential(ctx, &croftv1.RemoveCredentialRequest{Name: args[0]})
	return err
}
