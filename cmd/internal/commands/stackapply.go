package commands

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/proto"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/view"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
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
		Use:   "apply NAME|--all",
		Short: "Plan, ask, and apply; or apply a saved plan",
		Long: `Plan, ask, and apply. With --yes one job does both, and with --plan exactly that
saved plan is applied, after a question if it destroys anything. Ctrl-C only stops
following: end a job with croft job cancel. On a stack that needs approvals it only
plans, and exits with 1: apply that plan with --plan once others have approved it.`,
		Example: `  croft stack apply lab
  croft stack apply lab --plan 12
  croft stack apply lab --yes --detach
  croft stack apply --all --yes`,
		Args:              c.checkArgs,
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
	if c.all {
		return c.applyAll(ctx)
	}
	if err := c.prepare(ctx, args[0]); err != nil {
		return err
	}
	// An empty --plan, from an unset variable in a script, must not make and apply a new plan.
	if !c.flags.Changed("plan") {
		return c.planAndApply(ctx)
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
	isRefused := planned.GetReview() != nil && !job.ReviewStatus(planned.GetReview().GetStatus()).Open()
	if !isPlanOfThisStack || isRefused || !job.Purpose(planned.GetPurpose()).SavesPlan() {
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
		Use:               "destroy NAME|--all",
		Short:             "Destroy a stack's resources and machines, and keep the stack",
		Example:           "  croft stack destroy lab\n  croft stack destroy --all",
		Args:              c.checkArgs,
		ValidArgsFunction: s.completeStackArg,
		RunE:              s.withController(c.run),
	}
	c.addCommonFlags(command)
	return command
}

func (c *stackDestroyCommand) run(ctx context.Context, args []string) error {
	c.options.Destroy = true
	if c.all {
		return c.applyAll(ctx)
	}
	if err := c.prepare(ctx, args[0]); err != nil {
		return err
	}
	return c.planAndApply(ctx)
}

// planAndApply makes a new plan of the stack that the command names, and applies it.
func (c *stackJobCommand) planAndApply(ctx context.Context) error {
	detail, err := c.getStack(ctx, c.stackName)
	if err != nil {
		return err
	}
	return c.planAndApplyStack(ctx, detail.GetStack())
}

// planAndApplyStack makes a new plan and applies it. Where a person is asked, or others must approve, that takes two jobs.
func (c *stackJobCommand) planAndApplyStack(ctx context.Context, target *croftv1.Stack) error {
	phrase := "apply stack " + c.stackName
	if c.options.GetDestroy() {
		phrase = "destroy the resources of stack " + c.stackName
	}

	status := stack.Status(target.GetStatus())
	hasNothingToDestroy := c.options.GetDestroy() && target.GetResourceCount() == 0 && (status == stack.New || status == stack.Destroyed)
	if target.GetApprovals() > 0 && !hasNothingToDestroy {
		return c.applyAfterReview(ctx, phrase)
	}
	if c.assumeYes {
		return c.applyInOneJob(ctx)
	}

	planWouldShowNothing := c.options.GetDestroy() && target.GetResourceCount() == 0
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
	queued, err := callPatiently(ctx, c.all, c.client.ApplyStack, &croftv1.ApplyStackRequest{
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

	if awaitsApproval(planned) {
		refusal := errors.Errorf("the plan of job %s awaits approval; somebody else gives that with: croft job approve %[1]s; "+
			"then run: croft stack apply %s --plan %[1]s%[3]s", planJobID, c.stackName, c.modelSuffix())
		return c.endWithJobID(planJobID, errors.WithType(refusal, errAwaitsApproval))
	}

	// A plan without changes needs no question. It is still applied, for any new settings in it.
	if planned.GetChanges().GetAny() {
		if err := c.confirm(ctx, phrase+": "+view.ChangesText(planned.GetChanges())); err != nil {
			c.discardDeclinedPlan(ctx, planJobID)
			return err
		}
	}
	return c.applySavedPlan(ctx, planJobID)
}

// errAwaitsApproval is the kind of error for an apply that has only planned.
const errAwaitsApproval = errors.ConstError("awaits approval")

// discardDeclinedPlan sees to it that nobody applies a plan to which its author has said no, if only with Ctrl-C.
func (c *stackJobCommand) discardDeclinedPlan(ctx context.Context, id string) {
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	if _, err := c.client.DiscardJob(ctx, &croftv1.DiscardJobRequest{Id: id}); err != nil {
		c.warn(fmt.Sprintf("the plan is not discarded: %v; run: croft job discard %s", err, id))
	}
}

func (c *stackJobCommand) applySavedPlan(ctx context.Context, planJobID string) error {
	queued, err := callPatiently(ctx, c.all, c.client.ApplyPlan, &croftv1.ApplyPlanRequest{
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
