package commands

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/croftworks/croft/api/croftv1"
	"github.com/croftworks/croft/cmd/internal/view"
	"github.com/croftworks/croft/core/job"
)

func newJobApproveCommand(s *session) *cobra.Command {
	return s.newCommandAboutJob("approve", "Approve the saved plan of somebody else's job", s.approveJob)
}

func (s *session) approveJob(ctx context.Context, id string) error {
	response, err := s.client.ApproveJob(ctx, &croftv1.ApproveJobRequest{Id: id})
	if err != nil {
		return err
	}
	approved := response.GetJob()
	return s.print(approved, func() {
		s.notef("The plan of job %s is %s.", id, view.ReviewText(approved))
		switch {
		case awaitsApproval(approved):
		case job.Purpose(approved.GetPurpose()) == job.AutoApply:
			s.notef("Auto-apply goes on with it; see: croft job list --stack %s -m %s", approved.GetStack(), approved.GetModel())
		default:
			s.notef("Apply it with: croft stack apply %s --plan %s -m %s", approved.GetStack(), id, approved.GetModel())
		}
	})
}

func awaitsApproval(planned *croftv1.Job) bool {
	return job.ReviewStatus(planned.GetReview().GetStatus()) == job.AwaitingApproval
}

func newJobDiscardCommand(s *session) *cobra.Command {
	return s.newCommandAboutJob("discard", "Discard a job's saved plan, so that it is never applied", s.discardJob)
}

func (s *session) discardJob(ctx context.Context, id string) error {
	response, err := s.client.DiscardJob(ctx, &croftv1.DiscardJobRequest{Id: id})
	if err != nil {
		return err
	}
	return s.print(response.GetJob(), func() { s.notef("The plan of job %s is discarded.", id) })
}
