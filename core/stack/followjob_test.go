package stack_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
)

func TestAStackFollowsOnlyTheJobThatHoldsIt(t *testing.T) {
	const own, other job.ID = 7, 8
	applying := func(kind job.Kind, targets ...string) job.Job {
		return job.Job{
			ID:           own,
			Requirements: job.Requirements{Kind: kind},
			Options:      job.Options{Targets: targets},
			Applying:     true,
		}
	}
	succeeded := job.Effect{Stack: job.ReleaseStack, Outcome: job.Succeeded}

	for name, test := range map[string]struct {
		holder     job.ID
		job        job.Job
		effect     job.Effect
		wantHolder job.ID
		wantStatus stack.Status
	}{
		"an apply succeeds": {
			holder: own, job: applying(job.Apply), effect: succeeded,
			wantStatus: stack.Applied,
		},
		"a destroy succeeds": {
			holder: own, job: applying(job.Destroy), effect: succeeded,
			wantStatus: stack.Destroyed,
		},
		"a destroy of some targets leaves the rest applied": {
			holder: own, job: applying(job.Destroy, "a.b"), effect: succeeded,
			wantStatus: stack.Applied,
		},
		"an apply is canceled midway": {
			holder: own, job: applying(job.Apply), effect: job.Effect{Stack: job.ReleaseStack, Outcome: job.Canceled},
			wantStatus: stack.Failed,
		},
		"a job that never applied leaves the status": {
			holder: own, job: job.Job{ID: own}, effect: job.Effect{Stack: job.ReleaseStack, Outcome: job.Failed},
			wantStatus: stack.New,
		},
		"a lost apply locks the stack": {
			holder: own, job: applying(job.Apply), effect: job.Effect{Stack: job.LockStack},
			wantHolder: own, wantStatus: stack.Locked,
		},
		"a late state takes the stack back": {
			job: applying(job.Apply), effect: job.Effect{Stack: job.RetakeStack},
			wantHolder: own, wantStatus: stack.Locked,
		},
		"another job's stack is not released": {
			holder: other, job: applying(job.Apply), effect: succeeded,
			wantHolder: other, wantStatus: stack.New,
		},
		"another job's stack is not locked": {
			holder: other, job: applying(job.Apply), effect: job.Effect{Stack: job.LockStack},
			wantHolder: other, wantStatus: stack.New,
		},
		"most steps leave the stack": {
			holder: own, job: applying(job.Apply),
			wantHolder: own, wantStatus: stack.New,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := stack.Stack{Job: test.holder, Status: stack.New}
			s.FollowJob(test.job, test.effect)
			assert.Equal(t, test.wantHolder, s.Job)
			assert.Equal(t, test.wantStatus, s.Status)
		})
	}
}
