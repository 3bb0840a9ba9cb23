package commands

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/follow"
	"github.com/croftworks/croft/cmd/internal/output"
	"github.com/croftworks/croft/core/job"
)

func newJob(s *session) *cobra.Command {
	return group("job", "Follow and cancel imports, plans, applies and destroys", newJobList(s), newJobShow(s), newJobLogs(s), newJobWait(s), newJobCancel(s))
}

// aboutJob returns a command whose argument is a job.
func (s *session) aboutJob(name, short string, run func(ctx context.Context, id string) error) *cobra.Command {
	return s.prints(&cobra.Command{
		Use: name + " ID", Short: short, Example: "  croft job " + name + " 12", ValidArgsFunction: s.completer(s.jobIDs),
		Args: cobra.MatchAll(takes(1, 1), func(_ *cobra.Command, args []string) error {
			_, err := job.ParseID(args[0])
			return err
		}),
		RunE: s.remote(func(ctx context.Context, args []string) error { return run(ctx, args[0]) }),
	})
}

// jobOutput is where a job's log goes: out of the way of JSON and YAML.
func (s *session) jobOutput() io.Writer {
	if s.format == output.AsTable {
		return s.out
	}
	return s.err
}

// followJob shows a job's output until it is over, and fails unless it succeeds.
func (s *session) followJob(ctx context.Context, id string, patience time.Duration) error {
	if patience > 0 {
		// A deadline would be sent to the controller, which could reach it first and fail the call.
		var cancel context.CancelCauseFunc
		ctx, cancel = context.WithCancelCause(ctx)
		defer cancel(nil)
		defer time.AfterFunc(patience, func() { cancel(follow.ErrTimedOut) }).Stop()
	}
	s.notef("Job %s is queued.", id)
	narrator := &follow.JobPrinter{Log: s.jobOutput(), Notes: s.err, Format: func(line *croftv1.LogLine) string {
		if job.Level(line.GetLevel()) == job.Debug && job.Source(line.GetSource()) == job.FromEngine {
			return ""
		}
		return line.GetText()
	}}
	defer narrator.Close()
	j, err := follow.Job(ctx, s.client, &croftv1.WatchJobRequest{Id: id}, narrator.Visit)
	if err != nil && ctx.Err() != nil {
		err = errors.Errorf("job %s goes on; follow it with: croft job logs %[1]s --follow; or end it with: croft job cancel %[1]s", id)
		if errors.Is(context.Cause(ctx), follow.ErrTimedOut) {
			return errors.WithType(err, follow.ErrTimedOut)
		}
		return errors.WithType(err, errExplained)
	}
	if err != nil {
		return err
	}
	return follow.Outcome(j)
}

// awaitJob waits until a job is over, for at most the time-out.
func (s *session) awaitJob(ctx context.Context, id string) (*croftv1.Job, error) {
	narrator := &follow.JobPrinter{Notes: s.err}
	defer narrator.Close()
	// The time runs from the first answer, so that even a time-out of 0 has one.
	limited, timeOut := context.WithCancel(ctx)
	defer timeOut()
	begin := sync.OnceFunc(func() { time.AfterFunc(s.timeout, timeOut) })
	j, err := follow.Job(limited, s.client, &croftv1.WatchJobRequest{Id: id, WithoutLog: true}, func(event *croftv1.WatchJobResponse) {
		narrator.Visit(event)
		if !job.Status(event.GetJob().GetStatus()).Final() {
			begin()
		}
	})
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		err = errors.WithType(errors.Errorf("job %s is still %s after %v; %s", id, j.GetStatus(), s.timeout, cmp.Or(j.GetMessage(), "it goes on")), follow.ErrTimedOut)
	}
	return j, err
}

func changesText(c *croftv1.Changes) string {
	return job.Changes{
		Add: int(c.GetAdd()), Change: int(c.GetChange()), Destroy: int(c.GetDestroy()), Import: int(c.GetImport()), Outputs: int(c.GetOutputs()), Any: c.GetAny(),
	}.String()
}

func printPlan(w io.Writer, j *croftv1.Job) {
	printSettingChanges(w, j)
	if j.GetDiff() != "" {
		output.Lines(w, "\n"+j.GetDiff())
	}
	output.Lines(w, "\nPlan: "+changesText(j.GetChanges())+".")
}

// printSettingChanges shows the settings that become the stack's when the job, or its plan, is applied.
func printSettingChanges(w io.Writer, j *croftv1.Job) {
	if len(j.GetSettingChanges()) == 0 {
		return
	}
	output.Lines(w, "\nSettings of the stack that change:")
	for _, change := range j.GetSettingChanges() {
		switch {
		case change.GetBefore() == "":
			output.Lines(w, fmt.Sprintf("  + %s = %s", change.GetName(), change.GetAfter()))
		case change.GetAfter() == "":
			output.Lines(w, fmt.Sprintf("  - %s = %s", change.GetName(), change.GetBefore()))
		default:
			output.Lines(w, fmt.Sprintf("  ~ %s = %s -> %s", change.GetName(), change.GetBefore(), change.GetAfter()))
		}
	}
}

