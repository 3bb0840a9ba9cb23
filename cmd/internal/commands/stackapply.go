package commands

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/juju/errors"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/proto"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/view"
	"github.com/croftworks/croft/core/job"
)

// stackApplyCommand is croft stack apply.
type stackApplyCommand struct {
	stackJobCommand
	flags *pflag.FlagSet

	// planJobID is the job whose saved plan is to be applied.
	planJobID string
}

func newStackApplyCommand(s *session) *cobra.Command {
	c := &stackApplyCommand{stackJobCommand: stackJobCommand{session: s}}
	command := &cobra.Command{
		Use:   "apply NAME",
		Short: "Plan, ask, and apply; or apply a saved plan",
		Long: `Plan, ask, and apply. With --yes one job does both, and with --plan exactly that
saved plan is applied, after a question if it destroys anything. Ctrl-C only stops
following: end a job with croft job cancel.`,
		Example: `  croft stack apply lab
  croft stack apply lab --plan 12
  croft stack apply lab --yes --detach`,
		Args:              exactArgs(1),
		ValidArgsFunction: s.completeStackArg,
		RunE:              s.withController(c.run),
	}
	c.addCommonFlags(command)
	c.addPlanningFlags(command)
	c.flags = command.Flags()
	c.flags.StringVar(&c.planJobID, "plan", "", "the job whose saved plan to apply")
	return command
}

func (c *stackApplyCommand) run(ctx context.Context, args []string) error {
	if err := c.prepare(ctx, args[0]); err != nil {
		return err
	}
	// An empty --plan, from an unset variable in a script, must not make and apply a new plan.
	if !c.flags.Changed("plan") {
		return c.planAndApply(ctx, "apply stack "+c.stackName)
	}

	hasPlanOptions := proto.Size(&c.options) > 0
	if hasPlanOptions || c.editFlags.changesAnything() {
		return usageErrorf("a saved plan is applied as it is; give variables, targets and the like to: croft stack plan")
	}
	if err := c.confirmSavedPlan(ctx); err != nil {
		return err
	}
	return c.applySavedPlan(ctx, c.planJobID)
}

// confirmSavedPlan shows the saved plan and asks, if the plan destroys or replaces anything.
func (c *stackApplyCommand) confirmSavedPlan(ctx context.Context) error {
	if c.assumeYes {
		return nil
	}
	planned, err := c.getJob(ctx, c.planJobID)
	if err != nil {
		return err
	}

	// The controller refuses any other job, and says so better than a question would.
	isPlanOfThisStack := planned.GetStack() == c.stackName && job.Kind(planned.GetKind()) == job.Plan
	if !isPlanOfThisStack {
		return nil
	}
	// The changes of a plan that is under way are not known yet. If it were let through, it could
	// end just in time to be applied without a question.
	if !job.Status(planned.GetStatus()).Final() {
		return errors.Errorf("job %s has saved no plan yet; wait for it with: croft job wait %[1]s", c.planJobID)
	}
	if planned.GetChanges().GetDestroy() == 0 {
		return nil
	}

	if c.stdinIsTerminal() {
		view.Plan(c.humanOutput(), planned)
	}
	changes := view.ChangesText(planned.GetChanges())
	return c.confirm(ctx, fmt.Sprintf("apply the plan of job %s to stack %s: %s", c.planJobID, c.stackName, changes))
}

// stackDestroyCommand is croft stack destroy, which is an apply of a plan that destroys.
type stackDestroyCommand struct {
	stackJobCommand
}

func newStackDestroyCommand(s *session) *cobra.Command {
	c := &stackDestroyCommand{stackJobCommand: stackJobCommand{session: s}}
	command := &cobra.Command{
		Use:               "destroy NAME",
		Short:             "Destroy a stack's resources and machines, and keep the stack",
		Example:           "  croft stack destroy lab",
		Args:              exactArgs(1),
		ValidArgsFunction: s.completeStackArg,
		RunE:              s.withController(c.run),
	}
	c.addCommonFlags(command)
	return command
}

func (c *stackDestroyCommand) run(ctx context.Context, args []string) error {
	if err := c.prepare(ctx, args[0]); err != nil {
		return err
	}
	c.options.Destroy = true
	return c.planAndApply(ctx, "destroy the resources of stack "+c.stackName)
}

// planAndApply makes a new plan and applies it. A person is shown the plan and asked, which takes
// two jobs. The phrase says what is done, for that question.
func (c *stackJobCommand) planAndApply(ctx context.Context, phrase string) error {
	if c.assumeYes {
		return c.applyInOneJob(ctx)
	}

	detail, err := c.getStack(ctx, c.stackName)
	if err != nil {
		return err
	}
	planWouldShowNothing := c.options.GetDestroy() && len(detail.GetResources()) == 0
	if c.stdinIsTerminal() && !planWouldShowNothing {
		return c.applyAfterReview(ctx, phrase)
	}

	// Without a terminal this fails, and tells the user of --yes.
	if err := c.confirm(ctx, phrase); err != nil {
		return err
	}
	return c.applyInOneJob(ctx)
}

func (c *stackJobCommand) applyInOneJob(ctx context.Context) error {
	queued, err := c.client.ApplyStack(ctx, &croftv1.ApplyStackRequest{
		RequestId: rand.Text(),
		Model:     c.modelName(),
		Stack:     c.stackName,
		Options:   &c.options,
		Edit:      &c.editFlags.edit,
	})
	if err != nil {
		return err
	}
	return c.followUnlessDetached(ctx, queued.GetJob())
}

// applyAfterReview saves a plan, shows it, asks, and applies exactly that plan.
func (c *stackJobCommand) applyAfterReview(ctx context.Context, phrase string) error {
	planJobID, err := c.queuePlan(ctx)
	if err != nil {
		return err
	}
	planned, err := c.followAndShowPlan(ctx, planJobID)
	if err != nil {
		return c.endWithJobID(planJobID, err)
	}

	// A plan without changes needs no question. It is still applied, for any new settings in it.
	if planned.GetChanges().GetAny() {
		if err := c.confirm(ctx, phrase+": "+view.ChangesText(planned.GetChanges())); err != nil {
			return err
		}
	}
	return c.applySavedPlan(ctx, planJobID)
}

func (c *stackJobCommand) applySavedPlan(ctx context.Context, planJobID string) error {
	queued, err := c.client.ApplyPlan(ctx, &croftv1.ApplyPlanRequest{
		RequestId: rand.Text(),
		Model:     c.modelName(),
		Stack:     c.stackName,
		PlanJob:   planJobID,
	})
	if err != nil {
		return err
	}
	return c.followUnlessDetached(ctx, queued.GetJob())
}
