package state

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/text"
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
	_, _, err = t.environment(settings)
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

// environment returns the variables that settings give an engine, and the values
// of those that come from credentials.
func (t *stackTx) environment(settings stack.Settings) (env map[string]string, secrets []string, err error) {
	env = map[string]string{}
	maps.Copy(env, settings.Env)
	names, err := t.credentials(settings)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range names {
		credential, err := t.secrets(name)
		if err != nil {
			return nil, nil, err
		}
		if err := t.in.checkGranted(name); err != nil && slices.Contains(settings.Credentials, name) {
			return nil, nil, err
		}
		for _, key := range slices.Sorted(maps.Keys(credential)) {
			if _, taken := env[key]; taken {
				return nil, nil, refuse(errors.NotValid, "credential %q sets %s, which the stack already has", name, key)
			}
			if err := stack.CheckEnv(key, credential[key]); err != nil {
				return nil, nil, invalid(errors.Annotatef(err, "credential %q", name))
			}
			env[key] = credential[key]
		}
		secrets = append(secrets, credential.Values()...)
	}
	return env, secrets, nil
}

// masker hides the stack's credentials and join secrets and, if asked, its sensitive variables.
func (t *stackTx) masker(variablesToo bool) (text.Masker, error) {
	_, secrets, err := t.userData(nil)
	var names []string
	if err == nil {
		names, err = t.credentials(t.Settings)
	}
	for i := 0; i < len(names) && err == nil; i++ {
		var credential model.Secrets
		credential, err = t.secrets(names[i])
		secrets = append(secrets, credential.Values()...)
	}
	if err == nil && variablesToo {
		var source templateRow
		source, err = t.template(t.Template)
		secrets = append(secrets, source.Secrets(t.Variables)...)
	}
	return text.NewMasker(secrets...), err
}
