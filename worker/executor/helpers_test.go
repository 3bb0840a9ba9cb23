package executor

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/juju/loggo"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
)

const (
	testSecret   = "the-secret-value"
	initialState = `{"version": 4, "lineage": "a", "serial": 1}`
	newerState   = `{"version": 4, "lineage": "a", "serial": 2}`
)

// A reportTaker is the controller's end of a job's reports.
type reportTaker struct {
	Backend

	// fail, if it is set, chooses the error of each report.
	fail func(job.Report) error

	stop  job.Stop
	taken []job.Report
}

func (b *reportTaker) Report(_ context.Context, _ job.Pass, report job.Report) (job.Stop, error) {
	if b.fail != nil {
		if err := b.fail(report); err != nil {
			return job.NoStop, err
		}
	}
	b.taken = append(b.taken, report)
	return b.stop, nil
}

func (b *reportTaker) last() job.Report {
	return b.taken[len(b.taken)-1]
}

// A testJob is the runner of an apply that has its directory, and has taken no step.
type testJob struct {
	*jobRunner
	controller  *reportTaker
	executorLog *loggo.TestWriter
}

func newTestJob(t *testing.T) testJob {
	t.Helper()
	executorLog := &loggo.TestWriter{}
	logs := loggo.NewContext(loggo.WARNING)
	require.NoError(t, logs.AddWriter("test", executorLog))
	controller := &reportTaker{}
	shared := &sharedResources{config: Config{
		Backend: controller,
		Dir:     t.TempDir(),
		Logger:  logs.GetLogger("executor"),
		Tracer:  noop.Tracer{},
	}}
	require.NoError(t, os.Mkdir(jobsDirIn(shared.config.Dir), 0o700))

	runner := newJobRunner(shared, &job.Order{
		Pass:    job.Pass{Job: 7},
		Kind:    job.Apply,
		Source:  template.Source{Workdir: "."},
		Secrets: []string{testSecret},
		State:   []byte(initialState),
	})
	require.NoError(t, runner.openDirectory())
	t.Cleanup(runner.log.close)
	return testJob{jobRunner: runner, controller: controller, executorLog: executorLog}
}

// writeFile writes a file in the job's directory.
func (j testJob) writeFile(t *testing.T, name, content string) {
	t.Helper()
	path := filepath.Join(j.workspace.Dir, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
}

// writeState writes the state file as the job's apply would.
func (j testJob) writeState(t *testing.T, content string) {
	t.Helper()
	j.applyBegun.Store(true)
	j.writeFile(t, "work/terraform.tfstate", content)
}

// takeTexts returns the text of each unsent line of a log, and marks all as sent.
func takeTexts(log *jobLog) []string {
	var texts []string
	for {
		batch := log.nextBatch()
		texts = append(texts, textsOf(batch.lines)...)
		log.markSent(len(batch.lines))
		if !batch.more {
			return texts
		}
	}
}

func textsOf(lines []job.Line) []string {
	var texts []string
	for _, line := range lines {
		texts = append(texts, line.Text)
	}
	return texts
}
