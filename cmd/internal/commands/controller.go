package commands

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/view"
)

func newControllerCommand(s *session) *cobra.Command {
	return newGroup("controller", "Run, inspect and back up controllers",
		newControllerRunCommand(s),
		newControllerReportCommand(s),
		newBackupCommand(s),
		newRestoreCommand(s),
		newControllerListCommand(s),
		newExportKeysCommand(s),
		newImportKeysCommand(s),
		newControllerRemoveCommand(s),
		newAddBinaryCommand(s),
		newBinariesCommand(s),
	)
}

func newControllerReportCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:               "report [NAME]",
		Short:             "Print the live tree of a controller's workers",
		Example:           "  croft controller report",
		Args:              rangeArgs(0, 1),
		ValidArgsFunction: s.completeWith(s.controllerNames),
		RunE:              s.withController(s.showControllerReport),
	}
	s.addFormatFlag(command)
	return command
}

func (s *session) showControllerReport(ctx context.Context, args []string) error {
	// Without a name, the controller that answers reports on itself.
	request := &croftv1.GetControllerReportRequest{Controller: optionalArg(args)}
	response, err := s.client.GetControllerReport(ctx, request)
	if err != nil {
		return err
	}
	root := response.GetWorker()
	return s.print(root, func() { view.WorkerTree(s.stdout, root) })
}

func newControllerListCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:     "list",
		Short:   "List the controllers that share the database, and the models that each runs",
		Example: "  croft controller list",
		Args:    exactArgs(0),
		RunE:    s.withController(s.listControllers),
	}
	s.addFormatFlag(command)
	return command
}

func (s *session) listControllers(ctx context.Context, _ []string) error {
	response, err := s.client.ListControllers(ctx, &croftv1.ListControllersRequest{})
	if err != nil {
		return err
	}
	return s.print(response, func() { view.Controllers(s.stdout, response.GetControllers()) })
}

// controllerRemoveCommand is croft controller remove.
type controllerRemoveCommand struct {
	*session
	force bool
}

func newControllerRemoveCommand(s *session) *cobra.Command {
	c := &controllerRemoveCommand{session: s}
	command := &cobra.Command{
		Use:   "remove NAME",
		Short: "Forget a controller that is gone for good",
		Long: `Forget a controller that is gone for good, with its addresses and its admin's login.
The clouds that were on its host pass to the controller that answers. If it is
ever started again, it joins anew.

It is refused while those clouds have machines, which only it can destroy.`,
		Example:           "  croft controller remove hub2-x7kq",
		Args:              exactArgs(1),
		ValidArgsFunction: s.completeWith(s.controllerNames),
		RunE:              s.withController(c.run),
	}
	command.Flags().BoolVar(&c.force, "force", false, "leave whatever still runs on its host")
	return command
}

func (c *controllerRemoveCommand) run(ctx context.Context, args []string) error {
	name := args[0]
	if err := c.confirm(ctx, "forget controller "+name); err != nil {
		return err
	}
	request := &croftv1.RemoveControllerRequest{Name: name, Force: c.force}
	if _, err := c.client.RemoveController(ctx, request); err != nil {
		return err
	}
	c.notef("Removed controller %s. Its home still has the keys: delete it.", name)
	return nil
}
