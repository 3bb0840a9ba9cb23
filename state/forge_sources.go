package state

import (
	"context"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/ci"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/internal/watcher"
	"github.com/croftworks/croft/state/internal/store"
)

// A source is one queue at a forge. Its row is committed with the first pool that names it, before the
// forge is asked to make anything. It stays until the scaler has removed all that the model has there.

// A sourceRow is a row of the table "forges".
type sourceRow struct {
	id      ci.SourceID
	forge   ci.Forge
	session string

	// trouble says why the latest try to watch the source, or to clean up after it, has failed.
	trouble string
}

var sourceColumns = store.NewMapping(func(row *sourceRow) []store.Binding {
	return []store.Binding{
		store.Bind("source", store.Text(&row.id)),
		store.Bind("forge", store.JSON(&row.forge)),
		store.Bind("session", &row.session),
		store.Bind("trouble", &row.trouble),
	}
})

func (t *modelTx) sourceRows() ([]sourceRow, error) {
	return sourceColumns.All(t, `FROM forges WHERE model = $1 ORDER BY source`, t.UUID)
}

// poolsOf returns those of some pools whose jobs come from a source.
func poolsOf(id ci.SourceID, pools []inventory.Pool) []inventory.Pool {
	return slices.DeleteFunc(slices.Clone(pools), func(pool inventory.Pool) bool {
		return pool.Forge == nil || pool.Forge.SourceID() != id
	})
}

