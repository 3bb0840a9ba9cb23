package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/state"
)

// A jobQueue is a database in which some stacks each have one pending plan. No engine runs.
type jobQueue struct {
	st     *state.State
	model  *state.Model
	stacks int
}

var (
	queueTemplate = template.Ref{Name: "empty"}
	queueExecutor = job.Executor{Name: "bench", Offer: job.Offer{Place: "here", Run: "only", Kinds: job.Kinds(), Downloads: true}}
)

// measureJobClaims compares claiming a job with 10,000 pending, and with 100.
func measureJobClaims(ctx context.Context) (comparison, error) {
	const rounds = 201
	w, err := newWorkspace()
	if err != nil {
		return comparison{}, err
	}
	defer w.remove()

	var queues []*jobQueue
	for _, pending := range []int{10_000, 100} {
		st, m, err := openDefaultModel(ctx, state.Location{Path: w.path(fmt.Sprint(pending, ".db"))}, "bench")
		if err != nil {
			return comparison{}, err
		}
		defer func() { _ = st.Close() }()
		queue := &jobQueue{st: st, model: m}
		if err := queue.fill(ctx, pending); err != nil {
			return comparison{}, err
		}
		queues = append(queues, queue)
	}

	return medianOfRounds(rounds, func() (comparison, error) {
		long, err := queues[0].timeClaim(ctx)
		if err != nil {
			return comparison{}, err
		}
		short, err := queues[1].timeClaim(ctx)
		return comparison{measured: long, baseline: short}, err
	})
}

func (q *jobQueue) fill(ctx context.Context, pending int) error {
	push := state.Push{Name: queueTemplate.Name, Source: template.Source{Archive: []byte{0}, Workdir: "."}}
	if _, err := q.st.PushTemplate(ctx, "", push); err != nil {
		return err
	}
	importing, err := q.claim(ctx)
	if err != nil {
		return err
	}
	imported := job.Report{Result: &job.Result{Status: job.Succeeded, Module: &template.Module{}}}
	if _, err := q.st.Delivery(importing.Pass).Report(ctx, imported); err != nil {
		return err
	}

	for range pending {
		if err := q.addJob(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (q *jobQueue) addJob(ctx context.Context) error {
	q.stacks++
	added := q.model.Stack(fmt.Sprint("s", q.stacks))
	if err := added.Add(ctx, "", stack.Edit{Set: stack.Settings{Template: queueTemplate}}); err != nil {
		return err
	}
	_, err := added.Queue(ctx, "", state.NewJob{Kind: job.Plan})
	return err
}

func (q *jobQueue) claim(ctx context.Context) (*job.Order, error) {
	order, err := q.st.ClaimJob(ctx, queueExecutor, rand.Text())
	if err == nil && order == nil {
		return nil, errors.New("there was no job to claim")
	}
	return order, err
}

// timeClaim claims one job, and then queues another in its place.
func (q *jobQueue) timeClaim(ctx context.Context) (time.Duration, error) {
	took, err := timeOf(func() error {
		_, err := q.claim(ctx)
		return err
	})
	if err != nil {
		return 0, err
	}
	return took, q.addJob(ctx)
}
