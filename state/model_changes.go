package state

import (
	"context"
	"maps"

	"github.com/google/uuid"
	"github.com/juju/errors"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/state/internal/store"
)

// Initialize gives a new database its first cloud and model. It calls localCloud only then, and
// outside any transaction, since finding out what the host can run takes time.
func (st *State) Initialize(ctx context.Context, localCloud func() inventory.Cloud) error {
	initialized, err := withResult(ctx, st.read, (*tx).isInitialized)
	if err != nil || initialized {
		return err
	}

	cloud := localCloud()
	cloud.Controller = st.Name()
	return st.write(ctx, func(t *tx) error {
		// Another controller may have been quicker.
		initialized, err := t.isInitialized()
		if err != nil || initialized {
			return err
		}
		if err := t.addCloud(cloud); err != nil {
			return err
		}
		_, err = t.addModel(model.DefaultName, cloud.Name, nil)
		return err
	})
}

// isInitialized reports whether the database has been used. If so it has a model, if only a dead one.
func (t *tx) isInitialized() (bool, error) {
	return store.Value[bool](t, `SELECT EXISTS (SELECT 1 FROM models)`)
}

// AddModel creates a model on a cloud.
func (st *State) AddModel(ctx context.Context, request RequestID, name, cloud string, values config.Values) (model.UUID, error) {
	return withResult(ctx, st.write, func(t *tx) (model.UUID, error) {
		return oncePerRequest(t, "add model", request, func() (model.UUID, error) {
			added, err := t.addModel(name, cloud, values)
			if err != nil {
				return "", err
			}
			return added.UUID, nil
		})
	})
}

func (t *tx) addModel(name, cloudName string, values config.Values) (*modelTx, error) {
	if err := inventory.ValidateName("model", name); err != nil {
		return nil, invalid(err)
	}
	if t.actor.limitedToModels() {
		return nil, refuse(errors.Forbidden, "a token that is limited to models cannot add model %q", name)
	}
	cloud, err := t.cloudNamed(cloudName)
	if err != nil {
		return nil, err
	}

	row := modelRow{lifeSince: t.Now()}
	row.UUID = model.UUID(uuid.NewString())
	row.Name = name
	row.Cloud = cloudName
	row.Life = machine.Alive
	row.Values = initialConfig(cloud, values)
	if _, err := row.Values.Parse(); err != nil {
		return nil, invalid(err)
	}

	added, err := t.ExecTouched(
		`INSERT INTO models (`+modelColumns.Names()+`) VALUES (`+modelColumns.Parameters(1)+`) ON CONFLICT DO NOTHING`,
		modelColumns.Arguments(&row)...)
	if err != nil {
		return nil, err
	}
	if !added {
		return nil, refuse(errors.AlreadyExists, "model %q exists; use it with: croft model switch %[1]s", name)
	}
	t.Notify(controllerTopic(modelListTopic), string(row.UUID))
	if err := t.assignModels(); err != nil {
		return nil, err
	}

	// The row is read again, since it has a holder now.
	m, err := t.modelWithUUID(row.UUID)
	if err != nil {
		return nil, err
	}
	if err := m.addOwner(machine.CloudOwner); err != nil {
		return nil, err
	}
	return m, nil
}

// initialConfig returns the config of a new model. A local cloud that has fallen back to processes
// cannot run real containers, so its models' containers are processes too.
func initialConfig(cloud inventory.Cloud, chosen config.Values) config.Values {
	values := config.Values{}
	if cloud.Name == model.LocalCloud && cloud.Type == inventory.FallbackCloudType {
		values[config.DefaultContainerTypeKey] = string(cloud.Type)
	}
	maps.Copy(values, chosen)
	return values
}

// Configure sets some keys of the model's config and resets others, all or none.
func (m *Model) Configure(ctx context.Context, set config.Values, reset []config.Key) error {
	return m.write(ctx, func(t *modelTx) error {
		for _, key := range reset {
			if _, alsoSet := set[key]; alsoSet {
				return refuse(errors.NotValid, "cannot both set and reset %s", key)
			}
			delete(t.Values, key)
		}
		maps.Copy(t.Values, set)
		if err := t.saveConfig(); err != nil {
			return err
		}
		return t.checkHarvestModeSuitsPools()
	})
}

// saveConfig saves a model whose config has changed. It refuses a new webhook that could not be called.
func (t *modelTx) saveConfig() error {
	notifyBefore := t.Config.Notify
	if err := t.saveModel(); err != nil {
		return err
	}
	if t.Config.Notify == notifyBefore {
		return nil
	}
	_, err := t.webhook()
	return errors.Annotate(err, "bad value for notify")
}

// SetPaused pauses or resumes the model. Resuming also ends the hold on a model that was restored.
func (m *Model) SetPaused(ctx context.Context, paused bool) error {
	return m.write(ctx, func(t *modelTx) error {
		t.Paused = paused
		if !paused {
			t.Restored = false
		}

		pools, err := store.Values[string](t, listPoolNames, t.UUID)
		if err != nil {
			return err
		}
		t.notifyModel(poolsTopic, pools...)

		if err := t.notifyMachinesUnderBrakes(); err != nil {
			return err
		}
		return t.saveModel()
	})
}