// saveSources brings the sources up to date after pools have changed or gone. It refuses a changed pool
// whose credential the model cannot have. A source that several pools name has the credential of the first.
func (t *modelTx) saveSources(changed []inventory.Pool) error {
	for _, pool := range changed {
		if pool.Forge == nil {
			continue
		}
		if _, err := t.secretsOfForge(*pool.Forge); err != nil {
			return errors.Annotatef(err, "pool %q", pool.Name)
		}
	}

	pools, err := t.poolsWhere(`TRUE`)
	if err != nil {
		return err
	}
	t.notifyModel(forgesTopic)
	for _, pool := range slices.Backward(pools) {
		if pool.Forge == nil {
			continue
		}
		err := t.Exec(`INSERT INTO forges (model, source, forge, session, trouble) VALUES ($1, $2, $3, '', '')
			ON CONFLICT (model, source) DO UPDATE SET forge = $3`, t.UUID, pool.Forge.SourceID(), store.JSON(pool.Forge))
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *modelTx) secretsOfForge(forge ci.Forge) (model.Secrets, error) {
	secrets, err := t.secretsOfCredential(forge.Credential)
	if err != nil {
		return nil, err
	}
	if err := t.checkGranted(forge.Credential); err != nil {
		return nil, err
	}
	return secrets, nil
}

// ForgeSecrets returns the keys of a forge's credential, if the model has been granted that.
func (m *Model) ForgeSecrets(ctx context.Context, forge ci.Forge) (model.Secrets, error) {
	return withResult(ctx, m.read, func(t *modelTx) (model.Secrets, error) { return t.secretsOfForge(forge) })
}

// WatchSources watches all that Sources returns, but for the time at which a pool expires.
func (m *Model) WatchSources() watcher.Notify {
	return m.st.db.Watch(topicOf(m.uuid, forgesTopic), topicOf(m.uuid, modelTopic))
}

// Sources returns the model's queues at forges. A restored model has none until it is resumed, since the
// original controller may still be looking after them.
func (m *Model) Sources(ctx context.Context) ([]ci.Source, error) {
	return withResult(ctx, m.read, func(t *modelTx) ([]ci.Source, error) {
		rows, err := t.sourceRows()
		if err != nil || len(rows) == 0 || t.Restored {
			return nil, err
		}
		pools, err := t.poolsWhere(`TRUE`)
		if err != nil {
			return nil, err
		}

		sources := make([]ci.Source, len(rows))
		for i, row := range rows {
			sources[i], err = t.describeSource(row, poolsOf(row.id, pools))
			if err != nil {
				return nil, err
			}
		}
		return sources, nil
	})
}

func (t *modelTx) describeSource(row sourceRow, pools []inventory.Pool) (ci.Source, error) {
	source := ci.Source{Forge: row.forge, Session: row.session}
	for _, pool := range pools {
		if pool.Expired(t.Now()) {
			continue
		}
		source.Watched = true
		if pool.Scale != nil {
			source.Capacity += pool.Scale.HighestMax()
		} else {
			source.Capacity += pool.Count
		}
	}

	var err error
	source.Secrets, err = t.secretsOfForge(row.forge)
	if isDatabaseError(err) {
		return ci.Source{}, err
	}
	if err != nil {
		source.Withheld = err.Error()
	}
	return source, nil
}

// SaveSession stores what the next client of a source needs, to take over from the present one.
func (m *Model) SaveSession(ctx context.Context, id ci.SourceID, session string) error {
	return m.write(ctx, func(t *modelTx) error {
		return t.Exec(`UPDATE forges SET session = $3 WHERE model = $1 AND source = $2`, t.UUID, id, session)
	})
}

// RecordTrouble notes why a source cannot be watched, or cleaned up. RecordQueue takes that back.
func (m *Model) RecordTrouble(ctx context.Context, id ci.SourceID, trouble string) error {
	return m.write(ctx, func(t *modelTx) error { return t.setTrouble(id, text.Line(trouble)) })
}

func (t *modelTx) setTrouble(id ci.SourceID, trouble string) error {
	changed, err := t.ExecTouched(`UPDATE forges SET trouble = $3 WHERE model = $1 AND source = $2 AND trouble <> $3`, t.UUID, id, trouble)
	if err != nil || !changed {
		return err
	}
	names, err := store.Values[string](t, listPoolNames, t.UUID)
	if err != nil {
		return err
	}
	t.notifyModel(poolsTopic, names...)
	t.notifyModel(ledgerTopic) // The model's status tells of a source that has no pool.
	return nil
}

// ForgetSource deletes a source, with any runners that it has left. It does nothing if a pool has come to
// take its jobs again.
func (m *Model) ForgetSource(ctx context.Context, id ci.SourceID) error {
	return m.write(ctx, func(t *modelTx) error {
		pools, err := t.poolsWhere(`TRUE`)
		if err != nil {
			return err
		}
		isUnexpired := func(pool inventory.Pool) bool { return !pool.Expired(t.Now()) }
		if slices.ContainsFunc(poolsOf(id, pools), isUnexpired) {
			return nil
		}
		return t.forgetSourcesWhere(`source = $2`, id)
	})
}

func (t *modelTx) forgetSourcesWhere(condition string, args ...any) error {
	t.notifyModel(forgesTopic)
	t.notifyModel(ledgerTopic)
	if err := t.Exec(`DELETE FROM runners WHERE model = $1 AND `+condition, t.afterModel(args)...); err != nil {
		return err
	}
	return t.Exec(`DELETE FROM forges WHERE model = $1 AND `+condition, t.afterModel(args)...)
}

// modelsWithSources returns a transaction for each model that has any.
func (t *tx) modelsWithSources() ([]*modelTx, error) {
	rows, err := t.modelsWhere(`uuid IN (SELECT model FROM forges)`)
	if err != nil {
		return nil, err
	}
	models := make([]*modelTx, len(rows))
	for i, row := range rows {
		models[i] = &modelTx{tx: t, modelRow: row}
	}
	return models, nil
}

// checkNoForgeUsesCredential refuses to take a credential from a forge, or from the clean-up after one.
func (t *tx) checkNoForgeUsesCredential(credential string) error {
	models, err := t.modelsWithSources()
	if err != nil {
		return err
	}
	for _, m := range models {
		pools, err := m.poolsWhere(`TRUE`)
		if err != nil {
			return err
		}
		for _, pool := range pools {
			if pool.Forge != nil && pool.Forge.Credential == credential {
				return refuse(ErrConflict, "credential %q is in use by the forge of pool %s in model %s", credential, pool.Name, m.Name)
			}
		}

		rows, err := m.sourceRows()
		if err != nil {
			return err
		}
		for _, row := range rows {
			if row.forge.Credential == credential {
				return refuse(ErrConflict, "model %s still needs credential %q to remove its runners from %s; see: croft status -m %[1]s",
					m.Name, credential, row.forge.URL)
			}
		}
	}
	return nil
}
