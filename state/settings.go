package state

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
)

// edited returns what an edit would make of the settings, and their template.
func (t *stackTx) edited(edit stack.Edit) (stack.Settings, templateRow, error) {
	source, err := t.template(cmp.Or(edit.Set.Template, t.Template))
	if err != nil {
		return stack.Settings{}, source, err
	}
	settings, err := t.Merge(edit, source.Template)
	if err != nil {
		return settings, source, invalid(err)
	}
	if err := t.checkEdit(edit, settings, source); err != nil {
		return settings, source, err
	}
	_, err = t.environment(settings)
	return settings, source, err
}

// adopt makes settings the stack's. If they differ, every saved plan is stale.
func (t *stackTx) adopt(settings stack.Settings, template job.ID) {
	before, _ := json.Marshal(t.Settings) // both have been encoded before
	after, _ := json.Marshal(settings)
	if bytes.Equal(before, after) {
		return
	}
	t.Settings, t.templateID, t.sealed = settings, template, t.st.keys.seal(t.place("the settings"), after)
	t.revision++
}

// credentials names those that a job gets. An instance has its cloud's, which needs no grant.
func (t *stackTx) credentials(settings stack.Settings) ([]string, error) {
	if settings.Instance == nil {
		return settings.Credentials, nil
	}
	cloud, err := t.cloud(t.in.Cloud)
	if cloud.Credential == "" {
		return settings.Credentials, err
	}
	return append([]string{cloud.Credential}, settings.Credentials...), nil
}

// environment returns the variables that settings give an engine.
func (t *stackTx) environment(settings stack.Settings) (map[string]string, error) {
	env := map[string]string{}
	maps.Copy(env, settings.Env)
	names, err := t.credentials(settings)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		credential, err := t.secrets(name)
		if err != nil {
			return nil, err
		}
		if err := t.in.checkGranted(name); err != nil && slices.Contains(settings.Credentials, name) {
			return nil, err
		}
		for _, key := range slices.Sorted(maps.Keys(credential)) {
			if _, taken := env[key]; taken {
				return nil, refuse(errors.NotValid, "credential %q sets %s, which the stack already has", name, key)
			}
			if err := stack.CheckEnv(key, credential[key]); err != nil {
				return nil, invalid(errors.Annotatef(err, "credential %q", name))
			}
			env[key] = credential[key]
		}
	}
	return env, nil
}
