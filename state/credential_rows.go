package state

import (
	"context"
	"maps"
	"slices"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/state/internal/store"
)

const listCredentialNames = `SELECT name FROM credentials ORDER BY name`

// A credentialRow is a credential with its values decrypted.
type credentialRow struct {
	name    string
	secrets model.Secrets

	// plainKeys are the keys whose values a user has marked as not secret, so they are not masked.
	plainKeys []string

	// former has the values that the present ones have replaced. They must still be masked.
	former inventory.FormerSecrets
}

func (c credentialRow) secretsLabel() string {
	return "credential " + c.name
}

func (c credentialRow) formerLabel() string {
	return "the former values of credential " + c.name
}

func (t *tx) credentialNamed(name string) (credentialRow, error) {
	type sealedRow struct {
		secrets   []byte
		former    []byte
		plainKeys []string
	}
	targets := func(row *sealedRow) []any { return []any{&row.secrets, &row.former, store.JSON(&row.plainKeys)} }
	sealed, err := store.FirstRow(t, targets, `SELECT sealed, former, plain FROM credentials WHERE name = $1`, name)
	if err != nil {
		return credentialRow{}, err
	}
	if sealed == nil {
		return credentialRow{}, t.notFoundInController("credential", name, listCredentialNames)
	}

	credential := credentialRow{name: name, plainKeys: sealed.plainKeys}
	if err := t.st.keys.unsealJSON(credential.secretsLabel(), sealed.secrets, &credential.secrets); err != nil {
		return credentialRow{}, err
	}
	if len(sealed.former) == 0 {
		return credential, nil
	}
	if err := t.st.keys.unsealJSON(credential.formerLabel(), sealed.former, &credential.former); err != nil {
		return credentialRow{}, err
	}
	return credential, nil
}

func (t *tx) saveCredential(credential credentialRow) error {
	sealedSecrets, err := t.st.keys.sealJSON(credential.secretsLabel(), credential.secrets)
	if err != nil {
		return err
	}
	sealedFormer, err := t.st.keys.sealJSON(credential.formerLabel(), credential.former)
	if err != nil {
		return err
	}
	keys := slices.Sorted(maps.Keys(credential.secrets))
	return t.Exec(`INSERT INTO credentials (name, keys, sealed, plain, former) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (name) DO UPDATE SET keys = $2, sealed = $3, plain = $4, former = $5`,
		credential.name, store.JSON(keys), sealedSecrets, store.JSON(credential.plainKeys), sealedFormer)
}

// Secrets returns the keys and values of a credential. An empty name gives none.
func (st *State) Secrets(ctx context.Context, name string) (model.Secrets, error) {
	return withResult(ctx, st.read, func(t *tx) (model.Secrets, error) {
		return t.secretsOfCredential(name)
	})
}

func (t *tx) secretsOfCredential(name string) (model.Secrets, error) {
	if name == "" {
		return model.Secrets{}, nil
	}
	credential, err := t.credentialNamed(name)
	if err != nil {
		return nil, err
	}
	return credential.secrets, nil
}

// PlainKeys returns the keys of a credential that a user has marked as not secret. A credential
// that does not exist has none.
func (st *State) PlainKeys(ctx context.Context, name string) ([]string, error) {
	return withResult(ctx, st.read, func(t *tx) ([]string, error) {
		return t.plainKeysOfCredential(name)
	})
}

func (t *tx) plainKeysOfCredential(name string) ([]string, error) {
	target := func(keys *[]string) []any { return []any{store.JSON(keys)} }
	keys, err := store.FirstRow(t, target, `SELECT plain FROM credentials WHERE name = $1`, name)
	if err != nil || keys == nil {
		return nil, err
	}
	return *keys, nil
}

// Credentials lists the credentials, without their values.
func (st *State) Credentials(ctx context.Context) ([]inventory.Credential, error) {
	targets := func(c *inventory.Credential) []any { return []any{&c.Name, store.JSON(&c.Keys), store.JSON(&c.Plain)} }
	return withResult(ctx, st.read, func(t *tx) ([]inventory.Credential, error) {
		all, err := store.Rows(t, targets, `SELECT name, keys, plain FROM credentials ORDER BY name`)
		if err != nil {
			return nil, err
		}
		for i := range all {
			credential := &all[i]

			// Some keys, such as a region's, count as plain without being marked.
			marked := credential.Plain
			credential.Plain = slices.DeleteFunc(slices.Clone(credential.Keys), func(key string) bool {
				return !model.IsPlainKey(key, marked)
			})

			credential.Grants, err = t.granteesOf(credential.Name)
			if err != nil {
				return nil, err
			}
		}
		return all, nil
	})
}

// granteesOf returns the models that may use a credential, and then the single stacks as MODEL/STACK.
func (t *tx) granteesOf(credential string) ([]string, error) {
	models, err := t.modelsGranted(credential)
	if err != nil {
		return nil, err
	}
	stacks, err := store.Values[string](t, `SELECT name || '/' || stack FROM stack_grants JOIN models ON uuid = model
		WHERE credential = $1 AND name IS NOT NULL ORDER BY 1`, credential)
	return append(models, stacks...), err
}

// modelsGranted returns the names of the models that may use a credential.
func (t *tx) modelsGranted(credential string) ([]string, error) {
	return store.Values[string](t, `SELECT name FROM grants JOIN models ON uuid = model
		WHERE credential = $1 AND name IS NOT NULL ORDER BY name`, credential)
}
