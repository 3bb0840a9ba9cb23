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

// previewEdit returns the settings that an edit would give the stack, with their template. It
// refuses an edit that the actor may not make, or that no engine could be started with.
func (t *stackTx) previewEdit(edit stack.Edit) (stack.Settings, templateRow, error) {
	source, err := t.templateAt(cmp.Or(edit.Set.Template, t.Template))
	if err != nil {
		return stack.Settings{}, templateRow{}, err
	}
	settings, err := t.Merge(edit, source.Template)
	if err != nil {
		return stack.Settings{}, templateRow{}, invalid(err)
	}
	if err := t.checkEditIsConfined(edit, settings, source); err != nil {
		return stack.Settings{}, templateRow{}, err
	}
	if _, err := t.engineEnvironment(settings); err != nil {
		return stack.Settings{}, templateRow{}, err
	}
	return settings, source, nil
}

// confineIfOperatorSetsEnv marks the stack if an edit by an operator sets environment variables.
func (t *stackTx) confineIfOperatorSetsEnv(edit stack.Edit) {
	if t.actor.confined() && len(edit.Set.Env) > 0 {
		t.confined = true
	}
}

// adoptSettings makes some settings the stack's. If they differ from its present ones, every saved
// plan becomes stale.
func (t *stackTx) adoptSettings(settings stack.Settings, templateID job.ID) error {
	before, err := json.Marshal(t.Settings)
	if err != nil {
		return errors.Trace(err)
	}
	after, err := json.Marshal(settings)
	if err != nil {
		return errors.Trace(err)
	}
	if bytes.Equal(before, after) {
		return nil
	}

	t.Settings = settings
	t.sealedSettings = t.st.keys.seal(t.settingsLabel(), after)
	t.templateID = templateID
	t.revision++
	return nil
}

// credentialsFor returns the names of the credentials that a job with some settings gets. A stack
// that is an instance also gets the credential of its cloud.
func (t *stackTx) credentialsFor(settings stack.Settings) ([]string, error) {
	if settings.Instance == nil {
		return settings.Credentials, nil
	}
	cloud, err := t.cloudNamed(t.model.Cloud)
	if err != nil {
		return nil, err
	}
	if cloud.Credential == "" {
		return settings.Credentials, nil
	}
	return append([]string{cloud.Credential}, settings.Credentials...), nil
}

// engineEnvironment returns the environment variables that some settings give an engine: their own,
// and the keys of their credentials.
func (t *stackTx) engineEnvironment(settings stack.Settings) (map[string]string, error) {
	names, err := t.credentialsFor(settings)
	if err != nil {
		return nil, err
	}
	env := map[string]string{}
	maps.Copy(env, settings.Env)

	for _, name := range names {
		secrets, err := t.secretsOfCredential(name)
		if err != nil {
			return nil, err
		}

		// The credential of the model's own cloud needs no grant.
		if slices.Contains(settings.Credentials, name) {
			if err := t.model.checkGranted(name); err != nil {
				return nil, err
			}
		}

		for _, key := range slices.Sorted(maps.Keys(secrets)) {
			if _, taken := env[key]; taken {
				return nil, refuse(errors.NotValid, "credential %q sets %s, which the stack already has", name, key)
			}
			if err := stack.CheckEnv(key, secrets[key]); err != nil {
				return nil, invalid(errors.Annotatef(err, "credential %q", name))
			}
			env[key] = secrets[key]
		}
	}
	return env, nil
}
