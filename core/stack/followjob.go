package stack

import "github.com/croftworks/croft/core/job"

// FollowJob does to the stack what a step in the life of one of its jobs calls for.
func (s *Stack) FollowJob(j job.Job, effect job.Effect) {
	if effect.Stack == job.RetakeStack {
		s.Job = j.ID
	}
	if s.Job != j.ID {
		return
	}
	switch effect.Stack {
	case job.LockStack, job.RetakeStack:
		s.Status = Locked
	case job.ReleaseStack:
		s.Job = 0
		s.Status = s.statusAfter(j, effect.Outcome)
		if j.Applying && effect.Outcome == job.Succeeded && j.Options.Whole() {
			s.noteWholeSuccess(j)
		}
	case job.LeaveStack:
	}
}

// noteWholeSuccess records that the resources are now all as a job wanted them.
func (s *Stack) noteWholeSuccess(j job.Job) {
	if !j.Options.SkipRefresh {
		s.Drifted = false
	}
	s.LastApplied = 0
	if j.Kind == job.Apply {
		s.LastApplied = j.ID
	}
}

// statusAfter returns the stack's status once the job that held it has ended with an outcome.
func (s *Stack) statusAfter(j job.Job, outcome job.Status) Status {
	switch {
	case !j.Applying:
		return s.Status // The job has changed nothing.
	case outcome != job.Succeeded:
		return Failed
	case j.Kind == job.Destroy && j.Options.Whole():
		return Destroyed
	default:
		return Applied
	}
}
