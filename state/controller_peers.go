package state

import (
	"context"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/state/internal/store"
)

// The peers are the controllers that share the database, this one included. Each model has one of
// them as its holder, which runs the model's workers.

var peerColumns = store.NewMapping(func(controller *peer.Controller) []store.Binding {
	return []store.Binding{
		store.Bind("name", &controller.Name),
		store.Bind("version", &controller.Version),
		store.Bind("addresses", store.JSON(&controller.Addresses)),
		store.Bind("direct", store.JSON(&controller.Direct)),
		store.Bind("term", &controller.Term),
	}
})

// registerSelf records this controller, and makes this process its only run.
func (t *tx) registerSelf() error {
	self := t.st.config.Self
	t.Notify(controllerTopic(peersTopic))
	return t.Exec(`INSERT INTO peers (run, `+peerColumns.Names()+`) VALUES ($1, `+peerColumns.Parameters(2)+`)
		ON CONFLICT (name) DO UPDATE
		SET run = $1, version = excluded.version, addresses = excluded.addresses, direct = excluded.direct`,
		peerColumns.Arguments(&self, t.st.db.Run())...)
}

// WatchPeers watches all that Peers returns.
func (st *State) WatchPeers() watcher.Notify {
	return st.db.Watch(controllerTopic(peersTopic))
}

// Peers lists the controllers, this one too, in the order of their names.
func (st *State) Peers(ctx context.Context) ([]peer.Controller, error) {
	return withResult(ctx, st.read, func(t *tx) ([]peer.Controller, error) {
		return peerColumns.All(t, `FROM peers ORDER BY name`)
	})
}

// Peer returns one controller.
func (st *State) Peer(ctx context.Context, name peer.Name) (peer.Controller, error) {
	return withResult(ctx, st.read, func(t *tx) (peer.Controller, error) {
		return t.peerNamed(name)
	})
}

func (t *tx) peerNamed(name peer.Name) (peer.Controller, error) {
	found, err := peerColumns.First(t, `FROM peers WHERE name = $1`, name)
	if err != nil {
		return peer.Controller{}, err
	}
	if found == nil {
		return peer.Controller{}, t.notFound("controller", string(name), `SELECT name FROM peers ORDER BY name`)
	}
	return *found, nil
}

// RemovePeer forgets a controller that is gone for good. The clouds that were on its host pass to
// this controller. Without force, they must have no instances.
func (st *State) RemovePeer(ctx context.Context, name peer.Name, force bool) error {
	return st.write(ctx, func(t *tx) error {
		removed, err := t.peerNamed(name)
		if err != nil {
			return err
		}
		if removed.Term != 0 {
			return refuse(ErrConflict, "controller %s is running; first stop it, on its host, with: croft down", name)
		}
		if !force {
			if err := t.checkNoInstancesOnHostOf(name); err != nil {
				return err
			}
		}

		t.Notify(controllerTopic(peersTopic))
		t.Notify(controllerTopic(tokensTopic))
		if err := t.Exec(`DELETE FROM peers WHERE name = $1`, name); err != nil {
			return err
		}
		if err := t.Exec(`DELETE FROM tokens WHERE controller = $1`, name); err != nil {
			return err
		}
		if err := t.Exec(`UPDATE clouds SET controller = $2 WHERE controller = $1`, name, st.Name()); err != nil {
			return err
		}
		return t.assignModels()
	})
}

func (t *tx) checkNoInstancesOnHostOf(name peer.Name) error {
	models, err := store.Values[string](t, `SELECT models.name FROM models JOIN clouds ON clouds.name = cloud
		WHERE controller = $1 AND EXISTS (SELECT 1 FROM machines WHERE model = uuid AND owner = $2 AND token <> '')
		ORDER BY 1`,
		name, machine.CloudOwner)
	if err != nil {
		return err
	}
	if len(models) > 0 {
		return refuse(ErrConflict, "only controller %s can destroy the instances of model %s; "+
			"start it and remove those first, or if its host is gone, add --force", name, text.Join(models))
	}
	return nil
}

// assignModels spreads the models over the controllers that hold a lease. A model that moves has
// its fence raised, so that the writes of its old workers fail.
func (t *tx) assignModels() error {
	type assignedModel struct {
		modelUUID model.UUID
		peer.Assignment
	}
	targets := func(m *assignedModel) []any { return []any{&m.modelUUID, &m.Holder, &m.Bound} }
	models, err := store.Rows(t, targets,
		`SELECT uuid, holder, controller FROM models JOIN clouds ON clouds.name = cloud ORDER BY models.name`)
	if err != nil {
		return err
	}
	live, err := store.Values[peer.Name](t, `SELECT name FROM peers WHERE term <> 0 ORDER BY name`)
	if err != nil {
		return err
	}

	assignments := make([]peer.Assignment, len(models))
	for i, m := range models {
		assignments[i] = m.Assignment
	}
	for i, holder := range peer.Spread(assignments, live) {
		m := models[i]
		if holder == m.Holder {
			continue
		}
		t.Notify(controllerTopic(modelListTopic), string(m.modelUUID))
		t.notifySettings(m.modelUUID)
		if err := t.Exec(`UPDATE models SET holder = $2, fence = fence + 1 WHERE uuid = $1`, m.modelUUID, holder); err != nil {
			return err
		}
	}
	return nil
}