func newJobList(s *session) *cobra.Command {
	request := &croftv1.ListJobsRequest{}
	command := &cobra.Command{
		Use: "list", Short: "List the latest jobs of the model, and the imports", Example: "  croft job list --stack lab", Args: takes(0, 0),
		RunE: s.remote(func(ctx context.Context, _ []string) error {
			request.Model = s.model()
			response, err := s.client.ListJobs(ctx, request)
			if err != nil {
				return err
			}
			return s.print(response, func() {
				table := output.NewTable("JOB", "KIND", "STACK", "TEMPLATE", "STATUS", "DONE", "QUEUED", "MESSAGE")
				for _, j := range response.GetJobs() {
					table.Row(j.GetId(), j.GetKind(), cmp.Or(j.GetStack(), "-"), j.GetTemplate(), j.GetStatus(), fmt.Sprintf("%d%%", j.GetPercent()),
						formatTime(j.GetCreated()), cmp.Or(j.GetError(), j.GetMessage()))
				}
				table.Print(s.out)
			})
		}),
	}
	command.Flags().StringVar(&request.Stack, "stack", "", "only the jobs of this stack")
	command.Flags().Int32Var(&request.Limit, "limit", 100, "how many jobs")
	_ = command.RegisterFlagCompletionFunc("stack", s.completer(s.stackNames))
	return s.prints(command)
}

func newJobShow(s *session) *cobra.Command {
	var raw bool
	command := s.aboutJob("show", "Show a job, and its plan for review", func(ctx context.Context, id string) error {
		if raw {
			response, err := s.client.GetJobPlan(ctx, &croftv1.GetJobPlanRequest{Id: id})
			if err == nil {
				_, err = s.out.Write(response.GetJson())
			}
			return err
		}
		response, err := s.client.GetJob(ctx, &croftv1.GetJobRequest{Id: id})
		if err != nil {
			return err
		}
		return s.print(response.GetJob(), func() { s.printJob(response.GetJob()) })
	})
	command.Flags().BoolVar(&raw, "plan-json", false, "print only the engine's JSON of the plan, secrets and all")
	return command
}

func (s *session) printJob(j *croftv1.Job) {
	s.printFacts(
		"Job", j.GetId(), "Kind", j.GetKind(), "Model", j.GetModel(), "Stack", j.GetStack(), "Template", j.GetTemplate(), "Plan of job", j.GetPlanJob(),
		"Targets", strings.Join(j.GetOptions().GetTargets(), ", "),
		"Status", j.GetStatus(), "Done", fmt.Sprintf("%d%%", j.GetPercent()), "Message", j.GetMessage(), "Error", j.GetError(),
		"Executor tags", job.Tags(j.GetExecutorTags()).String(), "Executor", j.GetExecutor(), "Engine", engineText(j.GetEngine()),
		"Queued", formatTime(j.GetCreated())+" by "+j.GetCreatedBy(), "Started", formatTime(j.GetStarted()), "Ended", formatTime(j.GetEnded()))
	if j.GetChanges().GetAny() || (job.Status(j.GetStatus()) == job.Succeeded && job.Kind(j.GetKind()) != job.Import) {
		printPlan(s.out, j)
	} else {
		printSettingChanges(s.out, j)
	}
}

func newJobLogs(s *session) *cobra.Command {
	var following bool
	command := s.aboutJob("logs", "Print a job's log, with the time, level and source of each line", func(ctx context.Context, id string) error {
		var lines []*croftv1.LogLine
		narrator := &follow.JobPrinter{Log: s.out, Notes: s.err, Format: func(line *croftv1.LogLine) string {
			if s.format != output.AsTable {
				lines = append(lines, line)
				return ""
			}
			return fmt.Sprintf("%s %-7s %-11s %s", formatTime(line.GetTime()), line.GetLevel(), line.GetSource(), line.GetText())
		}}
		defer narrator.Close()
		if _, err := follow.Job(ctx, s.client, &croftv1.WatchJobRequest{Id: id, Once: !following}, narrator.Visit); err != nil {
			return err
		}
		return s.print(output.List("lines", lines), func() {})
	})
	command.Flags().BoolVarP(&following, "follow", "f", false, "go on until the job is over")
	return command
}

func newJobWait(s *session) *cobra.Command {
	return s.timed(s.aboutJob("wait", "Wait until a job is over, and exit with 0 only if it succeeded", func(ctx context.Context, id string) error {
		j, err := s.awaitJob(ctx, id)
		if err != nil {
			return err
		}
		if err := s.print(j, func() {}); err != nil {
			return err
		}
		return follow.Outcome(j)
	}))
}

func newJobCancel(s *session) *cobra.Command {
	var force bool
	command := s.aboutJob("cancel", "Cancel a job, and keep the state of what it has done", func(ctx context.Context, id string) error {
		response, err := s.client.CancelJob(ctx, &croftv1.CancelJobRequest{Id: id, Force: force})
		if err != nil {
			return err
		}
		return s.print(response.GetJob(), func() {
			switch job.Status(response.GetJob().GetStatus()) {
			case job.Canceled:
				s.notef("Job %s is canceled.", id)
			case job.Lost:
				s.notef("Job %s is lost, and stays so. If its executor comes back, that stops the engine.", id)
			default:
				s.notef("Job %s is told to stop; wait for that with: croft job wait %[1]s", id)
			}
		})
	})
	command.Flags().BoolVar(&force, "force", false, "kill the engine at once; what it has not saved becomes unrecorded")
	return command
}
