package commands

import (
	"context"

	"github.com/spf13/cobra"
)

// stackPlanCommand is croft stack plan.
type stackPlanCommand struct {
	stackJobCommand
	exitCode bool
}

func newStackPlanCommand(s *session) *cobra.Command {
	c := &stackPlanCommand{stackJobCommand: stackJobCommand{session: s}}
	command := &cobra.Command{
		Use:   "plan NAME",
		Short: "Save a plan, and show what it would change",
		Long: `Save a plan, and show what it would change. A template or variables given here
become the stack's only if the plan is applied.`,
		Example: `  croft stack plan lab
  croft stack plan lab --var size=3 --exit-code`,
		Args:              exactArgs(1),
		ValidArgsFunction: s.completeStackArg,
		RunE:              s.withController(c.run),
	}
	c.addCommonFlags(command)
	c.addPlanningFlags(command)
	command.Flags().BoolVar(&c.options.Destroy, "destroy", false, "plan to destroy the stack's resources")
	command.Flags().BoolVar(&c.exitCode, "exit-code", false, "exit with 3 if the plan would change anything")
	return command
}

func (c *stackPlanCommand) run(ctx context.Context, args []string) error {
	if err := c.prepare(ctx, args[0]); err != nil {
		return err
	}
	if c.exitCode && c.detach {
		return usageErrorf("--exit-code needs the plan, so it cannot go with --detach")
	}

	id, err := c.queuePlan(ctx)
	if err != nil {
		return err
	}
	if c.detach {
		return c.endWithJobID(id, nil)
	}
	planned, err := c.followAndShowPlan(ctx, id)
	if err != nil {
		return c.endWithJobID(id, err)
	}

	hasChanges := planned.GetChanges().GetAny()
	changesSettings := len(planned.GetSettingChanges()) > 0
	if hasChanges || changesSettings {
		c.notef("Apply it with: croft stack apply %s --plan %s%s", c.stackName, id, c.modelSuffix())
	}
	if hasChanges && c.exitCode {
		return c.endWithJobID(id, errDifference)
	}
	return c.endWithJobID(id, nil)
}
