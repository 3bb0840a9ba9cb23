package state

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/stackcloud"
	"github.com/croftworks/croft/internal/watcher"
)

// InstanceStacks returns the backend of a cloud whose instances are stacks of this model.
func (m *Model) InstanceStacks() stackcloud.Instances {
	return instanceStacks{model: m}
}

// instanceStacks implements stackcloud.Instances, which says what each method does.
type instanceStacks struct {
	model *Model
}

// provisionerName stands as the user who queued the jobs of such stacks.
const provisionerName = "provisioner"

func (s instanceStacks) Template(ctx context.Context, ref template.Ref) (template.Template, error) {
	found, _, err := s.model.st.Template(ctx, ref)
	return found, err
}

func (s instanceStacks) WatchJob(id job.ID) watcher.Notify {
	return s.model.st.WatchJob(id)
}

func (s instanceStacks) Job(ctx context.Context, id job.ID) (job.Job, error) {
	return withResult(ctx, s.model.st.read, func(t *tx) (job.Job, error) {
		j, err := t.requireJob(id)
		if err != nil {
			return job.Job{}, err
		}
		return j.Job, nil
	})
}

func (s instanceStacks) Apply(ctx context.Context, id instance.ID, settings stack.Settings) (job.ID, error) {
	return withResult(ctx, s.model.write, func(m *modelTx) (job.ID, error) {
		t, err := m.findInstanceStack(id)
		if err != nil {
			return 0, err
		}
		if t == nil {
			t, err = m.addStack(string(id), stack.Edit{Set: settings})
			if err != nil {
				return 0, err
			}
		}
		return t.applyInstance(settings)
	})
}

func (t *stackTx) applyInstance(settings stack.Settings) (job.ID, error) {
	_, whyNotRunning := t.asInstance()
	if isDatabaseError(whyNotRunning) {
		return 0, whyNotRunning
	}
	if whyNotRunning == nil {
		return 0, nil
	}
	if t.Job != 0 && t.Status != stack.Locked {
		return t.Job, nil
	}

	unrecorded, err := t.unrecordedResources()
	if err != nil {
		return 0, err
	}
	if len(unrecorded) > 0 {
		return 0, refuse(errors.NotValid, "the state of stack %s lacks %s, which another apply would create again; see: %s",
			t.Name, text.Count(len(unrecorded), "resource"), t.command("show"))
	}

	// A repeated apply may replace a server whose agent has joined. Each try takes fresh user data,
	// but that has the same join secret, so the new server's agent must be let in with it.
	mayRejoin := t.Status != stack.New
	if err := t.Exec(`UPDATE attempts SET armed = $2 WHERE token = $1`, t.Instance.Tags.Token(), mayRejoin); err != nil {
		return 0, err
	}

	// A later try has only the cloud's present settings, and so a template that has been mended.
	return t.queueForProvisioner(job.Apply, stack.Edit{
		Set:            settings,
		UnsetVariables: slices.Collect(maps.Keys(t.Variables)),
		UnsetTags:      slices.Collect(maps.Keys(t.Tags)),
	})
}

func (s instanceStacks) SetRunning(ctx context.Context, id instance.ID, running bool) (job.ID, error) {
	return withResult(ctx, s.model.write, func(m *modelTx) (job.ID, error) {
		t, err := m.findInstanceStack(id)
		if err != nil {
			return 0, err
		}
		switch {
		case t == nil:
			return 0, errors.NotFoundf("stack %s", id)
		case t.Job != 0 && t.Status != stack.Locked:
			return t.Job, nil
		case t.Status == stack.Applied && t.isTurnedOff() != running:
			return 0, nil
		}

		// A template may give a machine a new server for its old disk, and that one's agent must be let in.
		if err := t.Exec(`UPDATE attempts SET armed = $2 WHERE token = $1`, t.Instance.Tags.Token(), running); err != nil {
			return 0, err
		}
		return t.queueForProvisioner(job.Apply, stack.Edit{Typed: map[string]string{stackcloud.RunningVariable: strconv.FormatBool(running)}})
	})
}

