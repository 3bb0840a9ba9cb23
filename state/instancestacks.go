package state

import (
	"context"
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/launch"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/stackcloud"
	"github.com/croftworks/croft/internal/watcher"
)

// InstanceStacks returns the backend of a cloud whose instances are the model's stacks.
func (m *Model) InstanceStacks() stackcloud.Instances { return instanceStacks{model: m} }

type instanceStacks struct{ model *Model }

// provisionerName is who queues their jobs.
const provisionerName = "provisioner"

func (s instanceStacks) Template(ctx context.Context, ref template.Ref) (template.Template, error) {
	found, _, err := s.model.st.Template(ctx, ref)
	return found, err
}

func (s instanceStacks) WatchJob(id job.ID) watcher.Notify { return s.model.st.WatchJob(id) }

func (s instanceStacks) Job(ctx context.Context, id job.ID) (job.Job, error) {
	return reads(ctx, s.model.st, func(t *tx) (job.Job, error) {
		j, err := t.job(id)
		if err != nil {
			return job.Job{}, err
		}
		return j.Job, nil
	})
}

// instanceStack returns nil if there is no such stack, or a user added it.
func (t *modelTx) instanceStack(id instance.ID) (*stackTx, error) {
	found, err := t.stacks(`model = $1 AND name = $2`, t.UUID, id)
	if err != nil || len(found) == 0 || found[0].Instance == nil {
		return nil, err
	}
	return &stackTx{tx: t.tx, stackRow: found[0], in: t}, nil
}

func (s instanceStacks) Apply(ctx context.Context, id instance.ID, settings stack.Settings) (job.ID, error) {
	return returning(ctx, s.model.write, func(m *modelTx) (job.ID, error) {
		t, err := m.instanceStack(id)
		if err == nil && t == nil {
			t, err = m.addStack(string(id), stack.Edit{Set: settings})
		}
		if err != nil {
			return 0, err
		}
		if _, unfinished := t.instance(); unfinished == nil {
			return 0, nil
		}
		if t.Job != 0 && t.Status != stack.Locked {
			return t.Job, nil
		}
		lacking, err := t.unrecorded()
		if err != nil {
			return 0, err
		}
		if len(lacking) > 0 {
			return 0, refuse(errors.NotValid, "the state of stack %s lacks %s, which another apply would create again; see: %s",
				t.Name, text.Count(len(lacking), "resource"), t.command("show"))
		}
		// It may replace a server whose agent has joined, and the user data stays the same.
		if err := t.exec(`UPDATE attempts SET armed = $2 WHERE token = $1`, t.Instance.Tags.Token(), t.Status != stack.New); err != nil {
			return 0, err
		}
		// A later try has the cloud's present settings, and so a template that was mended.
		afresh := stack.Edit{Set: settings, UnsetVariables: slices.Collect(maps.Keys(t.Variables)), UnsetTags: slices.Collect(maps.Keys(t.Tags))}
		return t.queueOwn(job.Apply, afresh)
	})
}

func (t *stackTx) queueOwn(kind job.Kind, edit stack.Edit) (job.ID, error) {
	return t.queue(func() (*jobRow, error) {
		return t.queueFresh(NewJob{Kind: kind, Options: job.Options{Destroy: kind == job.Destroy}, Edit: edit, By: provisionerName}, launch.Controller{})
	})
}

func (s instanceStacks) Destroy(ctx context.Context, id instance.ID, tags job.Tags) (job.ID, error) {
	return returning(ctx, s.model.write, func(m *modelTx) (job.ID, error) {
		t, err := m.instanceStack(id)
		switch {
		case err != nil || t == nil:
			return 0, err
		case t.Status == stack.Locked:
			return 0, t.checkFree()
		case t.Job != 0:
			j, err := t.job(t.Job)
			if err != nil || j.Kind == job.Destroy {
				return t.Job, err
			}
			return j.ID, t.cancel(j, job.Interrupt, "the "+provisionerName)
		}
		described, err := t.describe()
		if err != nil {
			return 0, err
		}
		if described.State.Resources == 0 {
			return 0, t.remove(false)
		}
		return t.queueOwn(job.Destroy, stack.Edit{Set: stack.Settings{Tags: tags}, UnsetTags: slices.Collect(maps.Keys(t.Tags))})
	})
}

