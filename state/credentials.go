package state

import (
	"context"
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state/internal/store"
)

// A credentialRow is a credential with its values.
type credentialRow struct {
	name    string
	secrets model.Secrets

	// plain has the keys that a user has marked as no secrets.
	plain []string

	// former has the values that the present ones have replaced.
	former inventory.FormerSecrets
}

func (c credentialRow) place() string       { return "credential " + c.name }
func (c credentialRow) formerPlace() string { return "the former values of credential " + c.name }

func (t *tx) credential(name string) (credentialRow, error) {
	type stored struct {
		sealed, former []byte
		plain          []string
	}
	row, err := first(t, func(s *stored) []any { return []any{&s.sealed, &s.former, store.JSON(&s.plain)} },
		`SELECT sealed, former, plain FROM credentials WHERE name = $1`, name)
	if err != nil {
		return credentialRow{}, err
	}
	if row == nil {
		return credentialRow{}, t.unknown("credential", name, `SELECT name FROM credentials ORDER BY name`)
	}
	c := credentialRow{name: name, plain: row.plain}
	if err := t.st.keys.unsealJSON(c.place(), row.sealed, &c.secrets); err != nil {
		return credentialRow{}, err
	}
	if len(row.former) > 0 {
		if err := t.st.keys.unsealJSON(c.formerPlace(), row.former, &c.former); err != nil {
			return credentialRow{}, err
		}
	}
	return c, nil
}

func (t *tx) saveCredential(c credentialRow) error {
	return t.exec(`INSERT INTO credentials (name, keys, sealed, plain, former) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (name) DO UPDATE SET keys = $2, sealed = $3, plain = $4, former = $5`,
		c.name, store.JSON(slices.Sorted(maps.Keys(c.secrets))), t.st.keys.sealJSON(c.place(), c.secrets),
		store.JSON(c.plain), t.st.keys.sealJSON(c.formerPlace(), c.former))
}

// CredentialChange says what is to be set of a credential. A field that is nil leaves that part as it
// is, and one that is only empty clears it.
type CredentialChange struct {
	// Secrets replace all its keys.
	Secrets model.Secrets

	// Grants name the models that may use it.
	Grants []string

	// Plain names the keys that are no secrets.
	Plain []string
}

// SetCredential stores a credential or changes it, and resumes the models that it had suspended.
func (st *State) SetCredential(ctx context.Context, name string, change CredentialChange) error {
	if err := inventory.ValidateName("credential", name); err != nil {
		return invalid(err)
	}
	if change.Secrets != nil {
		if err := change.Secrets.Validate(); err != nil {
			return invalid(err)
		}
	}
	return st.write(ctx, func(t *tx) error {
		c, err := t.credential(name)
		switch {
		case errors.Is(err, errors.NotFound) && change.Secrets != nil:
			c = credentialRow{name: name}
		case err != nil:
			return err
		default:
			if err := t.rememberSecretsOfUsers(name); err != nil {
				return err
			}
		}
		if c, err = t.changedCredential(c, change); err != nil {
			return err
		}
		if err := t.saveCredential(c); err != nil {
			return err
		}
		if err := t.notifyGrantees(name); err != nil {
			return err
		}
		if change.Grants != nil {
			if err := t.replaceGrants(name, change.Grants); err != nil {
				return err
			}
		}
		return t.touchCloudsOf(name)
	})
}

// changedCredential returns what a change makes of a credential's values and marks.
func (t *tx) changedCredential(c credentialRow, change CredentialChange) (credentialRow, error) {
	if change.Secrets != nil {
		replaced, _ := c.secrets.Split(c.plain)
		c.former = c.former.With(replaced, t.now, func(string) bool { return false })
		c.secrets = change.Secrets
	}
	for _, key := range change.Plain {
		if _, ok := c.secrets[key]; !ok {
			// The key is not repeated: it may be a value in the wrong place.
			return c, refuse(errors.NotValid, "--plain names a key that credential %q lacks; it has %s",
				c.name, text.Join(slices.Sorted(maps.Keys(c.secrets))))
		}
	}
	if change.Plain != nil {
		c.plain = slices.Compact(slices.Sorted(slices.Values(change.Plain)))
	}
	// A mark goes with its key. If the key comes back, it may well be a secret.
	c.plain = slices.DeleteFunc(c.plain, func(key string) bool {
		_, ok := c.secrets[key]
		return !ok
	})
	return c, nil
}

