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

	"github.com/croftworks/croft/worker/internal/engine"
	"github.com/croftworks/croft/worker/internal/loop"
)

type simple struct{ catacomb catacomb.Catacomb }

func (s *simple) Kill()       { s.catacomb.Kill(nil) }
func (s *simple) Wait() error { return s.catacomb.Wait() }

func running(work func(context.Context) error) dependency.Manifold {
	return engine.Alone(func() (*simple, error) {
		s := &simple{}
		return s, loop.Start(&s.catacomb, work)
	})
}

func TestWorkerThatFailsIsRestartedAloneWithBackOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, err := engine.Start(loggo.NewContext(loggo.ERROR).GetLogger("test"), dependency.Manifolds{
			"failing": running(func(context.Context) error { return errors.New("broken") }),
			"steady":  running(func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }),
		})
		if err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Minute)
		workers := e.Describe().Workers
		if failing := workers[0]; failing.Restarts < 5 || failing.Restarts > 12 || failing.LastError != "broken" {
			t.Errorf("%+v", failing)
		}
		if steady := workers[1]; steady.Restarts != 0 || steady.State != "started" {
			t.Errorf("%+v", steady)
		}
		if err := worker.Stop(e); err != nil {
			t.Error(err)
		}
	})
}