// instance returns the stack as an instance, and says why if it does not run.
func (t *stackTx) instance() (instance.Instance, error) {
	in := instance.Instance{ID: instance.ID(t.Name), Tags: t.Instance.Tags, Zone: t.Instance.Zone, Power: instance.Unfinished}
	if t.Status != stack.Applied {
		return in, refuse(ErrConflict, "stack %s is %s", t.Name, t.Status)
	}
	current, err := t.state(t.State.Number)
	if err != nil {
		return in, err
	}
	source, err := t.template(t.Template)
	if err != nil {
		return in, err
	}
	found, unusable := current.Machines()
	for _, key := range source.Machines {
		if made, ok := found[key]; ok {
			in.Power, in.Addresses = instance.On, made.Addresses
			return in, nil
		}
		if unusable[key] != nil {
			return in, refuse(errors.NotValid, "the entry %s in the output %s is of no use: %v", key, template.MachinesOutput, unusable[key])
		}
	}
	return in, refuse(errors.NotValid, "template %s was applied, and its machine is absent from the output %s", t.Template, template.MachinesOutput)
}

func (s instanceStacks) Get(ctx context.Context, id instance.ID) (instance.Instance, error) {
	return returning(ctx, s.model.read, func(m *modelTx) (instance.Instance, error) {
		t, err := m.instanceStack(id)
		if err != nil {
			return instance.Instance{}, err
		}
		if t == nil {
			return instance.Instance{}, errors.NotFoundf("stack %s", id)
		}
		return t.instance()
	})
}

func (s instanceStacks) List(ctx context.Context) (all []instance.Instance, err error) {
	err = s.model.read(ctx, func(m *modelTx) error {
		return m.eachStack(func(t *stackTx) error {
			if t.Instance == nil {
				return nil
			}
			in, err := t.instance()
			if errors.Is(err, errDatabase) {
				return err
			}
			all = append(all, in)
			return nil
		})
	})
	return all, err
}

// checkUnheld keeps users from changing a stack while it is a machine's instance.
func (t *stackTx) checkUnheld() error {
	if t.Instance == nil {
		return nil
	}
	id := machine.ID(t.Instance.Tags[instance.TagMachine])
	r, err := t.in.record(id)
	if err != nil || r == nil || r.Attempt.Token != t.Instance.Tags.Token() {
		return err
	}
	return refuse(ErrConflict, "stack %s is the instance of machine %s, and only its provisioner changes it; see: croft machine show %[2]s -m %[3]s", t.Name, id, t.in.Name)
}

// admitReplacement uses up the join that a repeated apply has armed.
func (t *modelTx) admitReplacement(r *record) error {
	if err := t.exec(`UPDATE attempts SET armed = FALSE WHERE token = $1`, r.Attempt.Token); err != nil {
		return err
	}
	return t.expectNewAgent(r)
}

// hasStack reports whether an attempt's instance is a stack, which takes new parameters
// where another instance would need a new attempt.
func (t *modelTx) hasStack(token instance.Token) (bool, error) {
	found, err := t.instanceStack(stack.NameFor(token))
	return found != nil, err
}

// keepUndestroyed gives up on the leftovers that could not be destroyed, for a model whose
// forced removal waits for their stacks. It returns the other doomed instances.
func (c *commit) keepUndestroyed(entries []entry, doomed []instance.ID) ([]instance.ID, error) {
	for _, e := range entries {
		if i := slices.Index(doomed, e.Instance); i >= 0 && e.Message != "" && !e.Requested {
			doomed, e.Kind = slices.Delete(doomed, i, i+1), harvest.Kept
			if err := c.setOutcome(e.token, settled); err != nil {
				return nil, err
			}
			if err := c.enter(e); err != nil {
				return nil, err
			}
		}
	}
	return doomed, nil
}
