package commands

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/cmd/internal/view"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/text"
)

// stackJobCommand is what croft stack plan, apply and destroy share: their flags, and the steps of
// queueing a job for a stack and following it.
type stackJobCommand struct {
	*session

	// stackName is the command's argument, which prepare sets.
	stackName string

	editFlags stackEditFlags
	options   croftv1.PlanOptions
	detach    bool
	all       bool

	// lastJobID is the latest job that the command has queued.
	lastJobID string

	// followTimeout is how long each job is followed, or 0 for as long as it takes.
	followTimeout time.Duration
}

// addCommonFlags gives a command the flags that plan, apply and destroy all have.
func (c *stackJobCommand) addCommonFlags(command *cobra.Command) {
	c.addVariableFlags(command, &c.editFlags)
	addUnsetVariableFlag(command, &c.editFlags)
	c.addFormatFlag(command)

	flags := command.Flags()
	flags.StringArrayVar(&c.options.Targets, "target", nil, "only this resource or module, and what it depends on")
	flags.BoolVar(&c.all, "all", false, "all of the model's stacks, in the order of their inputs")
	flags.BoolVar(&c.detach, "detach", false, "print the job's id, and do not follow it")
	flags.Var(newDurationValue(&c.followTimeout), "timeout", "how long to follow the job; 0s is to its end")
}

// checkArgs asks for the name of one stack, unless --all stands for that.
func (c *stackJobCommand) checkArgs(command *cobra.Command, args []string) error {
	if !c.all {
		return exactArgs(1)(command, args)
	}
	if len(args) > 0 {
		return errors.New("give the name of a stack or --all, and not both")
	}
	var refused []string
	command.LocalNonPersistentFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && !slices.Contains(flagsForAllStacks, flag.Name) {
			refused = append(refused, "--"+flag.Name)
		}
	})
	if len(refused) > 0 {
		return errors.Errorf("%s is for one stack, and cannot go with --all", text.Join(refused))
	}
	return nil
}

// addPlanningFlags gives a command the flags that plan and apply have, but destroy has not.
func (c *stackJobCommand) addPlanningFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVar(&c.options.Replace, "replace", nil, "replace this resource, even if it has not changed")
	flags.BoolVar(&c.options.RefreshOnly, "refresh-only", false, "only bring the state in line with what is really there")
}

// prepare reads and checks the flags for a stack. Each of the commands calls it first.
func (c *stackJobCommand) prepare(ctx context.Context, stackName string) error {
	c.stackName = stackName
	if err := c.completeEdit(ctx, stackName, &c.editFlags); err != nil {
		return err
	}

	options := job.Options{
		Destroy:     c.options.GetDestroy(),
		RefreshOnly: c.options.GetRefreshOnly(),
		Targets:     c.options.GetTargets(),
		Replace:     c.options.GetReplace(),
	}
	return asUsageError(options.Validate())
}

// queuePlan queues a job that saves a plan, and returns the job's id.
func (c *stackJobCommand) queuePlan(ctx context.Context) (string, error) {
	queued, err := callPatiently(ctx, c.all, c.client.PlanStack, &croftv1.PlanStackRequest{
		RequestId: rand.Text(),
		Model:     c.modelName(),
		Stack:     c.stackName,
		Options:   &c.options,
		Edit:      &c.editFlags.edit,
	})
	if err != nil {
		return "", err
	}
	c.lastJobID = queued.GetJob()
	return queued.GetJob(), nil
}

// followAndShowPlan follows a job that plans, shows its plan, and returns the job.
func (c *stackJobCommand) followAndShowPlan(ctx context.Context, id string) (*croftv1.Job, error) {
	if err := c.followJob(ctx, id, c.followTimeout); err != nil {
		return nil, err
	}
	response, err := callPatiently(ctx, c.all, c.client.GetJob, &croftv1.GetJobRequest{Id: id})
	if err != nil {
		return nil, err
	}
	planned := response.GetJob()
	view.Plan(c.humanOutput(), planned)
	return planned, nil
}

// followUnlessDetached is the last step for a job that applies or destroys.
func (c *stackJobCommand) followUnlessDetached(ctx context.Context, id string) error {
	c.lastJobID = id
	if c.detach {
		return c.endWithJobID(id, nil)
	}
	outcome := c.followJob(ctx, id, c.followTimeout)
	return c.endWithJobID(id, outcome)
}

// endWithJobID prints a job's id, and returns the command's outcome. A script needs the id of a
// job that has failed too. As a table, the id is printed only with --detach, since following a job
// has named it already.
func (c *stackJobCommand) endWithJobID(id string, outcome error) error {
	if c.all {
		return outcome // One result for all stacks is printed at the end.
	}
	printErr := c.print(output.Object{"job": id}, func() {
		if c.detach {
			c.linef("%s", id)
			c.notef("Follow it with: croft job logs %s --follow", id)
		}
	})
	if outcome != nil {
		return outcome
	}
	return errors.Trace(printErr)
}
