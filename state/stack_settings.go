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

// noteAuthor records that a user has changed the stack's definition.
func (t *stackTx) noteAuthor(name string) {
	t.changedBy = name
	if !slices.Contains(t.authors, name) {
		t.authors = append(t.authors, name)
	}
}

// adoptPolicy sets some keys of the stack's policy, as a user typed them.
func (t *stackTx) adoptPolicy(typed map[string]string) error {
	next, err := t.Policy.With(typed)
	if err != nil {
		return invalid(err)
	}
	if loosening := t.Policy.Loosening(next); loosening != "" && t.actor.confined() {
		return refuse(errors.Forbidden, "only an admin may %s on stack %s", loosening, t.Name)
	}
	if next.CheckEvery != t.Policy.CheckEvery {
		t.checkDue = next.NextCheck(t.id, t.Now())
	}
	if next.AutoApply && !t.Policy.AutoApply {
		t.autoTried = ""
		t.changedBy = cmp.Or(t.changedBy, t.actor.name())
	}
	t.Policy = next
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
			if err := t.checkGrantedToStack(name); err != nil {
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
