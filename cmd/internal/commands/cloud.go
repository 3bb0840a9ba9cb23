package commands

import (
	"context"
	"crypto/rand"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/view"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/environs"
)

func newCloudCommand(s *session) *cobra.Command {
	return newGroup("cloud", "Manage the places where instances run",
		newCloudAddCommand(s),
		newCloudListCommand(s),
		newCloudShowCommand(s),
		newCloudSetCommand(s),
		newCloudRemoveCommand(s),
		newCloudTypesCommand(s),
		newCloudCheckCommand(s),
	)
}

// cloudAddCommand is croft cloud add.
type cloudAddCommand struct {
	*session
	cloudType  string
	credential string
	controller string
}

func newCloudAddCommand(s *session) *cobra.Command {
	c := &cloudAddCommand{session: s}
	command := &cobra.Command{
		Use:   "add NAME --type TYPE [KEY=VALUE]...",
		Short: "Add a cloud",
		Example: `  croft cloud add lab --type plugin program=./lab-cloud zones=a,b --credential lab
  croft cloud add aws --type ec2 region=eu-west-1 --credential aws
  croft cloud add bare --type process`,
		Args: rangeArgs(1, unlimited),
		RunE: s.withController(c.run),
	}
	flags := command.Flags()
	flags.StringVar(&c.cloudType, "type", "", "oci, qemu, process, lxd, ec2, ssh, terraform or plugin; croft cloud types has all")
	flags.StringVar(&c.credential, "credential", "", "the credential that it uses")
	flags.StringVar(&c.controller, "controller", "",
		"the only controller that runs its models; for a cloud on one host, else the one that answers")
	requireFlag(command, "type")

	types := mapSlice(s.Providers, func(provider environs.Provider) model.CloudType { return provider.Describe().Type })
	completeFlag(command, "type", completeFrom(types))
	completeFlag(command, "credential", s.completeWith(s.credentialNames))
	completeFlag(command, "controller", s.completeWith(s.controllerNames))
	return command
}

func (c *cloudAddCommand) run(ctx context.Context, args []string) error {
	name := args[0]
	settings, err := parsePairs(args[1:])
	if err != nil {
		return err
	}
	c.resolveCloudPaths(model.CloudType(c.cloudType), settings, workingDir)

	response, err := c.client.AddCloud(ctx, &croftv1.AddCloudRequest{
		RequestId: rand.Text(),
		Cloud: &croftv1.Cloud{
			Name:       name,
			Type:       c.cloudType,
			Credential: c.credential,
			Controller: c.controller,
			Settings:   settings,
		},
	})
	if err != nil {
		return err
	}
	c.notef("Added cloud %s; use it with: croft model add NAME --cloud %[1]s", name)
	c.warn(response.GetWarning())
	return nil
}

func newCloudListCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:     "list",
		Short:   "List the clouds",
		Example: "  croft cloud list",
		Args:    exactArgs(0),
		RunE:    s.withController(s.listClouds),
	}
	s.addFormatFlag(command)
	return command
}

func (s *session) listClouds(ctx context.Context, _ []string) error {
	response, err := s.client.ListClouds(ctx, &croftv1.ListCloudsRequest{})
	if err != nil {
		return err
	}
	return s.print(response, func() { view.Clouds(s.stdout, response.GetClouds()) })
}

func newCloudShowCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:               "show NAME",
		Short:             "Show a cloud and its settings",
		Example:           "  croft cloud show local",
		Args:              exactArgs(1),
		ValidArgsFunction: s.completeWith(s.cloudNames),
		RunE:              s.withController(s.showCloud),
	}
	s.addFormatFlag(command)
	return command
}

func (s *session) showCloud(ctx context.Context, args []string) error {
	response, err := s.client.GetCloud(ctx, &croftv1.GetCloudRequest{Name: args[0]})
	if err != nil {
		return err
	}
	cloud := response.GetCloud()
	return s.print(cloud, func() { view.Cloud(s.stdout, cloud) })
}

// cloudSetCommand is croft cloud set.
type cloudSetCommand struct {
	*session
	flags      *pflag.FlagSet
	credential string
	force      bool
}

func newCloudSetCommand(s *session) *cobra.Command {
	c := &cloudSetCommand{session: s}
	command := &cobra.Command{
		Use:   "set NAME [KEY=VALUE]...",
		Short: "Change a cloud's settings or its credential",
		Long: `Change a cloud's settings or its credential. An empty value removes a setting.

While the cloud has instances, the settings that say where they live cannot
change, and after any other change the cloud must still show one of them.`,
		Example: `  croft cloud set lab zones=a,b,c
  croft cloud set lab --credential lab-2`,
		Args:              rangeArgs(1, unlimited),
		ValidArgsFunction: s.completeWith(s.cloudNames),
		RunE:              s.withController(c.run),
	}
	c.flags = command.Flags()
	c.flags.StringVar(&c.credential, "credential", "", `the credential that it uses, or "" for none`)
	c.flags.BoolVar(&c.force, "force", false,
		"do not ask the cloud whether the change works, and still shows a recorded instance")
	completeFlag(command, "credential", s.completeWith(s.credentialNames))
	return command
}

func (c *cloudSetCommand) run(ctx context.Context, args []string) error {
	name := args[0]
	settings, err := parsePairs(args[1:])
	if err != nil {
		return err
	}
	changesCredential := c.flags.Changed("credential")
	if len(settings) == 0 && !changesCredential {
		return usageErrorf("give a KEY=VALUE or --credential")
	}

	// The cloud's type says which of the settings are paths.
	current, err := c.client.GetCloud(ctx, &croftv1.GetCloudRequest{Name: name})
	if err != nil {
		return err
	}
	c.resolveCloudPaths(model.CloudType(current.GetCloud().GetType()), settings, workingDir)

	request := &croftv1.SetCloudRequest{Name: name, Settings: settings, Force: c.force}
	if changesCredential {
		request.Credential = &c.credential
	}
	_, err = c.client.SetCloud(ctx, request)
	return err
}

func newCloudRemoveCommand(s *session) *cobra.Command {
	return &cobra.Command{
		Use:               "remove NAME",
		Short:             "Remove a cloud that no model uses",
		Example:           "  croft cloud remove lab",
		Args:              exactArgs(1),
		ValidArgsFunction: s.completeWith(s.cloudNames),
		RunE:              s.withController(s.removeCloud),
	}
}

func (s *session) removeCloud(ctx context.Context, args []string) error {
	_, err := s.client.RemoveCloud(ctx, &croftv1.RemoveCloudRequest{Name: args[0]})
	return err
}

func newCloudTypesCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:     "types",
		Short:   "List the types of cloud, and their settings",
		Example: "  croft cloud types",
		Args:    exactArgs(0),
		RunE:    s.withController(s.listCloudTypes),
	}
	s.addFormatFlag(command)
	return command
}

func (s *session) listCloudTypes(ctx context.Context, _ []string) error {
	response, err := s.client.ListCloudTypes(ctx, &croftv1.ListCloudTypesRequest{})
	if err != nil {
		return err
	}
	return s.print(response, func() { view.CloudTypes(s.stdout, response.GetTypes()) })
}
