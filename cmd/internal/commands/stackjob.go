package commands

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/cmd/internal/view"
	"github.com/croftworks/croft/core/job"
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
	flags.BoolVar(&c.detach, "detach", false, "print the job's id, and do not follow it")
	flags.Var(newDurationValue(&c.followTimeout), "timeout", "how long to follow the job; 0s is to its end")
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
	queued, err := c.client.PlanStack(ctx, &croftv1.PlanStackRequest{
		RequestId: rand.Text(),
		Model:     c.modelName(),
		Stack:     c.stackName,
		Options:   &c.options,
		Edit:      &c.editFlags.edit,
	})
	if err != nil {
		return "", err
	}
	return queued.GetJob(), nil
}

// followAndShowPlan follows a job that plans, shows its plan, and returns the job.
func (c *stackJobCommand) followAndShowPlan(ctx context.Context, id string) (*croftv1.Job, error) {
	if err := c.followJob(ctx, id, c.followTimeout); err != nil {
		return nil, err
	}
	planned, err := c.getJob(ctx, id)
	if err != nil {
		return nil, err
	}
	view.Plan(c.humanOutput(), planned)
	return planned, nil
}

// followUnlessDetached is the last step for a job that applies or destroys.
func (c *stackJobCommand) followUnlessDetached(ctx context.Context, id string) error {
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
