package executor

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/loggo"
	"github.com/juju/worker/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/internal/archive"
)

// An importQueue is a controller that hands out imports, which need no engine. It takes a job's
// result only when the test reads that, so the test decides how long each job lasts.
type importQueue struct {
	Backend
	orders  chan *job.Order
	results chan job.Result

	mu sync.Mutex

	// offer is the latest that came on the stream.
	offer job.Offer
}

func newImportQueue(t *testing.T, jobCount int) *importQueue {
	t.Helper()
	source := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(source, "main.tf"), []byte(`variable "size" {}`), 0o600))
	packed, err := archive.Pack(source, 1<<20, func(string, fs.FileInfo) archive.Choice { return archive.Take })
	require.NoError(t, err)

	q := &importQueue{orders: make(chan *job.Order, jobCount), results: make(chan job.Result)}
	for id := range job.ID(jobCount) {
		q.orders <- &job.Order{
			Pass:   job.Pass{Job: id + 1},
			Kind:   job.Import,
			Source: template.Source{Archive: packed, Workdir: "."},
		}
	}
	return q
}

func (q *importQueue) Serve(
	ctx context.Context, offer func() job.Offer, offerChanged <-chan struct{}, notify func(job.Notification),
) error {
	notify(job.Notification{})
	for {
		q.mu.Lock()
		q.offer = offer()
		q.mu.Unlock()
		select {
		case <-offerChanged:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (q *importQueue) Claim(context.Context, job.Offer, string) (*job.Order, error) {
	select {
	case order := <-q.orders:
		return order, nil
	default:
		return nil, nil
	}
}

func (q *importQueue) Report(ctx context.Context, _ job.Pass, report job.Report) (job.Stop, error) {
	if report.Result == nil {
		return job.NoStop, nil
	}
	select {
	case q.results <- *report.Result:
		return job.NoStop, nil
	case <-ctx.Done():
		return job.NoStop, job.ErrAway
	}
}

// settledOffer returns the executor's offer, once the executor has nothing more to do.
func (q *importQueue) settledOffer() job.Offer {
	synctest.Wait()
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.offer
}

func newTestConfig(t *testing.T, backend Backend) Config {
	t.Setenv("PATH", t.TempDir()) // The executor is to find no engine.
	return Config{
		Backend:  backend,
		Settings: Settings{Concurrency: 2, Kinds: job.Kinds(), ExitTimeout: time.Minute},
		Dir:      t.TempDir(),
		Place:    "here",
		Guard:    func(string) []string { return nil },
		Drained:  func() {},
		Tracer:   noop.Tracer{},
		Logger:   loggo.NewContext(loggo.CRITICAL).GetLogger("executor"),
	}
}

func startExecutor(t *testing.T, config Config) *Executor {
	t.Helper()
	e, err := New(config)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, worker.Stop(e)) })
	return e
}

func TestAnExecutorClaimsAnotherJobOnlyWhenItHasRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queue := newImportQueue(t, 4)
		startExecutor(t, newTestConfig(t, queue))
		assert.Equal(t, []job.ID{1, 2}, queue.settledOffer().Jobs)

		result := <-queue.results

		assert.Equal(t, job.Succeeded, result.Status)
		assert.Equal(t, "size", result.Module.Parameters[0].Name)
		assert.Len(t, queue.settledOffer().Jobs, 2)
		assert.Len(t, queue.orders, 1)
	})
}

func TestADrainingExecutorFinishesItsJobsAndTakesNoMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queue := newImportQueue(t, 3)
		drain := make(chan struct{})
		drained := make(chan struct{}, 1)
		config := newTestConfig(t, queue)
		config.Drain = drain
		config.Drained = func() { drained <- struct{}{} }
		startExecutor(t, config)
		require.False(t, queue.settledOffer().Draining)

		close(drain)
		assert.True(t, queue.settledOffer().Draining)
		<-queue.results
		assert.Len(t, queue.settledOffer().Jobs, 1)
		assert.Empty(t, drained)

		<-queue.results
		<-drained
		assert.Len(t, queue.orders, 1)
	})
}

func TestTheNextExecutorDeliversAResultThatTheLastCouldNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queue := newImportQueue(t, 1)
		config := newTestConfig(t, queue)
		first := startExecutor(t, config)
		synctest.Wait()
		require.NoError(t, worker.Stop(first))
		foreignDir := filepath.Join(config.Dir, "jobs", "mine")
		require.NoError(t, os.Mkdir(foreignDir, 0o700))

		startExecutor(t, config)

		assert.Equal(t, job.Succeeded, (<-queue.results).Status)
		assert.Empty(t, queue.settledOffer().Jobs)
		left, err := filepath.Glob(filepath.Join(config.Dir, "jobs", "*"))
		require.NoError(t, err)
		assert.Equal(t, []string{foreignDir}, left)
	})
}

func TestAnEngineThatCannotBeRunIsRefusedAtTheStart(t *testing.T) {
	config := newTestConfig(t, &importQueue{})
	config.Engines = map[template.EngineName]string{template.Terraform: ""}
	require.NoError(t, Check(config))

	config.Engines[template.Tofu] = "no-such-tofu"
	assert.ErrorContains(t, Check(config), "cannot use no-such-tofu as tofu")
}
