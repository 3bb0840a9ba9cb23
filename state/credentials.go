package state

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/text"
)

// SetCredential stores a credential, replaces all its keys, and resumes the
// models that it had suspended. Grants replace the earlier ones unless there
// are none.
func (st *State) SetCredential(ctx context.Context, name string, secrets model.Secrets, grants []string) error {
	if err := inventory.ValidateName("credential", name); err != nil {
		return invalid(err)
	}
	if err := secrets.Validate(); err != nil {
		return invalid(err)
	}
	return st.write(ctx, func(t *tx) error {
		err := t.exec(`INSERT INTO credentials (name, keys, sealed) VALUES ($1, $2, $3)
			ON CONFLICT (name) DO UPDATE SET keys = $2, sealed = $3`,
			name, asJSON{slices.Sorted(maps.Keys(secrets))}, st.keys.sealJSON("credential "+name, secrets))
		if err != nil {
			return err
		}
		// The agents of those that have it, and of those that had it, ask for their keys again.
		if err := cmp.Or(t.notifyGrantees(name), t.grant(name, grants), t.notifyGrantees(name)); err != nil {
			return err
		}
		clouds, err := column[string](t, `SELECT name FROM clouds WHERE credential = $1`, name)
		if err != nil {
			return err
		}
		for _, cloud := range clouds {
			if err := t.touchCloud(cloud); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t *tx) notifyGrantees(credential string) error {
	models, err := column[model.UUID](t, `SELECT model FROM grants WHERE credential = $1`, credential)
	for _, uuid := range models {
		t.notify(topic{kind: modelTopic, model: uuid})
	}
	return err
}

func (t *tx) grant(credential string, models []string) error {
	if len(models) == 0 {
		return nil
	}
	if err := t.exec(`DELETE FROM grants WHERE credential = $1`, credential); err != nil {
		return err
	}
	for _, name := range models {
		m, err := t.modelNamed(name)
		if err != nil {
			return err
		}
		if err := t.exec(`INSERT INTO grants (credential, model) VALUES ($1, $2) ON CONFLICT DO NOTHING`, credential, m.UUID); err != nil {
			return err
		}
	}
	return nil
}

// Credentials lists the credentials, without their values.
func (st *State) Credentials(ctx context.Context) ([]inventory.Credential, error) {
	return reads(ctx, st, func(t *tx) ([]inventory.Credential, error) {
		all, err := rows(t, func(c *inventory.Credential) []any { return []any{&c.Name, asJSON{&c.Keys}} },
			`SELECT name, keys FROM credentials ORDER BY name`)
		for i := 0; i < len(all) && err == nil; i++ {
			all[i].Grants, err = column[string](t, `SELECT name FROM grants JOIN models ON uuid = model
				WHERE credential = $1 AND name IS NOT NULL ORDER BY name`, all[i].Name)
		}
		return all, err
	})
}

// Secrets returns the keys of a credential, or none if name is empty.
func (st *State) Secrets(ctx context.Context, name string) (model.Secrets, error) {
	return reads(ctx, st, func(t *tx) (model.Secrets, error) { return t.secrets(name) })
}

func (t *tx) secrets(name string) (model.Secrets, error) {
	secrets := model.Secrets{}
	if name == "" {
		return secrets, nil
	}
	sealed, err := one[[]byte](t, `SELECT sealed FROM credentials WHERE name = $1`, name)
	if err != nil {
		return nil, err
	}
	if sealed == nil {
		return nil, t.unknown("credential", name, `SELECT name FROM credentials ORDER BY name`)
	}
	err = t.st.keys.unsealJSON("credential "+name, sealed, &secrets)
	return secrets, err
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
		stacks, err := t.stacks(`TRUE`)
		if err = cmp.Or(err, t.checkNoPoolUses(name)); err != nil {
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
