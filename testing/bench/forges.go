package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"sync/atomic"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sync/errgroup"

	"github.com/croftworks/croft/testing/parts"
)

// The labels of the pool's machines, and of the runners that are its baseline.
const (
	poolLabel = "pool"
	bareLabel = "bare"
)

// addWorkflows adds the same workflow for the pool and for the bare runners, each named as its label.
func (b *forgeBench) addWorkflows(ctx context.Context, jobs int, script string) error {
	for _, label := range []string{poolLabel, bareLabel} {
		if err := b.gitea.AddWorkflow(ctx, parts.Workflow{Name: label, Label: label, Jobs: jobs, Script: script}); err != nil {
			return err
		}
	}
	return nil
}

// timeJobs queues a workflow's jobs, and waits until all have succeeded. It returns how long that took or, unless
// holds is nil, how long it took until that condition held.
func (b *forgeBench) timeJobs(ctx context.Context, workflow string, jobs int, holds func() bool) (time.Duration, error) {
	before, err := b.gitea.CountJobs(ctx, "success")
	if err != nil {
		return 0, err
	}
	haveSucceeded := func() (bool, error) {
		count, err := b.gitea.CountJobs(ctx, "success")
		return count == before+jobs, err
	}

	began := time.Now()
	if err := b.gitea.Dispatch(ctx, workflow); err != nil {
		return 0, err
	}
	if holds == nil {
		err := poll(ctx, 200*time.Millisecond, haveSucceeded)
		return time.Since(began), err
	}
	if err := poll(ctx, 2*time.Millisecond, func() (bool, error) { return holds(), nil }); err != nil {
		return 0, err
	}
	took := time.Since(began)
	return took, poll(ctx, 200*time.Millisecond, haveSucceeded)
}

// measureFirstStep times from before a job is queued until its first step has made a file. The pool has no
// machine then, and the bare runner has been idle for long enough to poll at its slowest.
func measureFirstStep(ctx context.Context, b *forgeBench) (comparison, error) {
	const (
		rounds = 5

		// rest is how long a round pauses, besides a random part that spreads its jobs over the runner's period.
		rest   = 7 * time.Second
		period = 5 * time.Second
	)
	if err := b.addWorkflows(ctx, 1, `: >"$MARKS/began"`); err != nil {
		return comparison{}, err
	}
	if err := b.applyRunnerPool(ctx, poolLabel, 1); err != nil {
		return comparison{}, err
	}
	ctx, stopRunner := context.WithCancel(ctx)
	defer stopRunner()
	bare, err := b.startBareRunner(ctx, bareLabel)
	if err != nil {
		return comparison{}, err
	}
	defer func() {
		stopRunner()
		_ = bare.Wait() // It was killed.
	}()

	timeFirstStep := func(label, mark string) (time.Duration, error) {
		takeMark := func() bool {
			found := glob(mark)
			return len(found) > 0 && os.Remove(found[0]) == nil
		}
		return b.timeJobs(ctx, label, 1, takeMark)
	}
	random := rand.New(rand.NewPCG(1, 1))
	return medianOfRounds(rounds, func() (result comparison, err error) {
		time.Sleep(rest + time.Duration(random.Int64N(int64(period))))
		if result.baseline, err = timeFirstStep(bareLabel, bare.Dir+"/began"); err != nil {
			return comparison{}, err
		}
		time.Sleep(time.Duration(random.Int64N(int64(time.Second))))
		result.measured, err = timeFirstStep(poolLabel, b.path("home/instances/oci/volumes/*/began"))
		return result, err
	})
}

// measureBurst times from before many short jobs are queued until the last has succeeded.
func measureBurst(ctx context.Context, b *forgeBench) (comparison, error) {
	const rounds, jobs, atOnce = 1, 100, 20

	// settling is enough for the last machines of a burst to go.
	const settling = 5 * time.Second
	if err := b.addWorkflows(ctx, jobs, "sleep 1"); err != nil {
		return comparison{}, err
	}
	if err := b.applyRunnerPool(ctx, poolLabel, atOnce); err != nil {
		return comparison{}, err
	}
	return medianOfRounds(rounds, func() (result comparison, err error) {
		if result.measured, err = b.timeJobs(ctx, poolLabel, jobs, nil); err != nil {
			return comparison{}, err
		}
		time.Sleep(settling)
		result.baseline, err = b.timeBareBurst(ctx, jobs, atOnce)
		return result, err
	})
}

// timeBareBurst times jobs on runners for one job each, which some loops register and start in turn.
func (b *forgeBench) timeBareBurst(ctx context.Context, jobs, loops int) (time.Duration, error) {
	runOne := func(int) error {
		runner, err := b.startBareRunner(ctx, bareLabel, "--ephemeral")
		if err != nil {
			return err
		}
		return errors.Trace(runner.Wait())
	}
	var runners errgroup.Group
	runners.Go(func() error { return inParallel(make([]int, jobs), loops, runOne) })
	took, err := b.timeJobs(ctx, bareLabel, jobs, nil)
	if err != nil {
		return 0, err
	}
	return took, runners.Wait()
}

// benchmarkIdleCalls counts the calls of ten pools without jobs for some minutes, and scales that to an hour.
func benchmarkIdleCalls(ctx context.Context) ([]row, error) {
	const length = time.Minute
	var calls int
	countCalls := func(ctx context.Context, b *forgeBench) (_ comparison, err error) {
		calls, err = b.countIdleCalls(ctx, length)
		return comparison{}, err
	}
	if _, err := onGitea(countCalls)(ctx); err != nil {
		return nil, err
	}
	return []row{limitRow("forges: calls in an idle hour, 10 pools", number(calls*int(time.Hour/length)), number(3600))}, nil
}

func (b *forgeBench) countIdleCalls(ctx context.Context, length time.Duration) (int, error) {
	target, err := url.Parse(b.gitea.URL)
	if err != nil {
		return 0, errors.Trace(err)
	}
	var calls atomic.Int64
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.ErrorLog = log.New(io.Discard, "", 0) // The controller's last call is cut off.
	counter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		forward.ServeHTTP(w, r)
	}))
	defer counter.Close()

	// The pools of an organisation and those of its repository have a queue each.
	scopes := []string{parts.GiteaOrganisation, parts.GiteaRepository}
	fleet := "pools:"
	for i := range 10 {
		fleet += fmt.Sprintf(runnerPool, fmt.Sprint("pool", i), 1, counter.URL+"/"+scopes[i%len(scopes)])
	}
	if err := b.applyFleet(ctx, fleet); err != nil {
		return 0, err
	}
	time.Sleep(10 * time.Second) // The first calls of each client find the API.
	calls.Store(0)
	time.Sleep(length)
	counted := int(calls.Load())
	return counted, b.croft(ctx, "down", "--destroy", "--yes")
}
