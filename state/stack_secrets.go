package state

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/core/template"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state/internal/store"
)

// This file says what must be masked for a stack. That is more than what is secret now, since a
// resource that was made with a secret outlives it.

// A secretHistory is what a stack remembers of the secrets that it has had.
type secretHistory struct {
	Values inventory.FormerSecrets `json:"values"`

	// Variables has the last value that each variable had while it was sensitive. A variable is
	// hidden for as long as it keeps that value, even if the template no longer calls it sensitive
	// and the value is too short to mask.
	Variables template.Values `json:"variables"`
}

func (t *stackTx) secretHistoryLabel() string {
	return t.label("the former secrets")
}

func (t *stackTx) readSecretHistory() (secretHistory, error) {
	sealed, err := store.Value[[]byte](t, `SELECT former FROM stacks WHERE id = $1`, t.id)
	if err != nil {
		return secretHistory{}, err
	}
	history := secretHistory{Variables: template.Values{}}
	if len(sealed) == 0 {
		return history, nil
	}
	if err := t.st.keys.unsealJSON(t.secretHistoryLabel(), sealed, &history); err != nil {
		return secretHistory{}, err
	}
	return history, nil
}

// settingsValues are the values in some settings, and in their credentials.
type settingsValues struct {
	// secret has the secret keys of the credentials, and the sensitive variables.
	secret []string

	// plain has the other keys of the credentials.
	plain []string
}

func (t *stackTx) valuesIn(settings stack.Settings, module template.Module) (settingsValues, error) {
	names, err := t.credentialsFor(settings)
	if err != nil {
		return settingsValues{}, err
	}

	var values settingsValues
	env := map[string]string{}
	maps.Copy(env, settings.Env)
	for _, name := range names {
		credential, err := t.credentialNamed(name)
		if err != nil {
			return settingsValues{}, err
		}
		secret, plain := credential.secrets.Split(credential.plainKeys)
		values.secret = append(values.secret, secret...)
		values.plain = append(values.plain, plain...)
		maps.Copy(env, credential.secrets)
	}

	// A sensitive variable can also be set through the environment, as TF_VAR_NAME.
	values.secret = append(values.secret, module.Secrets(settings.Values())...)
	values.secret = append(values.secret, settings.Inputs.Secrets()...)
	values.secret = append(values.secret, module.SecretsInEnvironment(env)...)
	return values, nil
}

// rememberSecrets adds the stack's present secrets to its history. It must be called before they change.
func (t *stackTx) rememberSecrets() error {
	source, err := t.templateAt(t.Template)
	if err != nil {
		return err
	}
	values, err := t.valuesIn(t.Settings, source.Module)
	if err != nil {
		return err
	}
	sensitive := template.Values{}
	for _, parameter := range source.Parameters {
		value, isSet := t.Variables[parameter.Name]
		if isSet && parameter.Sensitive {
			sensitive[parameter.Name] = value
		}
	}
	return t.addToSecretHistory(values.secret, sensitive)
}

// addToSecretHistory has the stack go on masking some secrets, and hiding the values of some variables.
func (t *stackTx) addToSecretHistory(secrets []string, sensitive template.Values) error {
	if len(secrets) == 0 && len(sensitive) == 0 {
		return nil
	}

	history, err := t.readSecretHistory()
	if err != nil {
		return err
	}
	maps.Copy(history.Variables, sensitive)
	history.Values = history.Values.WithRetired(secrets, t.Now(), t.secretFinder())
	sealed, err := t.st.keys.sealJSON(t.secretHistoryLabel(), history)
	if err != nil {
		return err
	}
	return t.Exec(`UPDATE stacks SET former = $2 WHERE id = $1`, t.id, sealed)
}

// secretFinder returns a function that reports whether the current state has a secret in it. Such a
// secret is never dropped from the history. The state is only read when the function is first
// called, and a state that cannot be read may have any secret.
func (t *stackTx) secretFinder() func(secret string) bool {
	readState := sync.OnceValues(func() (string, error) {
		file, err := t.stateFile(t.State.Number)
		return string(file), err
	})
	return func(secret string) bool {
		file, err := readState()
		return err != nil || text.NewMasker(secret).Finds(file)
	}
}

