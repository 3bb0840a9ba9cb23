package state

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/core/work"
)

// This file says what must be masked, for a stack and for a machine. That is more than what is
// secret now, since what was made with a secret outlives it.

// A secretHistory is what a stack remembers of the secrets that it has had.
type secretHistory struct {
	Values inventory.FormerSecrets `json:"values"`

	// Variables has the last value that each variable had while it was sensitive. For as long as it keeps
	// that value it is hidden, even if the template no longer calls it sensitive, and it is too short to mask.
	Variables template.Values `json:"variables"`
}

func (t *stackTx) secretHistory() (secretHistory, error) {
	history := secretHistory{Variables: template.Values{}}
	sealed, err := one[[]byte](t.tx, `SELECT former FROM stacks WHERE id = $1`, t.id)
	if err != nil || len(sealed) == 0 {
		return history, err
	}
	err = t.st.keys.unsealJSON(t.place("the former secrets"), sealed, &history)
	return history, err
}

// secretsIn returns the values of the credentials and of the sensitive variables in some settings,
// and those values of the credentials that are plain.
func (t *stackTx) secretsIn(settings stack.Settings, module template.Module) (secrets, plain []string, err error) {
	names, err := t.credentials(settings)
	if err != nil {
		return nil, nil, err
	}
	env := map[string]string{}
	maps.Copy(env, settings.Env)
	for _, name := range names {
		credential, err := t.credential(name)
		if err != nil {
			return nil, nil, err
		}
		itsSecrets, itsPlain := credential.secrets.Split(credential.plain)
		secrets = append(secrets, itsSecrets...)
		plain = append(plain, itsPlain...)
		maps.Copy(env, credential.secrets)
	}
	return slices.Concat(secrets, module.Secrets(settings.Variables), module.SecretsInEnvironment(env)), plain, nil
}

// rememberSecrets adds the stack's present secrets to its history. It must be called before they change.
func (t *stackTx) rememberSecrets() error {
	source, err := t.template(t.Template)
	if err != nil {
		return err
	}
	secrets, _, err := t.secretsIn(t.Settings, source.Module)
	if err != nil {
		return err
	}
	sensitive := template.Values{}
	for _, p := range source.Parameters {
		if value, set := t.Variables[p.Name]; set && p.Sensitive {
			sensitive[p.Name] = value
		}
	}
	if len(secrets) == 0 && len(sensitive) == 0 {
		return nil
	}
	history, err := t.secretHistory()
	if err != nil {
		return err
	}
	maps.Copy(history.Variables, sensitive)
	history.Values = history.Values.With(secrets, t.now, t.stateHolds())
	return t.exec(`UPDATE stacks SET former = $2 WHERE id = $1`, t.id, t.st.keys.sealJSON(t.place("the former secrets"), history))
}

// stateHolds returns a function that reports whether the current state has a secret in it. It reads
// the state only when it is first asked, and a state that cannot be read may have any.
func (t *stackTx) stateHolds() func(secret string) bool {
	read := sync.OnceValues(func() (string, error) {
		file, err := t.stateFile(t.State.Number)
		return string(file), err
	})
	return func(secret string) bool {
		file, err := read()
		return err != nil || text.NewMasker(secret).Finds(file)
	}
}

// rememberSecretsOfUsers has each stack that uses a credential remember its secrets.
func (t *tx) rememberSecretsOfUsers(credential string) error {
	all, err := t.stacks(`TRUE`)
	if err != nil {
		return err
	}
	for _, row := range all {
		// An instance has the credential of its cloud.
		if row.Instance == nil && !slices.Contains(row.Credentials, credential) {
			continue
		}
		m := t.st.Model(row.model)
		remember := m.within(m.Stack(row.Name).within((*stackTx).rememberSecrets))
		if err := remember(t); err != nil {
			return err
		}
	}
	return nil
}

// knownSecrets returns all that the stack's state and resources may hold: its present secrets, and its earlier ones.
func (t *stackTx) knownSecrets() ([]string, error) {
	source, err := t.template(t.Template)
	if err != nil {
		return nil, err
	}
	secrets, plain, err := t.secretsIn(t.Settings, source.Module)
	if err != nil {
		return nil, err
	}
	history, err := t.secretHistory()
	if err != nil {
		return nil, err
	}
	return append(secrets, history.Values.Since(time.Time{}, plain)...), nil
}

// secretsForJob returns what a job with some settings must mask, but for the join secrets.
func (t *stackTx) secretsForJob(settings stack.Settings, module template.Module) ([]string, error) {
	known, err := t.knownSecrets()
	if err != nil {
		return nil, err
	}
	coming, _, err := t.secretsIn(settings, module)
	if err != nil {
		return nil, err
	}
	return slices.Compact(slices.Sorted(slices.Values(append(known, coming...)))), nil
}

// masker hides the stack's secrets, present and earlier, and its join secrets.
func (t *stackTx) masker() (text.Masker, error) {
	secrets, err := t.knownSecrets()
	if err != nil {
		return text.Masker{}, err
	}
	_, joinSecrets, err := t.userData(nil)
	if err != nil {
		return text.Masker{}, err
	}
	return text.NewMasker(append(secrets, joinSecrets...)...), nil
}

// withHiddenVariables returns the stack's module, in which a variable also counts as sensitive
// if it still has the value that it had while it was, or if its value has a secret in it.
func (t *stackTx) withHiddenVariables(module template.Module) (template.Module, error) {
	history, err := t.secretHistory()
	if err != nil {
		return module, err
	}
	masker, err := t.masker()
	if err != nil {
		return module, err
	}
	module.Parameters = slices.Clone(module.Parameters)
	for i, p := range module.Parameters {
		value, set := t.Variables[p.Name]
		if set && (sameJSON(value, history.Variables[p.Name]) || masker.Mask(string(value)) != string(value)) {
			module.Parameters[i].Sensitive = true
		}
	}
	return module, nil
}

func sameJSON(a, b json.RawMessage) bool {
	// Marshal writes both compactly, and with the same escapes.
	first, firstErr := json.Marshal(a)
	second, secondErr := json.Marshal(b)
	return firstErr == nil && secondErr == nil && b != nil && bytes.Equal(first, second)
}

// secretsToMask returns what a machine must mask in its log: the values of its recipe's credentials,
// and those that they have had since it was made. It has no use for older ones, and so never gets them.
func (t *modelTx) secretsToMask(recipe work.Recipe, made time.Time) ([]string, error) {
	var secrets []string
	for _, name := range slices.Concat(recipe.Credentials, recipe.SetupCredentials) {
		err := t.checkGranted(name)
		if errors.Is(err, errNotGranted) {
			continue
		}
		if err != nil {
			return nil, err
		}
		credential, err := t.credential(name)
		if err != nil {
			return nil, err
		}
		present, plain := credential.secrets.Split(credential.plain)
		secrets = slices.Concat(secrets, present, credential.former.Since(made, plain))
	}
	return slices.Compact(slices.Sorted(slices.Values(secrets))), nil
}
