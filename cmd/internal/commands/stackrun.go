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
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/job"
)

// A stackRun is one of the commands that queue a job.
type stackRun struct {
	*session
	stack   string
	flags   *editFlags
	options *croftv1.PlanOptions
	detach  bool

	// patience is how long each job is followed, or 0 for as long as it takes.
	patience time.Duration
}

func (s *session) newStackRun(command *cobra.Command, run func(context.Context, *stackRun) error) *stackRun {
	r := &stackRun{session: s, flags: s.variableFlags(command), options: &croftv1.PlanOptions{}}
	command.Flags().StringArrayVar(&r.options.Targets, "target", nil, "only this resource or module, and what it depends on")
	command.Flags().BoolVar(&r.detach, "detach", false, "print the job's id, and do not follow it")
	command.Flags().Var(durationFlag(&r.patience), "timeout", "how long to follow the job; 0s is to its end")
	command.RunE = s.remote(func(ctx context.Context, args []string) error {
		r.stack = args[0]
		if _, err := s.readEdit(ctx, r.stack, r.flags); err != nil {
			return err
		}
		options := job.Options{Destroy: r.options.GetDestroy(), RefreshOnly: r.options.GetRefreshOnly(), Targets: r.options.GetTargets(), Replace: r.options.GetReplace()}
		if err := options.Validate(); err != nil {
			return usage(err)
		}
		return run(ctx, r)
	})
	s.prints(command)
	return r
}

func (r *stackRun) changeFlags(flags *pflag.FlagSet) {
	flags.StringArrayVar(&r.options.Replace, "replace", nil, "replace this resource, even if it has not changed")
	flags.BoolVar(&r.options.RefreshOnly, "refresh-only", false, "only bring the state in line with what is really there")
}

func newStackPlan(s *session) *cobra.Command {
	command := s.aboutStack("plan NAME", "Save a plan, and show what it would change", `  croft stack plan lab
  croft stack plan lab --var size=3 --exit-code`, 1, 1)
	command.Long = `Save a plan, and show what it would change. A template or variables given here
become the stack's only if the plan is applied.`
	var exitCode bool
	r := s.newStackRun(command, func(ctx context.Context, r *stackRun) error {
		if exitCode && r.detach {
			return usagef("--exit-code needs the plan, so it cannot go with --detach")
		}
		id, err := r.queuePlan(ctx)
		if err != nil || r.detach {
			return r.conclude(id, err)
		}
		planned, err := r.review(ctx, id)
		differs := planned.GetChanges().GetAny()
		if differs || len(planned.GetSettingChanges()) > 0 {
			s.notef("Apply it with: croft stack apply %s --plan %s%s", r.stack, id, s.inModel())
		}
		if differs && exitCode {
			err = errDifference
		}
		return r.conclude(id, err)
	})
	r.changeFlags(command.Flags())
	command.Flags().BoolVar(&r.options.Destroy, "destroy", false, "plan to destroy the stack's resources")
	command.Flags().BoolVar(&exitCode, "exit-code", false, "exit with 3 if the plan would change anything")
	return command
}

func newStackApply(s *session) *cobra.Command {
	command := s.aboutStack("apply NAME", "Plan, ask, and apply; or apply a saved plan", `  croft stack apply lab
  croft stack apply lab --plan 12
  croft stack apply lab --yes --detach`, 1, 1)
	command.Long = `Plan, ask, and apply. With --yes one job does both, and with --plan exactly that
saved plan is applied, after a question if it destroys anything. Ctrl-C only stops
following: end a job with croft job cancel.`
	var plan string
	r := s.newStackRun(command, func(ctx context.Context, r *stackRun) error {
		if !command.Flags().Changed("plan") {
			return r.apply(ctx, "apply stack "+r.stack)
		}
		if proto.Size(r.options)+proto.Size(r.flags.edit)+len(r.flags.files) > 0 {
			return usagef("a saved plan is applied as it is; give variables, targets and the like to: croft stack plan")
		}
		if err := r.confirmSavedPlan(ctx, plan); err != nil {
			return err
		}
		return r.applyPlan(ctx, plan)
	})
	r.changeFlags(command.Flags())
	command.Flags().StringVar(&plan, "plan", "", "the job whose saved plan to apply")
	return command
}

func newStackDestroy(s *session) *cobra.Command {
	command := s.aboutStack("destroy NAME", "Destroy a stack's resources and machines, and keep the stack", "  croft stack destroy lab", 1, 1)
	s.newStackRun(command, func(ctx context.Context, r *stackRun) error {
		r.options.Destroy = true
		return r.apply(ctx, "destroy the resources of stack "+r.stack)
	})
	return command
}

