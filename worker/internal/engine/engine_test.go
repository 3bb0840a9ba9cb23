package engine_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/catacomb"
	"github.com/juju/worker/v3/dependency"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/report"
	"github.com/croftworks/croft/worker/internal/engine"
	"github.com/croftworks/croft/worker/internal/loop"
)

// A funcWorker runs one function.
type funcWorker struct{ catacomb catacomb.Catacomb }

func (w *funcWorker) Kill()       { w.catacomb.Kill(nil) }
func (w *funcWorker) Wait() error { return w.catacomb.Wait() }

func startFuncWorker(work func(context.Context) error) (*funcWorker, error) {
	w := &funcWorker{}
	if err := loop.Start(&w.catacomb, work); err != nil {
		return nil, err
	}
	return w, nil
}

func manifoldOf(work func(context.Context) error) dependency.Manifold {
	return engine.Standalone(func() (*funcWorker, error) { return startFuncWorker(work) })
}

func runUntilKilled(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func startEngine(t *testing.T, manifolds dependency.Manifolds) *engine.Engine {
	t.Helper()
	e, err := engine.Start(loggo.NewContext(loggo.ERROR).GetLogger("test"), manifolds)
	require.NoError(t, err)
	t.Cleanup(func() { _ = worker.Stop(e) })
	return e
}

func TestAWorkerThatFailsIsRestartedAloneWithBackOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := startEngine(t, dependency.Manifolds{
			"failing": manifoldOf(func(context.Context) error { return errors.New("broken") }),
			"steady":  manifoldOf(runUntilKilled),
		})

		time.Sleep(time.Minute)

		// Nine delays that double from 0.1 s take 51 s. The library adds jitter.
		workers := e.Describe().Workers
		assert.InDelta(t, 9, workers[0].Restarts, 1)
		assert.Equal(t, "broken", workers[0].LastError)
		assert.Equal(t, report.Worker{Name: "steady", State: "started"}, workers[1])
	})
}

func TestAWorkerIsRestartedWithItsDependencyWhoseErrorIsRemembered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failures := make(chan error)
		e := startEngine(t, dependency.Manifolds{
			"base": manifoldOf(func(ctx context.Context) error {
				select {
				case err := <-failures:
					return err
				case <-ctx.Done():
					return nil
				}
			}),
			"user": engine.DependingOn("base", func(*funcWorker) (*funcWorker, error) {
				return startFuncWorker(runUntilKilled)
			}),
		})
		time.Sleep(time.Second)
		restartsBefore := e.Describe().Workers[1].Restarts

		failures <- errors.New("broken")
		time.Sleep(time.Second)

		assert.Equal(t, []report.Worker{
			{Name: "base", State: "started", Restarts: 1, LastError: "broken"},
			{Name: "user", State: "started", Restarts: restartsBefore + 1},
		}, e.Describe().Workers)
	})
}

func TestAStartThatIsCalledOffReplacesNoError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failures := make(chan error)
		failOnRequest := func(ctx context.Context) error {
			select {
			case err := <-failures:
				return err
			case <-ctx.Done():
				return nil
			}
		}
		e := startEngine(t, dependency.Manifolds{
			"base": manifoldOf(failOnRequest),
			"user": engine.DependingOn("base", func(*funcWorker) (*funcWorker, error) {
				return nil, errors.New("cannot start")
			}),
		})
		time.Sleep(time.Minute)

		// The user is waiting for its next start, which the end of its dependency calls off.
		failures <- errors.New("broken")
		synctest.Wait()

		assert.Equal(t, "cannot start", e.Describe().Workers[1].LastError)
	})
}

func TestAWorkerThatIsFencedOffEndsTheEngine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := startEngine(t, dependency.Manifolds{"steady": manifoldOf(runUntilKilled)})

		require.NoError(t, e.Install("fenced", manifoldOf(func(context.Context) error { return provision.ErrFenced })))

		assert.ErrorIs(t, e.Wait(), provision.ErrFenced)
	})
}

func TestInstallingANameAgainChangesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := startEngine(t, dependency.Manifolds{"steady": manifoldOf(runUntilKilled)})

		require.NoError(t, e.Install("steady", manifoldOf(func(context.Context) error { return errors.New("broken") })))
		time.Sleep(time.Second)

		assert.Equal(t, []report.Worker{{Name: "steady", State: "started"}}, e.Describe().Workers)
	})
}
