package executor

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/job"
)

func TestAJournalThatIsRefusedDoesNotHoldBackTheState(t *testing.T) {
	j := newTestJob(t)
	j.controller.fail = func(report job.Report) error {
		if len(report.Journal) > 0 {
			return errors.New("index row size exceeds maximum")
		}
		return nil
	}
	j.writeState(t, newerState)
	j.progress.noteResourceDone(&job.JournalEntry{Resource: job.Resource{Address: "vm.a"}}, 100)
	j.recordResult(nil)

	newReporter(j.jobRunner).deliverResult()

	assert.Equal(t, newerState, string(j.controller.last().State))
	assert.Equal(t, &job.Result{Status: job.Succeeded}, j.controller.last().Result)
	require.Len(t, j.executorLog.Log(), 1)
	assert.Contains(t, j.executorLog.Log()[0].Message, "index row size")
}

func TestAReportThatKeepsFailingIsLoggedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := newTestJob(t)
		failuresLeft := 3
		j.controller.fail = func(job.Report) error {
			if failuresLeft == 0 {
				return nil
			}
			failuresLeft--
			return errors.WithType(errors.New("the disk is full"), job.ErrAway)
		}
		j.recordResult(nil)

		newReporter(j.jobRunner).deliverResult()

		assert.Len(t, j.controller.taken, 1)
		require.Len(t, j.executorLog.Log(), 1)
		assert.Contains(t, j.executorLog.Log()[0].Message, "the disk is full")
	})
}

func TestEachNewCompleteStateIsSentOnce(t *testing.T) {
	j := newTestJob(t)
	j.connected.Store(true)
	reporter := newReporter(j.jobRunner)

	for _, state := range []string{initialState, `{"version": 4, "lin`, newerState, newerState} {
		j.writeState(t, state)
		reporter.stateModTime = time.Time{} // A file's time may not change between two quick writes.
		require.NoError(t, reporter.sendUpdate(t.Context()))
	}

	require.Len(t, j.controller.taken, 1)
	assert.Equal(t, newerState, string(j.controller.last().State))
}

func TestAQuietJobReportsOnlyWhileItsExecutorHasNoStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for connected, wantReports := range map[bool]int{true: 0, false: 3} {
			j := newTestJob(t)
			j.connected.Store(connected)
			j.controller.stop = job.Interrupt

			stop := newReporter(j.jobRunner).startUpdates()
			time.Sleep(10 * time.Second)
			stop()

			assert.Len(t, j.controller.taken, wantReports)
			assert.Equal(t, !connected, errors.Is(j.interruptCause(), errCanceled))
		}
	})
}

func TestAJobThatTheControllerDoesNotKnowIsInterrupted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := newTestJob(t)
		j.controller.fail = func(job.Report) error { return errors.Unauthorized }
		j.log.infof("hello")

		defer newReporter(j.jobRunner).startUpdates()()
		<-j.stopPolicy.Interrupt.Done()

		assert.ErrorIs(t, j.interruptCause(), errors.Unauthorized)
	})
}

func TestOnlyTheLastReportOfALongJournalHasTheResult(t *testing.T) {
	j := newTestJob(t)
	for range 2001 {
		j.progress.noteResourceDone(&job.JournalEntry{}, 100)
	}
	j.recordResult(nil)

	newReporter(j.jobRunner).deliverResult()

	require.Len(t, j.controller.taken, 2)
	assert.Len(t, j.controller.taken[0].Journal, 2000)
	assert.Nil(t, j.controller.taken[0].Result)
	assert.Len(t, j.controller.taken[1].Journal, 1)
	assert.NotNil(t, j.controller.taken[1].Result)
}

func TestNoLostTerraformStateSinceADirectoryStaysWhileTheControllerMayLackItsState(t *testing.T) {
	always := func(err error) func(job.Report) error {
		return func(job.Report) error { return err }
	}
	refuseSuccess := func(report job.Report) error {
		if report.Result.Status == job.Succeeded {
			return errors.New("too large")
		}
		return nil
	}
	tests := []struct {
		name string

		// state is what the job's apply has left. It is empty for a job that has not applied.
		state        string
		engineKilled bool
		fail         func(job.Report) error

		// wantStatus is empty if the controller is to get no result.
		wantStatus job.Status
		wantKept   bool
	}{
		{name: "all is delivered", state: newerState, wantStatus: job.Succeeded},
		{name: "the state is incomplete", state: "{", wantStatus: job.Lost, wantKept: true},
		{name: "a killed engine's state is incomplete", state: "{", engineKilled: true, wantStatus: job.Succeeded},
		{name: "a killed engine's state is none", state: "{}", engineKilled: true, wantStatus: job.Lost, wantKept: true},
		{name: "the state is refused", state: newerState, fail: refuseSuccess, wantStatus: job.Lost, wantKept: true},
		{name: "a plan is refused", fail: refuseSuccess, wantStatus: job.Failed},
		{name: "an unknown job has applied", state: newerState, fail: always(errors.Unauthorized), wantKept: true},
		{name: "an unknown job has not applied", fail: always(errors.Unauthorized)},
		{name: "the controller stays away", fail: always(job.ErrAway), wantKept: true},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				j := newTestJob(t)
				j.controller.fail = test.fail
				j.engineKilled.Store(test.engineKilled)
				if test.state != "" {
					j.writeState(t, test.state)
				}
				j.recordResult(nil)
				j.beginShutdown()

				newReporter(j.jobRunner).deliverResult()

				if test.wantStatus == "" {
					assert.Empty(t, j.controller.taken)
				} else {
					assert.Equal(t, test.wantStatus, j.controller.last().Result.Status)
				}
				if test.wantKept {
					assert.DirExists(t, j.workspace.Dir)
				} else {
					assert.NoDirExists(t, j.workspace.Dir)
				}
			})
		})
	}
}
