package state

import (
	"context"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state/internal/store"
)

// AddCloud stores a cloud whose settings the caller has checked.
func (st *State) AddCloud(ctx context.Context, request RequestID, cloud inventory.Cloud) error {
	return st.write(ctx, func(t *tx) error {
		_, err := oncePerRequest(t, "add cloud", request, func() (string, error) {
			return cloud.Name, t.addCloud(cloud)
		})
		return err
	})
}

func (t *tx) addCloud(cloud inventory.Cloud) error {
	if err := inventory.ValidateName("cloud", cloud.Name); err != nil {
		return invalid(err)
	}
	if err := t.checkCloudReferences(cloud); err != nil {
		return err
	}
	added, err := t.ExecTouched(
		`INSERT INTO clouds (`+cloudColumns.Names()+`) VALUES (`+cloudColumns.Parameters(1)+`) ON CONFLICT DO NOTHING`,
		cloudColumns.Arguments(&cloud)...)
	if err != nil {
		return err
	}
	if !added {
		return refuse(errors.AlreadyExists, "cloud %q exists; change it with: croft cloud set %[1]s", cloud.Name)
	}
	return nil
}

// checkCloudReferences makes sure that a cloud's credential and template exist. The API has checked
// that before, but either may have been removed since.
func (t *tx) checkCloudReferences(cloud inventory.Cloud) error {
	if _, err := t.secretsOfCredential(cloud.Credential); err != nil {
		return err
	}
	_, err := t.templateOfCloud(cloud)
	return err
}

// UpdateCloud replaces the settings and the credential of a cloud that is still at cloud.Revision.
// The fixed settings are those that say where instances live. They cannot change while there are
// any instances, which would be lost from sight.
func (st *State) UpdateCloud(ctx context.Context, cloud inventory.Cloud, fixedSettings []string) error {
	return st.write(ctx, func(t *tx) error {
		return t.updateCloud(cloud, fixedSettings)
	})
}

func (t *tx) updateCloud(cloud inventory.Cloud, fixedSettings []string) error {
	stored, err := t.cloudNamed(cloud.Name)
	if err != nil {
		return err
	}
	if stored.Revision != cloud.Revision {
		return refuse(ErrConflict, "cloud %q was changed meanwhile; try again", cloud.Name)
	}
	if err := t.checkCloudReferences(cloud); err != nil {
		return err
	}

	var changedFixed []string
	for _, key := range fixedSettings {
		if stored.Settings[key] != cloud.Settings[key] {
			changedFixed = append(changedFixed, key)
		}
	}
	if len(changedFixed) > 0 {
		if err := t.checkCloudHasNoInstances(cloud.Name, changedFixed); err != nil {
			return err
		}
	}

	err = t.Exec(`UPDATE clouds SET settings = $2, credential = $3 WHERE name = $1`,
		cloud.Name, store.JSON(cloud.Settings), store.Nullable(&cloud.Credential))
	if err != nil {
		return err
	}
	return t.markCloudChanged(cloud.Name)
}

// checkCloudHasNoInstances refuses a change of some settings while any model may have an instance
// on the cloud, whether a machine holds it or the ledger lists it.
func (t *tx) checkCloudHasNoInstances(name string, changedSettings []string) error {
	models, err := store.Values[string](t, `SELECT name FROM models WHERE cloud = $1 AND (
			EXISTS (SELECT 1 FROM machines WHERE model = uuid AND owner = $2 AND token <> '') OR
			EXISTS (SELECT 1 FROM ledger WHERE model = uuid AND owner = $2 AND hidden IS NULL)
		) ORDER BY name`,
		name, machine.CloudOwner)
	if err != nil {
		return err
	}
	if len(models) > 0 {
		return refuse(ErrConflict,
			"cannot change %s of cloud %q while model %s has instances there; remove them, or add another cloud",
			text.Join(changedSettings), name, text.Join(models))
	}
	return nil
}

// RemoveCloud removes a cloud that no model uses.
func (st *State) RemoveCloud(ctx context.Context, name string) error {
	return st.write(ctx, func(t *tx) error {
		if _, err := t.cloudNamed(name); err != nil {
			return err
		}
		models, err := store.Values[string](t, `SELECT name FROM models WHERE cloud = $1 ORDER BY name`, name)
		if err != nil {
			return err
		}
		if len(models) > 0 {
			return refuse(ErrConflict, "cloud %q is in use by model %s; remove the model first", name, text.Join(models))
		}
		return t.Exec(`DELETE FROM clouds WHERE name = $1`, name)
	})
}