// apply makes a plan and applies it. What says so, beginning with a verb.
func (r *stackRun) apply(ctx context.Context, what string) error {
	if !r.yes {
		detail, err := r.session.stack(ctx, r.stack)
		if err != nil {
			return err
		}
		if r.canAsk() && (!r.options.GetDestroy() || len(detail.GetResources()) > 0) {
			return r.planAndAsk(ctx, what)
		}
		if err := r.confirm(ctx, what); err != nil {
			return err
		}
	}
	queued, err := r.client.ApplyStack(ctx, &croftv1.ApplyStackRequest{
		RequestId: rand.Text(), Model: r.model(), Stack: r.stack, Options: r.options, Edit: r.flags.edit,
	})
	return r.finish(ctx, queued.GetJob(), err)
}

func (r *stackRun) planAndAsk(ctx context.Context, what string) error {
	id, err := r.queuePlan(ctx)
	if err != nil {
		return err
	}
	planned, err := r.review(ctx, id)
	if err != nil {
		return r.conclude(id, err)
	}
	// A plan without changes is applied too: it may bring new settings.
	if planned.GetChanges().GetAny() {
		if err := r.confirm(ctx, fmt.Sprintf("%s: %s", what, changesText(planned.GetChanges()))); err != nil {
			return err
		}
	}
	return r.applyPlan(ctx, id)
}

// confirmSavedPlan shows a saved plan that destroys or replaces anything, and asks.
func (r *stackRun) confirmSavedPlan(ctx context.Context, id string) error {
	if r.yes {
		return nil
	}
	response, err := r.client.GetJob(ctx, &croftv1.GetJobRequest{Id: id})
	if err != nil {
		return err
	}
	planned := response.GetJob()
	// The controller refuses a job that is no plan of this stack, and says so better than a question would.
	if planned.GetStack() != r.stack || job.Kind(planned.GetKind()) != job.Plan {
		return nil
	}
	// The changes of a plan that is under way are not known yet, and it could end before it is applied.
	if !job.Status(planned.GetStatus()).Final() {
		return errors.Errorf("job %s has saved no plan yet; wait for it with: croft job wait %[1]s", id)
	}
	if planned.GetChanges().GetDestroy() == 0 {
		return nil
	}
	if r.canAsk() {
		printPlan(r.jobOutput(), planned)
	}
	return r.confirm(ctx, fmt.Sprintf("apply the plan of job %s to stack %s: %s", id, r.stack, changesText(planned.GetChanges())))
}

func (r *stackRun) queuePlan(ctx context.Context) (string, error) {
	queued, err := r.client.PlanStack(ctx, &croftv1.PlanStackRequest{
		RequestId: rand.Text(), Model: r.model(), Stack: r.stack, Options: r.options, Edit: r.flags.edit,
	})
	return queued.GetJob(), err
}

// review follows a plan's job, and shows the plan.
func (r *stackRun) review(ctx context.Context, id string) (*croftv1.Job, error) {
	if err := r.followJob(ctx, id, r.patience); err != nil {
		return nil, err
	}
	response, err := r.client.GetJob(ctx, &croftv1.GetJobRequest{Id: id})
	if err == nil {
		printPlan(r.jobOutput(), response.GetJob())
	}
	return response.GetJob(), err
}

func (r *stackRun) applyPlan(ctx context.Context, plan string) error {
	queued, err := r.client.ApplyPlan(ctx, &croftv1.ApplyPlanRequest{RequestId: rand.Text(), Model: r.model(), Stack: r.stack, PlanJob: plan})
	return r.finish(ctx, queued.GetJob(), err)
}

// finish follows a job that was queued without an error, unless it is to be left alone.
func (r *stackRun) finish(ctx context.Context, id string, err error) error {
	if err == nil && !r.detach {
		err = r.followJob(ctx, id, r.patience)
	}
	return r.conclude(id, err)
}

// conclude prints the job's id, if there is one, whatever became of the job.
func (r *stackRun) conclude(id string, outcome error) error {
	if id == "" {
		return outcome
	}
	err := r.print(output.Object{"job": id}, func() {
		if r.detach {
			r.linef("%s", id)
			r.notef("Follow it with: croft job logs %s --follow", id)
		}
	})
	if outcome != nil {
		return outcome
	}
	return errors.Trace(err)
}
