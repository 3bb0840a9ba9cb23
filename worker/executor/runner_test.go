package executor

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/juju/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/internal/durable"
	"github.com/croftworks/croft/worker/internal/terraform"
)

func TestAResultSaysWhyItsJobWasInterrupted(t *testing.T) {
	failure := errors.New("cannot use\n" + testSecret)
	tests := []struct {
		name         string
		cause, err   error
		engineKilled bool
		want         job.Result
	}{
		{name: "success", want: job.Result{Status: job.Succeeded}},
		{name: "canceled too late", cause: errCanceled, engineKilled: true, want: job.Result{Status: job.Succeeded}},
		{name: "a failure", err: failure, want: job.Result{Status: job.Failed, Error: "cannot use ***"}},
		{name: "canceled", cause: errCanceled, err: failure, want: job.Result{Status: job.Canceled, Error: "canceled"}},
		{
			name:         "canceled and killed",
			cause:        errCanceled,
			err:          failure,
			engineKilled: true,
			want:         job.Result{Status: job.Canceled, Error: "canceled; the engine had to be killed"},
		},
		{
			name:  "the executor was stopped",
			cause: errExecutorStopped,
			err:   failure,
			want:  job.Result{Status: job.Canceled, Error: "canceled, because its executor was stopped"},
		},
		{
			name:  "the disk is full",
			cause: terraform.ErrDiskFull,
			err:   failure,
			want:  job.Result{Status: job.Failed, Error: "the disk of the executor's work directory is full"},
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			j := newTestJob(t)
			if test.cause != nil {
				j.interrupt(test.cause)
			}
			j.engineKilled.Store(test.engineKilled)

			j.recordResult(test.err)

			var onDisk job.Result
			require.NoError(t, durable.ReadJSON(filepath.Join(j.workspace.Dir, "result.json"), &onDisk))
			assert.Equal(t, test.want, onDisk)
		})
	}
}

func TestAKillAlsoInterruptsAndNoStopDoesNeither(t *testing.T) {
	for _, how := range []job.Stop{job.NoStop, job.Interrupt, job.Kill} {
		j := newTestJob(t)
		j.stop(how, errCanceled)
		assert.Equal(t, how != job.NoStop, j.interruptCause() != nil)
		assert.Equal(t, how == job.Kill, j.stopPolicy.Kill.Err() != nil)
	}
}

func TestEachKindOfJobHasItsSteps(t *testing.T) {
	tests := []struct {
		order job.Order
		want  []string
	}{
		{order: job.Order{Kind: job.Import}, want: []string{"unpack", "inspect"}},
		{order: job.Order{Kind: job.Plan}, want: []string{"engine", "unpack", "init", "plan"}},
		{order: job.Order{Kind: job.Apply}, want: []string{"engine", "unpack", "init", "plan", "apply"}},
		{order: job.Order{Kind: job.Destroy}, want: []string{"engine", "unpack", "init", "plan", "apply"}},
		{order: job.Order{Kind: job.Apply, Files: []byte("saved")}, want: []string{"engine", "unpack", "init", "apply"}},
	}
	for _, test := range tests {
		var names []string
		for _, step := range newPipeline(newJobRunner(&sharedResources{}, &test.order)).steps() {
			names = append(names, step.name)
		}
		assert.Equal(t, test.want, names)
	}
}

func TestAResumedJobEndsAsItsFilesSay(t *testing.T) {
	const (
		created = `{"type": "apply_complete", "@message": "created", "hook": {"action": "create"}}` + "\n"
		summary = `{"type": "change_summary", "@message": "done", "changes": {"operation": "apply"}}` + "\n"
		failure = `{"type": "diagnostic", "@level": "error", "@message": "Error: bad"}` + "\n"
	)
	died := job.Result{Status: job.Failed, Error: "its executor died before the job ended"}
	tests := []struct {
		name       string
		files      map[string]string
		wantResult job.Result
		wantLog    []string
		wantState  string
	}{
		{name: "it was planning", files: map[string]string{"plan.out": summary}, wantResult: died},
		{
			name:       "it was applying",
			files:      map[string]string{"apply.out": created},
			wantResult: died,
			wantLog:    []string{"created"},
			wantState:  newerState,
		},
		{
			name:       "its apply has finished",
			files:      map[string]string{"apply.out": created + summary},
			wantResult: job.Result{Status: job.Succeeded},
			wantLog:    []string{"created", "done"},
			wantState:  newerState,
		},
		{
			name:       "its apply has failed",
			files:      map[string]string{"apply.out": summary + failure},
			wantResult: died,
			wantLog:    []string{"done", "Error: bad"},
			wantState:  newerState,
		},
		{
			name: "its result was recorded",
			files: map[string]string{
				"apply.out":   created,
				"log.jsonl":   `{"text": "the whole log"}` + "\n",
				"result.json": `{"status": "canceled", "error": "canceled"}`,
			},
			wantResult: job.Result{Status: job.Canceled, Error: "canceled"},
			wantLog:    []string{"the whole log"},
			wantState:  newerState,
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			earlier := newTestJob(t)
			earlier.writeState(t, newerState)
			for name, content := range test.files {
				earlier.writeFile(t, name, content)
			}

			runner, err := resumeJobRunner(earlier.sharedResources, earlier.workspace.Dir)
			require.NoError(t, err)
			runner.run()

			var log []string
			var state string
			for _, report := range earlier.controller.taken {
				log = append(log, textsOf(report.Lines)...)
				state += string(report.State)
			}
			assert.Equal(t, &test.wantResult, earlier.controller.last().Result)
			assert.Equal(t, test.wantLog, log)
			assert.Equal(t, test.wantState, state)
			assert.NoDirExists(t, earlier.workspace.Dir)
		})
	}
}

func TestADirectoryWithoutAnOrderIsNoJob(t *testing.T) {
	j := newTestJob(t)
	require.NoError(t, os.Remove(filepath.Join(j.workspace.Dir, "order.json")))

	_, err := resumeJobRunner(j.sharedResources, j.workspace.Dir)

	assert.ErrorIs(t, err, errNoOrder)
}
