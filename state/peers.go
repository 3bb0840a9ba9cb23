package state

import (
	"cmp"
	"context"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/state/internal/store"
)

const peerFields = `name, version, addresses, direct, term`

func peerColumns(c *peer.Controller) []any {
	return []any{&c.Name, &c.Version, store.JSON(&c.Addresses), store.JSON(&c.Direct), &c.Term}
}

// register makes this run the controller's only one.
func (t *tx) register() error {
	self := t.st.config.Self
	t.notify(topic{kind: peersTopic})
	return t.exec(`INSERT INTO peers (`+peerFields+`, run) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (name) DO UPDATE SET version = $2, addresses = $3, direct = $4, run = $6`, append(peerColumns(&self), t.st.run)...)
}

// WatchPeers watches all that Peers returns.
func (st *State) WatchPeers() watcher.Notify { return st.watch(topic{kind: peersTopic}) }

// Peers lists the controllers, this one too, in the order of their names.
func (st *State) Peers(ctx context.Context) ([]peer.Controller, error) {
	return reads(ctx, st, (*tx).peers)
}

func (t *tx) peers() ([]peer.Controller, error) {
	return rows(t, peerColumns, `SELECT `+peerFields+` FROM peers ORDER BY name`)
}

// Peer returns one controller.
func (st *State) Peer(ctx context.Context, name peer.Name) (peer.Controller, error) {
	return reads(ctx, st, func(t *tx) (peer.Controller, error) { return t.peer(name) })
}

func (t *tx) peer(name peer.Name) (peer.Controller, error) {
	found, err := first(t, peerColumns, `SELECT `+peerFields+` FROM peers WHERE name = $1`, name)
	if found == nil {
		return peer.Controller{}, cmp.Or(err, t.unknown("controller", string(name), `SELECT name FROM peers ORDER BY name`))
	}
	return *found, nil
}

// RemovePeer forgets a controller that is gone for good. The clouds that were on its
// host pass to this one. Without force, they must have no instances.
func (st *State) RemovePeer(ctx context.Context, name peer.Name, force bool) error {
	return st.write(ctx, func(t *tx) error {
		gone, err := t.peer(name)
		if err != nil {
			return err
		}
		if gone.Term != 0 {
			return refuse(ErrConflict, "controller %s is running; first stop it, on its host, with: croft down", name)
		}
		occupied, err := column[string](t, `SELECT models.name FROM models JOIN clouds ON clouds.name = cloud WHERE controller = $1
			AND EXISTS (SELECT 1 FROM machines WHERE model = uuid AND owner = $2 AND token <> '') ORDER BY 1`, name, machine.CloudOwner)
		if err != nil || (len(occupied) > 0 && !force) {
			return cmp.Or(err, refuse(ErrConflict, "only controller %s can destroy the instances of model %s; start it and remove those first, or if its host is gone, add --force",
				name, text.Join(occupied)))
		}
		t.notify(topic{kind: peersTopic})
		t.notify(topic{kind: tokensTopic})
		if err := t.exec(`DELETE FROM peers WHERE name = $1`, name); err != nil {
			return err
		}
		if err := t.exec(`DELETE FROM tokens WHERE controller = $1`, name); err != nil {
			return err
		}
		if err := t.exec(`UPDATE clouds SET controller = $2 WHERE controller = $1`, name, st.Name()); err != nil {
			return err
		}
		return t.spread()
	})
}

// spread gives each model a holder, and fences off the workers of any that moves.
func (t *tx) spread() error {
	type posted struct {
		uuid model.UUID
		peer.Assignment
	}
	models, modelsErr := rows(t, func(p *posted) []any { return []any{&p.uuid, &p.Holder, &p.Bound} },
		`SELECT uuid, holder, controller FROM models JOIN clouds ON clouds.name = cloud ORDER BY models.name`)
	live, err := column[peer.Name](t, `SELECT name FROM peers WHERE term <> 0 ORDER BY name`)
	if err = cmp.Or(modelsErr, err); err != nil {
		return err
	}
	postings := make([]peer.Assignment, len(models))
	for i, m := range models {
		postings[i] = m.Assignment
	}
	for i, holder := range peer.Spread(postings, live) {
		if holder == models[i].Holder {
			continue
		}
		t.notify(topic{kind: modelsTopic}, string(models[i].uuid))
		t.notify(topic{kind: modelTopic, model: models[i].uuid})
		if err := t.exec(`UPDATE models SET holder = $2, fence = fence + 1 WHERE uuid = $1`, models[i].uuid, holder); err != nil {
			return err
		}
	}
	return nil
}

// HeldModels lists the models that are not dead, each with its holder.
func (st *State) HeldModels(ctx context.Context) ([]inventory.HeldModel, error) {
	return reads(ctx, st, func(t *tx) ([]inventory.HeldModel, error) {
		found, err := t.models(`name IS NOT NULL`)
		all := make([]inventory.HeldModel, len(found))
		for i, m := range found {
			all[i] = inventory.HeldModel{Model: m.Model, Holder: m.holder, Fence: m.fence}
		}
		return all, err
	})
}

// Held returns a model's part of the database for its workers. Their writes fail
// with ErrLeaseLost once the holding has ended.
func (st *State) Held(h inventory.HeldModel) *Model {
	return &Model{st: st, uuid: h.UUID, fence: h.Fence}
}
