// Package stackcloud is the contract between the terraform cloud, whose instances are stacks,
// and the database that keeps those stacks.
package stackcloud

import (
	"context"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/internal/watcher"
)

// Instances are those of a model's stacks that are instances. The name of each is its id.
type Instances interface {
	// Template returns a version of a template.
	Template(ctx context.Context, ref template.Ref) (template.Template, error)

	// Apply creates a stack if need be, and returns the job that applies it: one that is
	// under way, or a new one with these settings. It returns 0 once the stack is applied.
	Apply(ctx context.Context, id instance.ID, settings stack.Settings) (job.ID, error)

	// Destroy takes a stack one step towards its end. It returns the job to wait for,
	// which is an apply that it has canceled or a destroy, or 0 once the stack is gone.
	Destroy(ctx context.Context, id instance.ID, tags job.Tags) (job.ID, error)

	// Get returns a stack that is applied as an instance, or says why it is none.
	Get(ctx context.Context, id instance.ID) (instance.Instance, error)
	List(ctx context.Context) ([]instance.Instance, error)

	WatchJob(id job.ID) watcher.Notify
	Job(ctx context.Context, id job.ID) (job.Job, error)
}