func (t *tx) touchCloudsOf(credential string) error {
	clouds, err := column[string](t, `SELECT name FROM clouds WHERE credential = $1`, credential)
	if err != nil {
		return err
	}
	for _, cloud := range clouds {
		if err := t.touchCloud(cloud); err != nil {
			return err
		}
	}
	return nil
}

// Credentials lists the credentials, without their values.
func (st *State) Credentials(ctx context.Context) ([]inventory.Credential, error) {
	return reads(ctx, st, func(t *tx) ([]inventory.Credential, error) {
		all, err := rows(t, func(c *inventory.Credential) []any { return []any{&c.Name, store.JSON(&c.Keys), store.JSON(&c.Plain)} },
			`SELECT name, keys, plain FROM credentials ORDER BY name`)
		if err != nil {
			return nil, err
		}
		for i, c := range all {
			all[i].Plain = slices.DeleteFunc(slices.Clone(c.Keys), func(key string) bool { return !model.IsPlainKey(key, c.Plain) })
			if all[i].Grants, err = t.grantees(c.Name); err != nil {
				return nil, err
			}
		}
		return all, nil
	})
}

// Secrets returns the keys of a credential, or none if name is empty.
func (st *State) Secrets(ctx context.Context, name string) (model.Secrets, error) {
	return reads(ctx, st, func(t *tx) (model.Secrets, error) { return t.secrets(name) })
}

// PlainKeys returns the keys of a credential that a user has marked as no secrets, or none if there is no such credential.
func (st *State) PlainKeys(ctx context.Context, name string) ([]string, error) {
	return reads(ctx, st, func(t *tx) ([]string, error) { return t.plainKeys(name) })
}

func (t *tx) plainKeys(name string) ([]string, error) {
	keys, err := first(t, func(keys *[]string) []any { return []any{store.JSON(keys)} }, `SELECT plain FROM credentials WHERE name = $1`, name)
	if err != nil || keys == nil {
		return nil, err
	}
	return *keys, nil
}

func (t *tx) secrets(name string) (model.Secrets, error) {
	if name == "" {
		return model.Secrets{}, nil
	}
	c, err := t.credential(name)
	return c.secrets, err
}

// RemoveCredential removes a credential that no cloud, pool or stack uses.
func (st *State) RemoveCredential(ctx context.Context, name string) error {
	return st.write(ctx, func(t *tx) error {
		clouds, err := column[string](t, `SELECT name FROM clouds WHERE credential = $1 ORDER BY name`, name)
		if err != nil {
			return err
		}
		if len(clouds) > 0 {
			return refuse(ErrConflict, "credential %q is in use by cloud %s; remove the cloud first", name, text.Join(clouds))
		}
		if err := t.checkNoPoolUses(name); err != nil {
			return err
		}
		stacks, err := t.stacks(`TRUE`)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(stacks, func(s stackRow) bool { return slices.Contains(s.Credentials, name) }); i >= 0 {
			return refuse(ErrConflict, "credential %q is in use by stack %s; take it away with: croft stack set %[2]s --unset-credential %[1]s -m %[3]s",
				name, stacks[i].Name, stacks[i].modelName)
		}
		if removed, err := t.changed(`DELETE FROM credentials WHERE name = $1`, name); removed || err != nil {
			return err
		}
		return t.unknown("credential", name, `SELECT name FROM credentials ORDER BY name`)
	})
}

// unknown returns the error for a name that is not among those of a query.
func (t *tx) unknown(what, name, query string, args ...any) error {
	// A token that is limited to models is not told what else the controller has.
	if t.actor.limited() && slices.Contains([]string{"model", "cloud", "credential"}, what) {
		return refuse(errors.NotFound, "there is no %s %q", what, name)
	}
	known, err := column[string](t, query, args...)
	if err != nil {
		return err
	}
	return refuse(errors.NotFound, "there is no %s %q; %s", what, name, text.Suggest(name, known))
}
