package commands

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/cmd/internal/view"
	"github.com/croftworks/croft/core/job"
)

// stackPlanCommand is croft stack plan.
type stackPlanCommand struct {
	stackJobCommand
	exitCode bool
}

func newStackPlanCommand(s *session) *cobra.Command {
	c := &stackPlanCommand{stackJobCommand: stackJobCommand{session: s}}
	command := &cobra.Command{
		Use:   "plan NAME|--all",
		Short: "Save a plan, and show what it would change",
		Long: `Save a plan, and show what it would change. A template or variables given here
become the stack's only if the plan is applied. With --dir it plans that directory in
the place of the stack's own code, and such a plan can never be applied.`,
		Example: `  croft stack plan lab
  croft stack plan lab --var size=3 --exit-code
  croft stack plan lab --dir . --format markdown
  croft stack plan --all`,
		Args:              c.checkArgs,
		ValidArgsFunction: s.completeStackArg,
		RunE:              s.withController(c.run),
	}
	c.addCommonFlags(command)
	c.addPlanningFlags(command)
	command.Flags().BoolVar(&c.options.Destroy, "destroy", false, "plan to destroy the stack's resources")
	command.Flags().BoolVar(&c.exitCode, "exit-code", false, "exit with 3 if the plan would change anything")
	addSourceFlags(command, &c.editFlags.source, "dir", "a directory to plan, as for a pull request")
	s.allowMarkdown(command)
	return command
}

func (c *stackPlanCommand) run(ctx context.Context, args []string) error {
	if c.all {
		return c.planAll(ctx)
	}
	if c.detach && (c.exitCode || c.format == output.AsMarkdown) {
		return usageErrorf("--exit-code and --format markdown need the plan, so they cannot go with --detach")
	}
	if err := c.prepare(ctx, args[0]); err != nil {
		return err
	}
	id, err := c.queuePlan(ctx)
	if err != nil && c.format == output.AsMarkdown {
		refused := view.StackResult{Stack: c.stackName, Result: view.StackFailed, Message: c.explain(err)}
		view.StackResultsMarkdown(c.stdout, []view.StackResult{refused}, nil)
	}
	if err != nil {
		return err
	}
	if c.detach {
		return c.endWithJobID(id, nil)
	}

	planned, outcome := c.followAndShowPlan(ctx, id)
	if outcome == nil {
		c.suggestNextStep(planned)
		if planned.GetChanges().GetAny() && c.exitCode {
			outcome = errDifference
		}
	}
	if c.format != output.AsMarkdown {
		return c.endWithJobID(id, outcome)
	}

	// A pull request is to hear of a plan that has failed too.
	ended, err := c.getJob(context.WithoutCancel(ctx), id)
	if err != nil {
		return err
	}
	view.JobMarkdown(c.stdout, ended, view.MaxMarkdown)
	return outcome
}

// suggestNextStep says how a plan gets applied, if there is any use in that.
func (c *stackJobCommand) suggestNextStep(planned *croftv1.Job) {
	hasEffect := planned.GetChanges().GetAny() || len(planned.GetSettingChanges()) > 0
	if !hasEffect || job.Purpose(planned.GetPurpose()) == job.OfDirectory {
		return
	}
	if awaitsApproval(planned) {
		c.notef("It awaits approval, which somebody else gives with: croft job approve %s", planned.GetId())
	}
	c.notef("Apply it with: croft stack apply %s --plan %s%s", c.stackName, planned.GetId(), c.modelSuffix())
}
