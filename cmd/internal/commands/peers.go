package commands

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/text"
)

func newControllerList(s *session) *cobra.Command {
	return s.prints(&cobra.Command{
		Use: "list", Short: "List the controllers that share the database, and the models that each runs", Example: "  croft controller list", Args: takes(0, 0),
		RunE: s.remote(func(ctx context.Context, _ []string) error {
			response, err := s.client.ListControllers(ctx, &croftv1.ListControllersRequest{})
			if err != nil {
				return err
			}
			return s.print(response, func() {
				table := output.NewTable("CONTROLLER", "STATUS", "VERSION", "ADDRESSES", "MODELS")
				for _, c := range response.GetControllers() {
					table.Row(c.GetName(), c.GetStatus(), c.GetVersion(), commas(c.GetAddresses()), commas(c.GetModels()))
				}
				table.Print(s.out)
			})
		}),
	})
}

func commas(items []string) string { return cmp.Or(strings.Join(items, ","), "-") }

func (s *session) controllerNames(ctx context.Context) []string {
	response, _ := s.client.ListControllers(ctx, &croftv1.ListControllersRequest{})
	return each(response.GetControllers(), (*croftv1.Controller).GetName)
}

// checkAlone keeps one controller's home from destroying what others share.
func (s *session) checkAlone(ctx context.Context) error {
	self, selfErr := s.client.GetController(ctx, &croftv1.GetControllerRequest{})
	all, err := s.client.ListControllers(ctx, &croftv1.ListControllersRequest{})
	others := slices.DeleteFunc(each(all.GetControllers(), (*croftv1.Controller).GetName), func(name string) bool { return name == self.GetName() })
	if err = cmp.Or(selfErr, err); err != nil || len(others) == 0 {
		return err
	}
	return errors.Errorf("nothing was destroyed, since this controller shares its database with %s; first stop each with: croft down; and here run: croft controller remove NAME", text.Join(others))
}

func newControllerRemove(s *session) *cobra.Command {
	request := &croftv1.RemoveControllerRequest{}
	command := &cobra.Command{
		Use: "remove NAME", Short: "Forget a controller that is gone for good",
		Long: `Forget a controller that is gone for good, with its addresses and its admin's login.
The clouds that were on its host pass to the controller that answers. If it is
ever started again, it joins anew.

It is refused while those clouds have machines, which only it can destroy.`,
		Example: "  croft controller remove hub2-x7kq", Args: takes(1, 1), ValidArgsFunction: s.completer(s.controllerNames),
		RunE: s.remote(func(ctx context.Context, args []string) error {
			if err := s.confirm(ctx, "forget controller "+args[0]); err != nil {
				return err
			}
			request.Name = args[0]
			_, err := s.client.RemoveController(ctx, request)
			if err == nil {
				s.notef("Removed controller %s. Its home still has the keys: delete it.", args[0])
			}
			return err
		}),
	}
	command.Flags().BoolVar(&request.Force, "force", false, "leave whatever still runs on its host")
	return command
}

const addingAController = "  croft controller export-keys | ssh hub2 croft controller import-keys"

func newExportKeys(s *session) *cobra.Command {
	return &cobra.Command{
		Use: "export-keys", Short: "Print what a further controller needs: the CA, the key, and the database's URL",
		Long: `Print what a further controller needs: this home's certificate authority, its
encryption key, and its database's URL. Whoever has them has every secret.`,
		Example: addingAController, Args: takes(0, 0),
		RunE: s.local(func(context.Context, []string) error {
			keys, err := s.home.ControllerDir().ExportKeys()
			if err == nil {
				s.linef("%s", keys)
			}
			return err
		}),
	}
}

func newImportKeys(s *session) *cobra.Command {
	return &cobra.Command{
		Use: "import-keys", Short: "Ready an empty home to be a further controller, with the keys on stdin", Example: addingAController, Args: takes(0, 0),
		RunE: s.local(func(context.Context, []string) error {
			keys, err := s.readSecret("Keys")
			if err == nil {
				err = s.home.ControllerDir().ImportKeys(keys)
			}
			if err == nil {
				s.notef("Start the controller with: croft up --listen 0.0.0.0:17170")
			}
			return err
		}),
	}
}
