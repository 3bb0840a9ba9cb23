package state

import (
	"context"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/state/internal/store"
)

// Models lists the models that have not been removed, in the order of their names.
func (st *State) Models(ctx context.Context) ([]inventory.Model, error) {
	held, err := st.HeldModels(ctx)
	if err != nil {
		return nil, err
	}
	models := make([]inventory.Model, len(held))
	for i := range held {
		models[i] = held[i].Model
	}
	return models, nil
}

// HeldModels is like Models, but also says which controller runs the workers of each.
func (st *State) HeldModels(ctx context.Context) ([]inventory.HeldModel, error) {
	return withResult(ctx, st.read, func(t *tx) ([]inventory.HeldModel, error) {
		rows, err := t.modelsWhere(notDead)
		if err != nil {
			return nil, err
		}
		held := make([]inventory.HeldModel, len(rows))
		for i, row := range rows {
			held[i] = inventory.HeldModel{Model: row.Model, Holder: row.holder, Fence: row.fence}
		}
		return held, nil
	})
}

// FindModel returns the model with a name or a UUID.
func (st *State) FindModel(ctx context.Context, name string) (inventory.Model, error) {
	return withResult(ctx, st.read, func(t *tx) (inventory.Model, error) {
		found, err := t.modelNamed(name)
		if err != nil {
			return inventory.Model{}, err
		}
		return found.Model, nil
	})
}

// WatchModels watches which models there are, and who holds each.
func (st *State) WatchModels(ctx context.Context) (watcher.Watcher[model.UUID], error) {
	return store.WatchKeys[model.UUID](ctx, st.db, controllerTopic(modelListTopic), `SELECT uuid FROM models WHERE `+notDead)
}