func (t *stackTx) isTurnedOff() bool {
	return string(t.Variables[stackcloud.RunningVariable]) == "false"
}

func (s instanceStacks) Destroy(ctx context.Context, id instance.ID, tags job.Tags) (job.ID, error) {
	return withResult(ctx, s.model.write, func(m *modelTx) (job.ID, error) {
		t, err := m.findInstanceStack(id)
		if err != nil || t == nil {
			return 0, err
		}
		return t.destroyInstance(tags)
	})
}

func (t *stackTx) destroyInstance(tags job.Tags) (job.ID, error) {
	if t.Status == stack.Locked {
		return 0, t.checkNotBusy()
	}
	if t.Job != 0 {
		j, err := t.requireJob(t.Job)
		if err != nil {
			return 0, err
		}
		if j.Kind == job.Destroy {
			return j.ID, nil
		}
		return j.ID, t.cancelJob(j, job.Interrupt, "the "+provisionerName)
	}

	current, err := t.stateVersion(t.State.Number)
	if err != nil {
		return 0, err
	}
	if current.Resources == 0 {
		return 0, t.removeStack(false)
	}
	return t.queueForProvisioner(job.Destroy, stack.Edit{
		Set:       stack.Settings{Tags: tags},
		UnsetTags: slices.Collect(maps.Keys(t.Tags)),
	})
}

func (t *stackTx) queueForProvisioner(kind job.Kind, edit stack.Edit) (job.ID, error) {
	if err := t.checkNotBusy(); err != nil {
		return 0, err
	}
	wanted := NewJob{Kind: kind, Options: job.Options{Destroy: kind == job.Destroy}, Edit: edit, By: provisionerName}

	// Such a stack declares no machine, so it needs no addresses of controllers.
	return t.queueWithOwnPlan(wanted, agentSource{})
}

func (s instanceStacks) Get(ctx context.Context, id instance.ID) (instance.Instance, error) {
	return withResult(ctx, s.model.read, func(m *modelTx) (instance.Instance, error) {
		t, err := m.findInstanceStack(id)
		if err != nil {
			return instance.Instance{}, err
		}
		if t == nil {
			return instance.Instance{}, errors.NotFoundf("stack %s", id)
		}
		return t.asInstance()
	})
}

func (s instanceStacks) List(ctx context.Context) ([]instance.Instance, error) {
	return withResult(ctx, s.model.read, func(m *modelTx) ([]instance.Instance, error) {
		stacks, err := m.allStacks()
		if err != nil {
			return nil, err
		}
		var all []instance.Instance
		for _, t := range stacks {
			if t.Instance == nil {
				continue
			}
			// A stack that does not run is listed too, as unfinished.
			listed, whyNotRunning := t.asInstance()
			if isDatabaseError(whyNotRunning) {
				return nil, whyNotRunning
			}
			all = append(all, listed)
		}
		return all, nil
	})
}

// asInstance returns the stack as an instance. If the instance does not run, it is returned as
// unfinished, beside an error that says why.
func (t *stackTx) asInstance() (instance.Instance, error) {
	result := instance.Instance{ID: instance.ID(t.Name), Tags: t.Instance.Tags, Zone: t.Instance.Zone, Power: instance.Unfinished}
	if t.Status != stack.Applied {
		return result, refuse(ErrConflict, "stack %s is %s", t.Name, t.Status)
	}
	if t.isTurnedOff() {
		result.Power = instance.Off
		return result, nil
	}

	current, err := t.currentState()
	if err != nil {
		return result, err
	}
	source, err := t.templateAt(t.Template)
	if err != nil {
		return result, err
	}

	outputs, unusable := current.Machines()
	for _, key := range source.Machines {
		if output, ok := outputs[key]; ok {
			result.Power = instance.On
			result.Addresses = output.Addresses
			return result, nil
		}
		if unusable[key] != nil {
			return result, refuse(errors.NotValid, "the entry %s in the output %s is of no use: %v",
				key, template.MachinesOutput, unusable[key])
		}
	}
	return result, refuse(errors.NotValid, "template %s was applied, and its machine is absent from the output %s",
		t.Template, template.MachinesOutput)
}
