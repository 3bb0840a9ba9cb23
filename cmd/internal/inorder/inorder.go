// Package inorder does some work for each stack of a graph, once the stacks before it have had theirs.
package inorder

import (
	"context"
	"sync"

	"github.com/croftworks/croft/core/stack"
)

// Run calls work for each stack of a graph without cycles, side by side unless oneAtATime is set. A failure
// stops only what comes after that stack. Run returns the stacks that it has skipped, each with the stack
// whose failure was the cause, or with "" if ctx had ended.
func Run(ctx context.Context, graph stack.Graph, oneAtATime bool, work func(name string) error) (skipped map[string]string) {
	order := graph.Order()
	tasks := make(map[string]*task, len(order))
	for _, name := range order {
		tasks[name] = &task{name: name, done: make(chan struct{})}
	}

	var running sync.WaitGroup
	for _, name := range order {
		var before []*task
		for _, needed := range graph[name] {
			if earlier, isInGraph := tasks[needed]; isInGraph {
				before = append(before, earlier)
			}
		}
		running.Go(func() { tasks[name].run(ctx, before, work) })
		if oneAtATime {
			running.Wait()
		}
	}
	running.Wait()

	skipped = map[string]string{}
	for name, t := range tasks {
		if t.isSkipped {
			skipped[name] = t.failed
		}
	}
	return skipped
}

// A task is the work for one stack. Its other fields may be read once done is closed.
type task struct {
	name string
	done chan struct{}

	isSkipped bool

	// failed names the stack whose work has failed: this one, or one before it. It is empty if none has.
	failed string
}

func (t *task) run(ctx context.Context, before []*task, work func(name string) error) {
	defer close(t.done)
	for _, earlier := range before {
		<-earlier.done
		if earlier.failed != "" {
			t.isSkipped = true
			t.failed = earlier.failed
			return
		}
	}

	if ctx.Err() != nil {
		t.isSkipped = true
		return
	}
	if err := work(t.name); err != nil {
		t.failed = t.name
	}
}
