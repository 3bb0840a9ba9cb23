package commands

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/environs"
)

func newCloud(s *session) *cobra.Command {
	return group("cloud", "Manage the places where instances run",
		newCloudAdd(s), newCloudList(s), newCloudShow(s), newCloudSet(s), newCloudRemove(s), newCloudTypes(s), newCloudCheck(s))
}

func newCloudAdd(s *session) *cobra.Command {
	cloud := &croftv1.Cloud{}
	types := each(s.Providers, func(p environs.Provider) string { return string(p.Describe().Type) })
	command := &cobra.Command{
		Use: "add NAME --type TYPE [KEY=VALUE]...", Short: "Add a cloud",
		Example: `  croft cloud add lab --type plugin program=./lab-cloud zones=a,b --credential lab
  croft cloud add aws --type ec2 region=eu-west-1 --credential aws
  croft cloud add bare --type process`,
		Args: takes(1, -1),
		RunE: s.remote(func(ctx context.Context, args []string) (err error) {
			cloud.Name = args[0]
			if cloud.Settings, err = parsePairs(args[1:]); err != nil {
				return err
			}
			s.resolveSettings(model.CloudType(cloud.GetType()), cloud.GetSettings(), ".")
			added, err := s.client.AddCloud(ctx, &croftv1.AddCloudRequest{RequestId: rand.Text(), Cloud: cloud})
			if err != nil {
				return err
			}
			s.notef("Added cloud %s; use it with: croft model add NAME --cloud %[1]s", args[0])
			s.warn(added.GetWarning())
			return nil
		}),
	}
	command.Flags().StringVar(&cloud.Type, "type", "", "oci, process, lxd, ec2, ssh, terraform or plugin; croft cloud types has all")
	command.Flags().StringVar(&cloud.Credential, "credential", "", "the credential that it uses")
	command.Flags().StringVar(&cloud.Controller, "controller", "", "the only controller that runs its models; for a cloud on one host, else the one that answers")
	_ = command.RegisterFlagCompletionFunc("controller", s.completer(s.controllerNames))
	_ = command.MarkFlagRequired("type")
	_ = command.RegisterFlagCompletionFunc("type", cobra.FixedCompletions(types, cobra.ShellCompDirectiveNoFileComp))
	_ = command.RegisterFlagCompletionFunc("credential", s.completer(s.credentialNames))
	return command
}

func newCloudTypes(s *session) *cobra.Command {
	return s.prints(&cobra.Command{
		Use: "types", Short: "List the types of cloud, and their settings", Example: "  croft cloud types", Args: takes(0, 0),
		RunE: s.remote(func(ctx context.Context, _ []string) error {
			response, err := s.client.ListCloudTypes(ctx, &croftv1.ListCloudTypesRequest{})
			if err != nil {
				return err
			}
			return s.print(response, func() {
				table := output.NewTable("TYPE", "SETTING", "DEFAULT", "POOLS", "MEANS")
				for _, t := range response.GetTypes() {
					if len(t.GetSettings()) == 0 {
						table.Row(t.GetType(), "-")
					}
					for _, setting := range t.GetSettings() {
						fallback := cmp.Or(setting.GetDefault(), "-")
						if setting.GetRequired() {
							fallback = "(required)"
						}
						table.Row(t.GetType(), setting.GetName(), fallback, map[bool]string{true: "override", false: "-"}[setting.GetOverridable()], setting.GetDescription())
					}
				}
				table.Print(s.out)
			})
		}),
	})
}

func newCloudList(s *session) *cobra.Command {
	return s.prints(&cobra.Command{
		Use: "list", Short: "List the clouds", Example: "  croft cloud list", Args: takes(0, 0),
		RunE: s.remote(func(ctx context.Context, _ []string) error {
			response, err := s.client.ListClouds(ctx, &croftv1.ListCloudsRequest{})
			if err != nil {
				return err
			}
			return s.print(response, func() {
				table := output.NewTable("CLOUD", "TYPE", "CREDENTIAL", "CONTROLLER")
				for _, cloud := range response.GetClouds() {
					table.Row(cloud.GetName(), cloud.GetType(), cmp.Or(cloud.GetCredential(), "-"), cmp.Or(cloud.GetController(), "any"))
				}
				table.Print(s.out)
			})
		}),
	})
}

func (s *session) cloud(ctx context.Context, name string) (*croftv1.Cloud, error) {
	response, err := s.client.GetCloud(ctx, &croftv1.GetCloudRequest{Name: name})
	return response.GetCloud(), err
}

func newCloudShow(s *session) *cobra.Command {
	return s.prints(&cobra.Command{
		Use: "show NAME", Short: "Show a cloud and its settings", Example: "  croft cloud show local",
		Args: takes(1, 1), ValidArgsFunction: s.completer(s.cloudNames),
		RunE: s.remote(func(ctx context.Context, args []string) error {
			cloud, err := s.cloud(ctx, args[0])
			if err != nil {
				return err
			}
			facts := []string{"Cloud", cloud.GetName(), "Type", cloud.GetType(), "Credential", cloud.GetCredential(), "Controller", cloud.GetController()}
			for _, key := range slices.Sorted(maps.Keys(cloud.GetSettings())) {
				facts = append(facts, "Setting", key+"="+cloud.GetSettings()[key])
			}
			return s.print(cloud, func() { s.printFacts(facts...) })
		}),
	})
}

func newCloudSet(s *session) *cobra.Command {
	var credential string
	request := &croftv1.SetCloudRequest{}
	command := &cobra.Command{
		Use: "set NAME [KEY=VALUE]...", Short: "Change a cloud's settings or its credential",
		Long: `Change a cloud's settings or its credential. An empty value removes a setting.

While the cloud has instances, the settings that say where they live cannot
change, and after any other change the cloud must still show one of them.`,
		Example: `  croft cloud set lab zones=a,b,c
  croft cloud set lab --credential lab-2`,
		Args: takes(1, -1), ValidArgsFunction: s.completer(s.cloudNames),
	}
	command.RunE = s.remote(func(ctx context.Context, args []string) (err error) {
		if request.Settings, err = parsePairs(args[1:]); err != nil {
			return err
		}
		if command.Flags().Changed("credential") {
			request.Credential = &credential
		} else if len(args) == 1 {
			return usagef("give a KEY=VALUE or --credential")
		}
		cloud, err := s.cloud(ctx, args[0])
		if err != nil {
			return err
		}
		s.resolveSettings(model.CloudType(cloud.GetType()), request.GetSettings(), ".")
		request.Name = args[0]
		_, err = s.client.SetCloud(ctx, request)
		return err
	})
	command.Flags().StringVar(&credential, "credential", "", `the credential that it uses, or "" for none`)
	command.Flags().BoolVar(&request.Force, "force", false, "do not ask the cloud whether the change works, and still shows a recorded instance")
	_ = command.RegisterFlagCompletionFunc("credential", s.completer(s.credentialNames))
	return command
}

func newCloudRemove(s *session) *cobra.Command {
	return &cobra.Command{
		Use: "remove NAME", Short: "Remove a cloud that no model uses", Example: "  croft cloud remove lab",
		Args: takes(1, 1), ValidArgsFunction: s.completer(s.cloudNames),
		RunE: s.remote(func(ctx context.Context, args []string) error {
			_, err := s.client.RemoveCloud(ctx, &croftv1.RemoveCloudRequest{Name: args[0]})
			return err
		}),
	}
}
