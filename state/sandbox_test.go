package state_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/state"
)

func (d *desk) queueAndClaim(kind job.Kind) *job.Order {
	d.t.Helper()
	_, err := d.stack.Queue(d.t.Context(), "", state.NewJob{Kind: kind})
	require.NoError(d.t, err)
	return d.claim()
}

func (d *desk) chooseSandbox(choice job.SandboxChoice) {
	d.t.Helper()
	_, err := d.model.SetSandbox(d.t.Context(), []string{"s"}, false, choice)
	require.NoError(d.t, err)
}

func (d *desk) rollback(version int) {
	d.t.Helper()
	_, err := d.stack.Rollback(d.t.Context(), "", version)
	require.NoError(d.t, err)
}

// loseUnsandboxedApply returns a job that has begun to apply without a sandbox, and has been given up.
// The executor has a sandbox from then on.
func (d *desk) loseUnsandboxedApply() *job.Order {
	lost := d.startApply()
	require.NoError(d.t, d.begin(lost, nil))
	d.giveUp(lost)
	d.executor.Sandbox = true
	return lost
}

func TestALateStateFromOutsideASandboxLeavesItsStackUndecided(t *testing.T) {
	d := newDesk(t, template.Module{})
	lost := d.loseUnsandboxedApply()
	next := d.startApply()
	require.NoError(t, d.begin(next, nil))
	d.report(next, job.Report{Result: &job.Result{Status: job.Failed}})

	d.report(lost, job.Report{State: stateWithResource(1), Result: succeeded})
	equal(t, len(d.detail().Resources), 1)
	equal(t, d.queueAndClaim(job.Destroy), nil)
}

func TestARollbackToResourcesFromOutsideASandboxLeavesItsStackUndecided(t *testing.T) {
	d := newDesk(t, template.Module{})
	lost := d.loseUnsandboxedApply()
	next := d.startApply()
	require.NoError(t, d.begin(next, nil))
	d.report(next, job.Report{State: stateFile(1, ""), Result: succeeded})
	d.report(lost, job.Report{State: stateWithResource(1), Result: succeeded})
	equal(t, d.detail().Sandbox, job.SandboxOn)

	const sideVersion = 2
	d.rollback(sideVersion)
	equal(t, len(d.detail().Resources), 1)
	equal(t, d.queueAndClaim(job.Destroy), nil)
}

func TestARollbackThatBringsNothingFromOutsideASandboxAsksNobody(t *testing.T) {
	d := newDesk(t, template.Module{})
	d.applyResource(1)
	d.chooseSandbox(job.SandboxOn)
	d.executor.Sandbox = true
	d.applyResource(2)
	emptying := d.startApply()
	require.NoError(t, d.begin(emptying, nil))
	d.report(emptying, job.Report{State: stateFile(3, ""), Result: succeeded})

	d.rollback(2) // A sandboxed job wrote this one.
	equal(t, d.detail().Sandbox, job.SandboxOn)
	d.rollback(1) // The stack now has all that this one has.
	equal(t, d.detail().Sandbox, job.SandboxOn)
}

func TestASandboxedJobMayNotBeginToApplyOnceAnAdminHasSaidOff(t *testing.T) {
	d := newDesk(t, template.Module{})
	d.executor.Sandbox = true
	d.applyResource(1)
	destroying := d.queueAndClaim(job.Destroy)
	d.chooseSandbox(job.SandboxOff)
	is(t, d.begin(destroying, nil), state.ErrConflict)
}

// Such a plan has found the resources on the host gone, and would only forget them.
func TestAPlanFromASandboxIsNotAppliedOnceAnAdminHasSaidOff(t *testing.T) {
	d := newDesk(t, template.Module{})
	d.applyResource(1)
	savePlan := func() job.ID {
		order := d.queueAndClaim(job.Plan)
		d.report(order, job.Report{Result: &job.Result{Status: job.Succeeded, Plan: &job.SavedPlan{Files: []byte{0}}}})
		return order.Job
	}
	fromOutside := savePlan()
	d.chooseSandbox(job.SandboxOn)
	d.executor.Sandbox = true
	fromSandbox := savePlan()
	d.chooseSandbox(job.SandboxOff)

	d.executor.Sandbox = false
	startApplying := func(plan job.ID) *job.Order {
		_, err := d.stack.QueuePlan(t.Context(), "", plan, "")
		require.NoError(t, err)
		return d.claim()
	}
	refused := startApplying(fromSandbox)
	is(t, d.begin(refused, nil), state.ErrConflict)
	d.report(refused, job.Report{Result: &job.Result{Status: job.Failed}})
	require.NoError(t, d.begin(startApplying(fromOutside), nil))
}
