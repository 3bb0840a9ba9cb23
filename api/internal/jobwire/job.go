package jobwire

import (
	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/api/internal/wire"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
)

// EncodeJob converts what is recorded of a job.
func EncodeJob(j job.Job) *croftv1.Job {
	return &croftv1.Job{
		Id:           j.ID.String(),
		Model:        j.Model,
		Stack:        j.Stack,
		Kind:         string(j.Kind),
		Status:       string(j.Status),
		Percent:      int32(j.Percent),
		Error:        j.Error,
		CreatedBy:    j.CreatedBy,
		Changes:      encodePlanChanges(j.Changes),
		Template:     j.Template.String(),
		Options:      encodePlanOptions(j.Options),
		PlanJob:      j.Plan.String(),
		ExecutorTags: j.Tags,
		Engine:       encodeEngine(j.Engine),
		Executor:     string(j.Executor),
		Created:      wire.EncodeTime(j.Created),
		Started:      wire.EncodeTime(j.Started),
		Ended:        wire.EncodeTime(j.Ended),
		Purpose:      wire.Optional(string(j.Purpose)),
		Behind:       wire.Optional(j.Behind.String()),
		Commit:       wire.Optional(j.Commit),
		Review:       encodeReview(j.Review),
		ReadByPools:  j.ReadByPools,
	}
}

// encodeReview returns nil for a job that has no saved plan.
func encodeReview(review job.Review) *croftv1.Review {
	if review.Status == "" {
		return nil
	}
	return &croftv1.Review{
		Status:          string(review.Status),
		ApprovedBy:      review.ApprovedBy,
		ApprovalsNeeded: int32(review.Needed),
		DiscardedBy:     review.DiscardedBy,
	}
}

// EncodeJobLogLine converts a line of a job's log.
func EncodeJobLogLine(line job.Line) *croftv1.LogLine {
	return &croftv1.LogLine{
		Time:   wire.EncodeTime(line.Time),
		Level:  string(line.Level),
		Source: string(line.Source),
		Text:   line.Text,
	}
}

func decodeJobLogLine(message *croftv1.LogLine) job.Line {
	return job.Line{
		Time:   wire.DecodeTime(message.GetTime()),
		Level:  job.Level(message.GetLevel()),
		Source: job.Source(message.GetSource()),
		Text:   message.GetText(),
	}
}

func encodeEngine(engine template.Engine) *croftv1.Engine {
	return &croftv1.Engine{Name: string(engine.Name), Version: engine.Version}
}

// DecodeEngine converts the name and version of an engine, which is OpenTofu or Terraform.
func DecodeEngine(message *croftv1.Engine) template.Engine {
	return template.Engine{Name: template.EngineName(message.GetName()), Version: message.GetVersion()}
}

func encodePlanOptions(options job.Options) *croftv1.PlanOptions {
	return &croftv1.PlanOptions{
		Destroy:     options.Destroy,
		RefreshOnly: options.RefreshOnly,
		Targets:     options.Targets,
		Replace:     options.Replace,
		SkipRefresh: wire.Optional(options.SkipRefresh),
	}
}

// DecodePlanOptions converts the options with which a job makes its plan.
func DecodePlanOptions(message *croftv1.PlanOptions) job.Options {
	return job.Options{
		Destroy:     message.GetDestroy(),
		RefreshOnly: message.GetRefreshOnly(),
		Targets:     message.GetTargets(),
		Replace:     message.GetReplace(),
		SkipRefresh: message.GetSkipRefresh(),
	}
}

// encodePlanChanges converts the counts of what a plan would change.
func encodePlanChanges(changes job.Changes) *croftv1.Changes {
	return &croftv1.Changes{
		Add:     int32(changes.Add),
		Change:  int32(changes.Change),
		Destroy: int32(changes.Destroy),
		Import:  int32(changes.Import),
		Outputs: int32(changes.Outputs),
		Any:     changes.Any,
	}
}

func decodePlanChanges(message *croftv1.Changes) job.Changes {
	return job.Changes{
		Add:     int(message.GetAdd()),
		Change:  int(message.GetChange()),
		Destroy: int(message.GetDestroy()),
		Import:  int(message.GetImport()),
		Outputs: int(message.GetOutputs()),
		Any:     message.GetAny(),
	}
}
