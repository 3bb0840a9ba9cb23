package commands

import (
	"context"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/cmd/internal/view"
	"github.com/croftworks/croft/core/job"
)

func newJobCommand(s *session) *cobra.Command {
	return newGroup("job", "Follow, review and cancel imports, plans, applies and destroys",
		newJobListCommand(s),
		newJobShowCommand(s),
		newJobLogsCommand(s),
		newJobWaitCommand(s),
		newJobApproveCommand(s),
		newJobDiscardCommand(s),
		newJobCancelCommand(s),
	)
}

// newCommandAboutJob returns a subcommand of croft job that takes one job's id, and has --format.
func (s *session) newCommandAboutJob(name, short string, run func(ctx context.Context, id string) error) *cobra.Command {
	isJobID := func(_ *cobra.Command, args []string) error {
		_, err := job.ParseID(args[0])
		return err
	}
	command := &cobra.Command{
		Use:               name + " JOB",
		Short:             short,
		Example:           "  croft job " + name + " 12",
		Args:              cobra.MatchAll(exactArgs(1), isJobID),
		ValidArgsFunction: s.completeWith(s.jobIDs),
		RunE:              s.withController(func(ctx context.Context, args []string) error { return run(ctx, args[0]) }),
	}
	s.addFormatFlag(command)
	return command
}

// jobListCommand is croft job list.
type jobListCommand struct {
	*session
	stack string
	limit int32
}

func newJobListCommand(s *session) *cobra.Command {
	c := &jobListCommand{session: s}
	command := &cobra.Command{
		Use:     "list",
		Short:   "List the latest jobs of the model, and the imports",
		Example: "  croft job list --stack lab",
		Args:    exactArgs(0),
		RunE:    s.withController(c.run),
	}
	command.Flags().StringVar(&c.stack, "stack", "", "only the jobs of this stack")
	command.Flags().Int32Var(&c.limit, "limit", 100, "how many jobs")
	completeFlag(command, "stack", s.completeWith(s.stackNames))
	s.addFormatFlag(command)
	return command
}

func (c *jobListCommand) run(ctx context.Context, _ []string) error {
	response, err := c.client.ListJobs(ctx, &croftv1.ListJobsRequest{Model: c.modelName(), Stack: c.stack, Limit: c.limit})
	if err != nil {
		return err
	}
	return c.print(response, func() { view.Jobs(c.stdout, response.GetJobs()) })
}

// jobShowCommand is croft job show.
type jobShowCommand struct {
	*session
	planJSON bool
	planText bool
}

func newJobShowCommand(s *session) *cobra.Command {
	c := &jobShowCommand{session: s}
	command := s.newCommandAboutJob("show", "Show a job, and its plan for review", c.run)
	command.Flags().BoolVar(&c.planJSON, "plan-json", false, "print only the engine's JSON of the plan, secrets and all")
	command.Flags().BoolVar(&c.planText, "plan-text", false, "print only the engine's own rendering of the plan, masked")
	command.MarkFlagsMutuallyExclusive("plan-json", "plan-text")
	s.allowMarkdown(command)
	return command
}

func (c *jobShowCommand) run(ctx context.Context, id string) error {
	if c.planJSON {
		return c.printPlanJSON(ctx, id)
	}
	shown, err := c.getJob(ctx, id)
	if err != nil {
		return err
	}
	switch {
	case c.planText:
		return c.printPlanText(shown)
	case c.format == output.AsMarkdown:
		view.JobMarkdown(c.stdout, shown, view.MaxMarkdown)
		return nil
	default:
		return c.print(shown, func() { view.Job(c.stdout, shown) })
	}
}

func (c *jobShowCommand) printPlanText(shown *croftv1.Job) error {
	rendered := view.PlanText(shown)
	hasSucceeded := job.Status(shown.GetStatus()) == job.Succeeded && job.Kind(shown.GetKind()) != job.Import
	switch {
	case rendered != "":
		output.Lines(c.stdout, rendered)
	case hasSucceeded:
		c.linef("No changes.")
	default:
		return errors.Errorf("job %s has no plan; see: croft job show %[1]s", shown.GetId())
	}
	return nil
}

