package state

import (
	"context"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state/internal/store"
)

const selectClouds = `SELECT name, type, settings, credential, controller, revision FROM clouds `

func cloudColumns(c *inventory.Cloud) []any {
	return []any{&c.Name, &c.Type, store.JSON(&c.Settings), store.Nullable(&c.Credential), &c.Controller, &c.Revision}
}

// Clouds lists the clouds.
func (st *State) Clouds(ctx context.Context) ([]inventory.Cloud, error) {
	return reads(ctx, st, func(t *tx) ([]inventory.Cloud, error) { return rows(t, cloudColumns, selectClouds+`ORDER BY name`) })
}

// Cloud returns one cloud.
func (st *State) Cloud(ctx context.Context, name string) (inventory.Cloud, error) {
	return reads(ctx, st, func(t *tx) (inventory.Cloud, error) { return t.cloud(name) })
}

func (t *tx) cloud(name string) (inventory.Cloud, error) {
	cloud, err := first(t, cloudColumns, selectClouds+`WHERE name = $1`, name)
	if err != nil {
		return inventory.Cloud{}, err
	}
	if cloud == nil {
		return inventory.Cloud{}, t.unknown("cloud", name, `SELECT name FROM clouds ORDER BY name`)
	}
	return *cloud, nil
}

// AddCloud stores a cloud whose settings the caller has checked.
func (st *State) AddCloud(ctx context.Context, request RequestID, cloud inventory.Cloud) error {
	return st.write(ctx, func(t *tx) error {
		_, err := once(t, "add cloud", request, func() (string, error) { return cloud.Name, t.addCloud(cloud) })
		return err
	})
}

func (t *tx) addCloud(cloud inventory.Cloud) error {
	if err := inventory.ValidateName("cloud", cloud.Name); err != nil {
		return invalid(err)
	}
	if _, err := t.secrets(cloud.Credential); err != nil {
		return err
	}
	if _, err := t.cloudTemplate(cloud); err != nil {
		return err
	}
	added, err := t.changed(`INSERT INTO clouds (name, type, settings, credential, controller, revision)
		VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`, cloudColumns(&cloud)...)
	if err == nil && !added {
		return refuse(errors.AlreadyExists, "cloud %q exists; change it with: croft cloud set %s", cloud.Name, cloud.Name)
	}
	return err
}

// UpdateCloud replaces the settings and the credential of a cloud that is still
// at cloud.Revision. Fixed are the settings that say where instances live.
func (st *State) UpdateCloud(ctx context.Context, cloud inventory.Cloud, fixed []string) error {
	return st.write(ctx, func(t *tx) error { return t.updateCloud(cloud, fixed) })
}

func (t *tx) updateCloud(cloud inventory.Cloud, fixed []string) error {
	live, err := t.cloud(cloud.Name)
	if err != nil {
		return err
	}
	if live.Revision != cloud.Revision {
		return refuse(ErrConflict, "cloud %q was changed meanwhile; try again", cloud.Name)
	}
	if _, err := t.secrets(cloud.Credential); err != nil {
		return err
	}
	if _, err := t.cloudTemplate(cloud); err != nil {
		return err
	}
	moved := slices.DeleteFunc(slices.Clone(fixed), func(key string) bool { return live.Settings[key] == cloud.Settings[key] })
	if len(moved) > 0 {
		occupied, err := column[string](t, `SELECT name FROM models WHERE cloud = $1 AND (
			EXISTS (SELECT 1 FROM machines WHERE model = uuid AND owner = $2 AND token <> '') OR
			EXISTS (SELECT 1 FROM ledger WHERE model = uuid AND owner = $2 AND hidden IS NULL)) ORDER BY name`,
			cloud.Name, machine.CloudOwner)
		if err != nil {
			return err
		}
		if len(occupied) > 0 {
			return refuse(ErrConflict, "cannot change %s of cloud %q while model %s has instances there; remove them, or add another cloud",
				text.Join(moved), cloud.Name, text.Join(occupied))
		}
	}
	err = t.exec(`UPDATE clouds SET settings = $2, credential = $3 WHERE name = $1`,
		cloud.Name, store.JSON(cloud.Settings), store.Nullable(&cloud.Credential))
	if err != nil {
		return err
	}
	return t.touchCloud(cloud.Name)
}

// touchCloud has the cloud's models read it again, and lets them try it again.
func (t *tx) touchCloud(name string) error {
	if err := t.exec(`UPDATE clouds SET revision = revision + 1 WHERE name = $1`, name); err != nil {
		return err
	}
	users, err := column[model.UUID](t, `UPDATE models SET suspension = '' WHERE cloud = $1 RETURNING uuid`, name)
	for _, uuid := range users {
		t.notify(topic{kind: modelTopic, model: uuid})
	}
	return err
}

// RemoveCloud removes a cloud that no model uses.
func (st *State) RemoveCloud(ctx context.Context, name string) error {
	return st.write(ctx, func(t *tx) error {
		if _, err := t.cloud(name); err != nil {
			return err
		}
		users, err := column[string](t, `SELECT name FROM models WHERE cloud = $1 ORDER BY name`, name)
		if err != nil {
			return err
		}
		if len(users) > 0 {
			return refuse(ErrConflict, "cloud %q is in use by model %s; remove the model first", name, text.Join(users))
		}
		return t.exec(`DELETE FROM clouds WHERE name = $1`, name)
	})
}

// ExpectedInstances returns instances that a listing of the model's cloud should
// show. A credential that shows none of them is for some other account.
func (m *Model) ExpectedInstances(ctx context.Context) ([]instance.ID, error) {
	return reads(ctx, m.st, func(t *tx) ([]instance.ID, error) {
		return column[instance.ID](t, `SELECT instance FROM machines
			WHERE model = $1 AND owner = $2 AND instance <> '' AND instance_status <> $3`,
			m.uuid, machine.CloudOwner, instance.Missing)
	})
}
