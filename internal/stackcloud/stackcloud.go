// Package stackcloud has the interface between two layers that may not import each other: the
// cloud type terraform, whose instances are stacks, and the database that keeps those stacks.
package stackcloud

import (
	"context"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/internal/watcher"
)

// RunningVariable is the boolean that a template declares if it can turn its machine off.
const RunningVariable = "croft_running"

// Instances gives access to the stacks that are the instances of one model's cloud. The name of
// such a stack is the id of its instance.
type Instances interface {
	// Template returns the version of a template that ref names.
	Template(ctx context.Context, ref template.Ref) (template.Template, error)

	// Apply creates an instance's stack if need be, and returns the id of the job that applies
	// the stack. That is the job already under way, or else a new job with the given settings.
	// Apply returns 0 if the stack has already been applied.
	Apply(ctx context.Context, id instance.ID, settings stack.Settings) (job.ID, error)

	// SetRunning returns the id of a job that the caller waits for, before it calls again. That is one which is
	// under way, or an apply with a new value of RunningVariable. It returns 0 once that value has been applied.
	SetRunning(ctx context.Context, id instance.ID, running bool) (job.ID, error)

	// Destroy takes the next step towards destroying an instance's stack, and returns the id of a
	// job. The caller waits for that job to end, and then calls Destroy again. The job is either
	// an apply that Destroy has canceled, or a destroy. Destroy returns 0 once the stack is gone.
	// The tags are those that the executor of a destroy must have.
	Destroy(ctx context.Context, id instance.ID, tags job.Tags) (job.ID, error)

	// Get returns the instance of a stack that has been applied. For any other stack the error
	// says why there is no instance, and it is errors.NotFound if the stack does not exist.
	Get(ctx context.Context, id instance.ID) (instance.Instance, error)

	// List returns an instance for each of the stacks.
	List(ctx context.Context) ([]instance.Instance, error)

	// WatchJob returns a watcher that sends a first event, and then one whenever the job changes.
	WatchJob(id job.ID) watcher.Notify

	// Job returns the current record of a job.
	Job(ctx context.Context, id job.ID) (job.Job, error)
}
