package commands

import (
	"cmp"
	"context"

	"github.com/juju/errors"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/text"
)

// maxCredentialFileSize limits each file that a credential is read from.
const maxCredentialFileSize = 256 << 10

// credentialSetCommand is croft credential set.
type credentialSetCommand struct {
	*session
	flags *pflag.FlagSet

	pairsFile  string   // --file
	valueFiles []string // --from-file
	grants     []string
	plainKeys  []string
	force      bool
}

func newCredentialSetCommand(s *session) *cobra.Command {
	c := &credentialSetCommand{session: s}
	command := &cobra.Command{
		Use:   "set NAME",
		Short: "Store a credential, or replace all its keys",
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
		Args:              cobra.MatchAll(refuseSecretArgs, exactArgs(1)),
		ValidArgsFunction: s.completeWith(s.credentialNames),
		RunE:              s.withController(c.run),
	}
	c.flags = command.Flags()
	c.flags.StringVar(&c.pairsFile, "file", "", "a file of KEY=VALUE lines, or - for standard input")
	c.flags.StringArrayVar(&c.valueFiles, "from-file", nil, "KEY=PATH: a key whose value is a whole file")
	c.flags.StringSliceVar(&c.grants, "grant", nil,
		"a model whose pools and stacks may use it, or MODEL/STACK; these replace the earlier grants, and '' revokes all")
	c.flags.StringSliceVar(&c.plainKeys, "plain", nil,
		"a key that is no secret, and is never masked; these replace the earlier ones")
	c.flags.BoolVar(&c.force, "force", false, "do not check that it shows a recorded instance")
	completeFlag(command, "grant", s.completeWith(s.modelNames))
	return command
}

// refuseSecretArgs refuses anything after a credential's name. Unlike the usual error for too many
// arguments, its error does not repeat what may be a secret.
func refuseSecretArgs(_ *cobra.Command, args []string) error {
	if len(args) > 1 {
		return errors.New("a credential's values are never arguments, which other users can see; " +
			"give --file, or pipe them in")
	}
	return nil
}

func (c *credentialSetCommand) run(ctx context.Context, args []string) error {
	name := args[0]
	secrets, keepValues, err := c.newValues()
	if err != nil {
		return err
	}

	_, err = c.client.SetCredential(ctx, &croftv1.SetCredentialRequest{
		Name:    name,
		Secrets: secrets,
		Grants:  c.grants,
		Plain:   c.plainKeys,
		Force:   c.force,
		// An empty list leaves things as they are, so a flag that was given empty must say so.
		ClearGrants: c.flags.Changed("grant") && len(c.grants) == 0,
		ClearPlain:  c.flags.Changed("plain") && len(c.plainKeys) == 0,
	})
	if err != nil {
		return err
	}

	if keepValues {
		c.notef("No values were given, so credential %s keeps those that it has.", name)
	} else {
		c.notef("Credential %s has %s.", name, text.Count(len(secrets), "key"))
	}
	return nil
}

// newValues reads and checks the credential's new values. With --plain and no input there are
// none, and keepValues says that the stored values stay.
func (c *credentialSetCommand) newValues() (secrets model.Secrets, keepValues bool, err error) {
	namesFiles := c.pairsFile != "" || len(c.valueFiles) > 0
	inputIsOptional := c.flags.Changed("plain") && !namesFiles
	if inputIsOptional && c.stdinIsTerminal() {
		return nil, true, nil
	}

	secrets, err = c.readSecrets()
	if err != nil {
		return nil, false, err
	}
	if inputIsOptional && len(secrets) == 0 {
		return nil, true, nil
	}
	if err := secrets.Validate(); err != nil {
		return nil, false, err
	}
	return secrets, false, nil
}

// readSecrets reads the files that the flags name. If they name none, it reads standard input.
func (c *credentialSetCommand) readSecrets() (model.Secrets, error) {
	pathsByKey, err := parsePairs(c.valueFiles)
	if err != nil {
		return nil, err
	}

	secrets := model.Secrets{}
	if c.pairsFile != "" || len(pathsByKey) == 0 {
		secrets, err = c.readPairs(cmp.Or(c.pairsFile, stdioPath))
		if err != nil {
			return nil, err
		}
	}

	for key, path := range pathsByKey {
		if _, repeated := secrets[key]; repeated {
			return nil, errors.Errorf("key %s is given twice", key)
		}
		value, err := c.readInput(path, maxCredentialFileSize)
		if err != nil {
			return nil, err
		}
		secrets[key] = string(value)
	}
	return secrets, nil
}

// readPairs reads KEY=VALUE lines from a file, or from standard input.
func (c *credentialSetCommand) readPairs(path string) (model.Secrets, error) {
	if path == stdioPath && c.stdinIsTerminal() {
		c.notef("Type KEY=VALUE lines, and end with Ctrl-D.")
	}
	data, err := c.readInput(path, maxCredentialFileSize)
	if err != nil {
		return nil, err
	}
	return inventory.ParseSecrets(inputName(path), data)
}
