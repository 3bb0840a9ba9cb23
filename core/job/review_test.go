package job_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/job"
)

func TestOnlyAPlanThatHasSucceededAndCanBeAppliedIsSaved(t *testing.T) {
	for name, c := range map[string]struct {
		kind    job.Kind
		purpose job.Purpose
		status  job.Status
		isSaved bool
	}{
		"a user's plan":           {kind: job.Plan, status: job.Succeeded, isSaved: true},
		"an automatic plan":       {kind: job.Plan, purpose: job.AutoApply, status: job.Succeeded, isSaved: true},
		"a plan that has failed":  {kind: job.Plan, status: job.Failed},
		"the plan of a directory": {kind: job.Plan, purpose: job.OfDirectory, status: job.Succeeded},
		"a check for drift":       {kind: job.Plan, purpose: job.Check, status: job.Succeeded},
		"an apply":                {kind: job.Apply, status: job.Succeeded},
	} {
		j := job.Job{Requirements: job.Requirements{Kind: c.kind, Purpose: c.purpose}, Status: c.status}
		assert.Equal(t, c.isSaved, j.HasSavedPlan(), name)
	}
}

func TestAnAutomaticPlanThatDestroysAlwaysAwaitsAPerson(t *testing.T) {
	for name, c := range map[string]struct {
		purpose          job.Purpose
		destroys, needed int
		approvedBy       []string
		awaits           bool
	}{
		"no approval is needed":   {destroys: 1},
		"one is lacking":          {needed: 2, approvedBy: []string{"alice"}, awaits: true},
		"all are there":           {needed: 2, approvedBy: []string{"alice", "bob"}},
		"automatic":               {purpose: job.AutoApply},
		"automatic, and destroys": {purpose: job.AutoApply, destroys: 1, awaits: true},
		"that has been approved":  {purpose: job.AutoApply, destroys: 1, approvedBy: []string{"alice"}},
	} {
		j := job.Job{
			Requirements: job.Requirements{Purpose: c.purpose},
			Changes:      job.Changes{Destroy: c.destroys},
			Review:       job.Review{ApprovedBy: c.approvedBy},
		}
		assert.Equal(t, c.awaits, j.AwaitsApproval(c.needed), name)
	}
}
