package commands

import (
	"cmp"
	"context"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/text"
)

const maxCredentialFile = 256 << 10

func newCredential(s *session) *cobra.Command {
	return group("credential", "Manage the secrets that clouds and stacks use",
		newCredentialSet(s), newCredentialGrant(s), newCredentialRevoke(s), newCredentialList(s), newCredentialRemove(s))
}

func newCredentialSet(s *session) *cobra.Command {
	var file string
	var fromFiles []string
	request := &croftv1.SetCredentialRequest{}
	command := &cobra.Command{
		Use: "set NAME", Short: "Store a credential, or replace all its keys",
		Long: `Store a credential from the KEY=VALUE lines of a file or of standard input. Its
values are encrypted, and never shown again. A model that the old ones had
suspended resumes.

If a cloud that uses it has instances, the new keys must show one of them.

Its values are masked in logs and lists, but for those of well-known keys such as
AWS_REGION, and of the keys that --plain names. With --plain and no input, the
values stay as they are.`,
		Example: `  croft credential set lab --file lab.env
  croft credential set lab --from-file SSH_KEY=id_ed25519
  pass show lab | croft credential set lab
  croft credential set lab --plain STAGE`,
		Args: func(command *cobra.Command, args []string) error {
			if len(args) > 1 {
				return errors.New("a credential's values are never arguments, which other users can see; give --file, or pipe them in")
			}
			return takes(1, 1)(command, args)
		},
		ValidArgsFunction: s.completer(s.credentialNames),
	}
	command.RunE = s.remote(func(ctx context.Context, args []string) (err error) {
		request.Name = args[0]
		request.ClearGrants = command.Flags().Changed("grant") && len(request.GetGrants()) == 0
		marks := command.Flags().Changed("plain")
		request.ClearPlain = marks && len(request.GetPlain()) == 0

		namesInput := file != "" || len(fromFiles) > 0
		if !marks || namesInput || !term.IsTerminal(int(s.in.Fd())) {
			if request.Secrets, err = s.readSecrets(file, fromFiles); err != nil {
				return err
			}
		}
		keepsValues := marks && !namesInput && len(request.GetSecrets()) == 0
		if !keepsValues {
			if err := model.Secrets(request.GetSecrets()).Validate(); err != nil {
				return err
			}
		}
		if _, err := s.client.SetCredential(ctx, request); err != nil {
			return err
		}
		if keepsValues {
			s.notef("No values were given, so credential %s keeps those that it has.", args[0])
		} else {
			s.notef("Credential %s has %s.", args[0], text.Count(len(request.GetSecrets()), "key"))
		}
		return nil
	})
	command.Flags().StringVar(&file, "file", "", "a file of KEY=VALUE lines, or - for standard input")
	command.Flags().StringArrayVar(&fromFiles, "from-file", nil, "KEY=PATH: a key whose value is a whole file")
	command.Flags().StringSliceVar(&request.Grants, "grant", nil,
		"a model whose pools and stacks may use it; these replace the earlier grants, and '' revokes all")
	command.Flags().StringSliceVar(&request.Plain, "plain", nil,
		"a key that is no secret, and is never masked; these replace the earlier ones")
	command.Flags().BoolVar(&request.Force, "force", false, "do not check that it shows a recorded instance")
	_ = command.RegisterFlagCompletionFunc("grant", s.completeModels)
	return command
}

func (s *session) readSecrets(file string, fromFiles []string) (model.Secrets, error) {
	paths, err := parsePairs(fromFiles)
	if err != nil {
		return nil, err
	}
	secrets := model.Secrets{}
	if file != "" || len(paths) == 0 {
		file = cmp.Or(file, "-")
		if file == "-" && term.IsTerminal(int(s.in.Fd())) {
			s.notef("Type KEY=VALUE lines, and end with Ctrl-D.")
		}
		data, err := s.readInput(file, maxCredentialFile)
		if err != nil {
			return nil, err
		}
		if secrets, err = inventory.ParseSecrets(inputName(file), data); err != nil {
			return nil, err
		}
	}
	for key, path := range paths {
		if _, repeated := secrets[key]; repeated {
			return nil, errors.Errorf("key %s is given twice", key)
		}
		data, err := s.readInput(path, maxCredentialFile)
		if err != nil {
			return nil, err
		}
		secrets[key] = string(data)
	}
	return secrets, nil
}

func newCredentialGrant(s *session) *cobra.Command {
	return &cobra.Command{
		Use: "grant NAME MODEL...", Short: "Let the pools and stacks of more models use a credential",
		Example: "  croft credential grant forge ci", Args: takes(2, -1), ValidArgsFunction: s.completeCredentialAndModels,
		RunE: s.remote(func(ctx context.Context, args []string) error {
			if _, err := s.client.GrantCredential(ctx, &croftv1.GrantCredentialRequest{Name: args[0], Models: args[1:]}); err != nil {
				return err
			}
			s.notef("Credential %s is granted to %s.", args[0], text.Join(args[1:]))
			return nil
		}),
	}
}

func newCredentialRevoke(s *session) *cobra.Command {
	return &cobra.Command{
		Use: "revoke NAME MODEL...", Short: "Take a credential from some models",
		Long: `Take a credential from some models. A script or a job that needs it does not
start again. Those that run keep the values that they have, so replace those too.`,
		Example: "  croft credential revoke forge ci", Args: takes(2, -1), ValidArgsFunction: s.completeCredentialAndModels,
		RunE: s.remote(func(ctx context.Context, args []string) error {
			if _, err := s.client.RevokeCredential(ctx, &croftv1.RevokeCredentialRequest{Name: args[0], Models: args[1:]}); err != nil {
				return err
			}
			s.notef("Credential %s is no longer granted to %s.", args[0], text.Join(args[1:]))
			return nil
		}),
	}
}

func (s *session) completeCredentialAndModels(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) == 0 {
		return s.completer(s.credentialNames)(command, args, typed)
	}
	return s.completeModels(command, nil, typed)
}

func newCredentialList(s *session) *cobra.Command {
	return s.prints(&cobra.Command{
		Use: "list", Short: "List the credentials, without their values", Example: "  croft credential list", Args: takes(0, 0),
		RunE: s.remote(func(ctx context.Context, _ []string) error {
			response, err := s.client.ListCredentials(ctx, &croftv1.ListCredentialsRequest{})
			if err != nil {
				return err
			}
			return s.print(response, func() {
				table := output.NewTable("CREDENTIAL", "KEYS", "GRANTED TO", "PLAIN")
				for _, c := range response.GetCredentials() {
					table.Row(c.GetName(), strings.Join(c.GetKeys(), ", "), cmp.Or(strings.Join(c.GetGrants(), ", "), "-"),
						cmp.Or(strings.Join(c.GetPlain(), ", "), "-"))
				}
				table.Print(s.out)
			})
		}),
	})
}

func newCredentialRemove(s *session) *cobra.Command {
	return &cobra.Command{
		Use: "remove NAME", Short: "Remove a credential that no cloud or stack uses", Example: "  croft credential remove lab",
		Args: takes(1, 1), ValidArgsFunction: s.completer(s.credentialNames),
		RunE: s.remote(func(ctx context.Context, args []string) error {
			_, err := s.client.RemoveCredential(ctx, &croftv1.RemoveCredentialRequest{Name: args[0]})
			return err
		}),
	}
}
