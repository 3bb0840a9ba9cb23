package state

import (
	"context"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/state/internal/store"
)

var cloudColumns = store.NewMapping(func(cloud *inventory.Cloud) []store.Binding {
	return []store.Binding{
		store.Bind("name", &cloud.Name),
		store.Bind("type", &cloud.Type),
		store.Bind("settings", store.JSON(&cloud.Settings)),
		store.Bind("credential", store.Nullable(&cloud.Credential)),
		store.Bind("controller", &cloud.Controller),
		store.Bind("revision", &cloud.Revision),
	}
})

// Clouds lists the clouds, in the order of their names.
func (st *State) Clouds(ctx context.Context) ([]inventory.Cloud, error) {
	return withResult(ctx, st.read, func(t *tx) ([]inventory.Cloud, error) {
		return cloudColumns.All(t, `FROM clouds ORDER BY name`)
	})
}

// Cloud returns one cloud.
func (st *State) Cloud(ctx context.Context, name string) (inventory.Cloud, error) {
	return withResult(ctx, st.read, func(t *tx) (inventory.Cloud, error) {
		return t.cloudNamed(name)
	})
}

func (t *tx) cloudNamed(name string) (inventory.Cloud, error) {
	cloud, err := cloudColumns.First(t, `FROM clouds WHERE name = $1`, name)
	if err != nil {
		return inventory.Cloud{}, err
	}
	if cloud == nil {
		return inventory.Cloud{}, t.notFoundInController("cloud", name, `SELECT name FROM clouds ORDER BY name`)
	}
	return *cloud, nil
}

// markCloudChanged raises a cloud's revision, and has its models read it again. It also ends
// their suspension, since the change may have mended what the cloud refused.
func (t *tx) markCloudChanged(name string) error {
	if err := t.Exec(`UPDATE clouds SET revision = revision + 1 WHERE name = $1`, name); err != nil {
		return err
	}
	models, err := store.Values[model.UUID](t, `UPDATE models SET suspension = '' WHERE cloud = $1 RETURNING uuid`, name)
	if err != nil {
		return err
	}
	for _, modelUUID := range models {
		t.notifySettings(modelUUID)
	}
	return nil
}