func (c *jobShowCommand) printPlanJSON(ctx context.Context, id string) error {
	response, err := c.client.GetJobPlan(ctx, &croftv1.GetJobPlanRequest{Id: id})
	if err != nil {
		return err
	}
	_, err = c.stdout.Write(response.GetJson())
	return err
}

func (s *session) getJob(ctx context.Context, id string) (*croftv1.Job, error) {
	response, err := s.client.GetJob(ctx, &croftv1.GetJobRequest{Id: id})
	if err != nil {
		return nil, err
	}
	return response.GetJob(), nil
}

// jobLogsCommand is croft job logs.
type jobLogsCommand struct {
	*session
	follow bool
	tail   int
}

func newJobLogsCommand(s *session) *cobra.Command {
	c := &jobLogsCommand{session: s}
	command := s.newCommandAboutJob("logs", "Print a job's log, with the time, level and source of each line", c.run)
	command.Flags().BoolVarP(&c.follow, "follow", "f", false, "go on until the job is over")
	addTailFlag(command, &c.tail)
	return command
}

func (c *jobLogsCommand) run(ctx context.Context, id string) error {
	printer := &follow.JobPrinter{Log: c.stdout, FormatLine: view.FullLogLine, Notes: c.stderr}
	defer printer.Close()

	// JSON and YAML are printed as one value at the end, so their lines are only collected.
	var collected []*croftv1.LogLine
	if c.format != output.AsTable {
		printer.FormatLine = func(line *croftv1.LogLine) string {
			collected = append(collected, line)
			return ""
		}
	}

	skipped, err := c.countSkippedLines(ctx, id)
	if err != nil {
		return err
	}
	request := &croftv1.WatchJobRequest{Id: id, Once: !c.follow, After: int32(skipped)}
	if _, err := follow.Job(ctx, c.client, request, printer.Visit); err != nil {
		return err
	}
	return c.printIfEncoded(output.List("lines", collected))
}

// countSkippedLines returns how many lines of a job's log come before those that --tail asks for.
func (c *jobLogsCommand) countSkippedLines(ctx context.Context, id string) (int, error) {
	if c.tail < 0 {
		return 0, nil
	}
	lines := 0
	count := func(event *croftv1.WatchJobResponse) { lines += len(event.GetLines()) }
	_, err := follow.Job(ctx, c.client, &croftv1.WatchJobRequest{Id: id, Once: true}, count)
	return linesBeforeTail(lines, c.tail), err
}

func newJobWaitCommand(s *session) *cobra.Command {
	command := s.newCommandAboutJob("wait", "Wait until a job is over, and exit with 0 only if it succeeded", s.waitForJob)
	s.addTimeoutFlag(command)
	return command
}

func (s *session) waitForJob(ctx context.Context, id string) error {
	ended, err := s.awaitJob(ctx, id)
	if err != nil {
		return err
	}
	if err := s.printIfEncoded(ended); err != nil {
		return err
	}
	return follow.JobError(ended)
}

// jobCancelCommand is croft job cancel.
type jobCancelCommand struct {
	*session
	force bool
}

func newJobCancelCommand(s *session) *cobra.Command {
	c := &jobCancelCommand{session: s}
	command := s.newCommandAboutJob("cancel", "Cancel a job, and keep the state of what it has done", c.run)
	command.Flags().BoolVar(&c.force, "force", false, "kill the engine at once; what it has not saved becomes unrecorded")
	return command
}

func (c *jobCancelCommand) run(ctx context.Context, id string) error {
	response, err := c.client.CancelJob(ctx, &croftv1.CancelJobRequest{Id: id, Force: c.force})
	if err != nil {
		return err
	}
	return c.print(response.GetJob(), func() {
		switch job.Status(response.GetJob().GetStatus()) {
		case job.Canceled:
			c.notef("Job %s is canceled.", id)
		case job.Lost:
			c.notef("Job %s is lost, and stays so. If its executor comes back, that stops the engine.", id)
		default:
			c.notef("Job %s is told to stop; wait for that with: croft job wait %[1]s", id)
		}
	})
}