// rememberSecretsOfStacksUsing has each stack that may use a credential remember its secrets.
func (t *tx) rememberSecretsOfStacksUsing(credential string) error {
	rows, err := t.stacksWhere(`TRUE`)
	if err != nil {
		return err
	}
	for _, row := range rows {
		// A stack that is an instance has the credential of its cloud, which may be this one.
		if row.Instance == nil && !slices.Contains(row.Credentials, credential) {
			continue
		}
		m, err := t.modelWithUUID(row.modelUUID)
		if err != nil {
			return err
		}
		if err := m.forStack(row).rememberSecrets(); err != nil {
			return err
		}
	}
	return nil
}

// knownSecrets returns all that the stack's state and resources may hold: its present secrets, and
// its earlier ones. An earlier value that a credential now has as plain is left out.
func (t *stackTx) knownSecrets() ([]string, error) {
	source, err := t.templateAt(t.Template)
	if err != nil {
		return nil, err
	}
	present, err := t.valuesIn(t.Settings, source.Module)
	if err != nil {
		return nil, err
	}
	history, err := t.readSecretHistory()
	if err != nil {
		return nil, err
	}
	return append(present.secret, history.Values.Since(time.Time{}, present.plain)...), nil
}

// secretsForJob returns what a job must mask, given its own settings and module. The join secrets of
// its machines are not among them.
func (t *stackTx) secretsForJob(settings stack.Settings, module template.Module) ([]string, error) {
	known, err := t.knownSecrets()
	if err != nil {
		return nil, err
	}
	own, err := t.valuesIn(settings, module)
	if err != nil {
		return nil, err
	}
	return sortedUnique(append(known, own.secret...)), nil
}

// masker hides the stack's present and earlier secrets, and the join secrets of its machines.
func (t *stackTx) masker() (text.Masker, error) {
	secrets, err := t.knownSecrets()
	if err != nil {
		return text.Masker{}, err
	}
	joinSecrets, err := t.joinSecrets()
	if err != nil {
		return text.Masker{}, err
	}
	return text.NewMasker(append(secrets, joinSecrets...)...), nil
}

// maskResourceIDs hides the secrets that the ids of some resources may have in them.
func (t *stackTx) maskResourceIDs(resources []stack.Resource) error {
	masker, err := t.masker()
	if err != nil {
		return err
	}
	for i := range resources {
		resources[i].ID = masker.Mask(resources[i].ID)
	}
	return nil
}

// withHiddenVariables returns a copy of the stack's module in which more variables count as
// sensitive: each that still has the value which it had while it was sensitive, and each whose value
// has a secret in it.
func (t *stackTx) withHiddenVariables(module template.Module) (template.Module, error) {
	history, err := t.readSecretHistory()
	if err != nil {
		return template.Module{}, err
	}
	masker, err := t.masker()
	if err != nil {
		return template.Module{}, err
	}

	module.Parameters = slices.Clone(module.Parameters)
	if module.Absent {
		for _, name := range slices.Sorted(maps.Keys(t.Variables)) {
			module.Parameters = append(module.Parameters, template.Parameter{Name: name, Sensitive: true})
		}
	}
	for i, parameter := range module.Parameters {
		value, isSet := t.Variables[parameter.Name]
		if !isSet {
			continue
		}
		former, wasSensitive := history.Variables[parameter.Name]
		keepsSensitiveValue := wasSensitive && sameJSON(value, former)
		containsSecret := masker.Mask(string(value)) != string(value)
		if keepsSensitiveValue || containsSecret {
			module.Parameters[i].Sensitive = true
		}
	}
	return module, nil
}

// sameJSON reports whether two texts of JSON differ only in white space.
func sameJSON(a, b json.RawMessage) bool {
	// Marshal writes both compactly, and with the same escapes.
	compactA, err := json.Marshal(a)
	if err != nil {
		return false
	}
	compactB, err := json.Marshal(b)
	if err != nil {
		return false
	}
	return bytes.Equal(compactA, compactB)
}

// isSensitive reports whether a module has a sensitive variable of some name.
func isSensitive(module template.Module, variable string) bool {
	parameter, err := module.Parameter(variable)
	return err == nil && parameter.Sensitive
}
