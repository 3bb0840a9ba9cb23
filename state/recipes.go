package state

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/option"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/state/internal/store"
)

// A recipeRow is what can be read of a kind's work without its recipe.
type recipeRow struct {
	blank, runs bool
	terms       map[string]string
}

func (t *modelTx) recipeRow(pool string, definition inventory.Definition) (recipeRow, error) {
	row, err := first(t.tx, func(r *recipeRow) []any { return []any{&r.blank, &r.runs, store.JSON(&r.terms)} },
		`SELECT blank, runs, terms FROM recipes WHERE model = $1 AND pool = $2 AND definition = $3`, t.UUID, pool, definition)
	if row == nil {
		return recipeRow{}, cmp.Or(err, errors.Errorf("pool %q lacks the recipe %s", pool, definition))
	}
	return *row, nil
}

func (t *modelTx) recipePlace(definition inventory.Definition) string {
	return "the recipe " + string(t.UUID) + " " + string(definition)
}

func (t *modelTx) recipe(pool string, definition inventory.Definition) (recipe work.Recipe, err error) {
	sealed, err := one[[]byte](t.tx, `SELECT sealed FROM recipes WHERE model = $1 AND pool = $2 AND definition = $3`, t.UUID, pool, definition)
	if err == nil {
		err = t.st.keys.unsealJSON(t.recipePlace(definition), sealed, &recipe)
	}
	return recipe, err
}

// saveRecipes stores the work of a pool that has been declared. Its terms hold at once for
// all its machines, outdated ones too.
func (t *modelTx) saveRecipes(pool inventory.Pool) error {
	if err := t.retireRecipes(pool.Name); err != nil {
		return err
	}
	for i, kind := range pool.Kinds() {
		r := kind.Recipe
		if _, _, err := t.secretsFor(r); err != nil {
			return errors.Annotatef(err, "pool %q", pool.Name)
		}
		err := t.exec(`INSERT INTO recipes (model, pool, definition, container, declared, blank, runs, terms, credentials, sealed)
			VALUES ($1, $2, $3, $4, TRUE, $5, $6, $7, $8, $9) ON CONFLICT (model, pool, definition) DO UPDATE SET declared = TRUE, terms = $7`,
			t.UUID, pool.Name, kind.Definition, i > 0, r.IsZero(), r.Run != "", store.JSON(work.TermOptions.Encode(kind.RunPolicy)),
			store.JSON(slices.Concat(r.Credentials, r.SetupCredentials)), t.st.keys.sealJSON(t.recipePlace(kind.Definition), r))
		if err != nil {
			return err
		}
	}
	t.notify(modelTopic, "") // its agents ask for their orders again
	return t.exec(`UPDATE recipes SET terms = $3 WHERE model = $1 AND pool = $2 AND NOT container`, t.UUID, pool.Name, store.JSON(work.TermOptions.Encode(pool.RunPolicy)))
}

// retireRecipes notes that a pool no longer declares its recipes.
func (t *modelTx) retireRecipes(pool string) error {
	return t.exec(`UPDATE recipes SET declared = FALSE WHERE model = $1 AND pool = $2`, t.UUID, pool)
}

// pruneRecipes drops the recipes, of any model, that no pool declares and no machine follows.
func (t *tx) pruneRecipes() error {
	return t.exec(`DELETE FROM recipes WHERE NOT declared AND NOT EXISTS (SELECT 1 FROM machines
		WHERE machines.model = recipes.model AND machines.pool = recipes.pool AND machines.pool <> '' AND machines.definition = recipes.definition)`)
}

// checkNoPoolUses refuses to take a credential from a pool, or from machines that a pool has made.
func (t *tx) checkNoPoolUses(credential string) error {
	type use struct {
		model, pool string
		credentials []string
	}
	if err := t.pruneRecipes(); err != nil {
		return err
	}
	uses, err := rows(t, func(u *use) []any { return []any{&u.model, &u.pool, store.JSON(&u.credentials)} },
		`SELECT name, pool, credentials FROM recipes JOIN models ON uuid = model WHERE name IS NOT NULL AND credentials <> 'null'`)
	if i := slices.IndexFunc(uses, func(u use) bool { return slices.Contains(u.credentials, credential) }); i >= 0 {
		return refuse(ErrConflict, "credential %q is in use by pool %s of model %s, or by machines that it has made", credential, uses[i].pool, uses[i].model)
	}
	return err
}

// secretsFor returns the keys that a recipe's run gets, and those of its setup.
func (t *modelTx) secretsFor(r work.Recipe) (run, setup map[string]string, err error) {
	if run, err = t.grantedKeys(r.Credentials, r.Env); err == nil {
		setup, err = t.grantedKeys(r.SetupCredentials, r.Env)
	}
	return run, setup, err
}

func (t *modelTx) grantedKeys(credentials []string, env map[string]string) (map[string]string, error) {
	keys := map[string]string{}
	for _, name := range credentials {
		secrets, err := t.secrets(name)
		if err != nil {
			return nil, err
		}
		if err := t.checkGranted(name); err != nil {
			return nil, err
		}
		for _, key := range slices.Sorted(maps.Keys(secrets)) {
			_, inEnv := env[key]
			if _, taken := keys[key]; taken || inEnv {
				return nil, refuse(errors.NotValid, "credential %q sets %s, which env or another credential sets too", name, key)
			}
			if err := work.CheckVariable(key, secrets[key]); err != nil {
				return nil, invalid(errors.Annotatef(err, "credential %q", name))
			}
			keys[key] = secrets[key]
		}
	}
	return keys, nil
}

// orders returns what a machine is told of its work.
func (t *modelTx) orders(r *record) (o work.Instructions, err error) {
	o.Model = t.Name
	if r.Pool == "" {
		return o, nil
	}
	row, err := t.recipeRow(r.Pool, r.Place.Definition)
	if err != nil {
		return o, err
	}
	o.Scripted = !row.blank
	o.RunPolicy, err = work.TermOptions.Decode(row.terms)
	if err != nil || r.Life != machine.Dying {
		return o, err
	}

	o.Patience = max(0, o.BusyTimeout-r.Removal.Waited(t.st.awake(), t.now))
	if _, held := t.brakes().Hold(!r.Removal.Unasked); held {
		o.Patience = option.Never
	}
	if r.ID.Host() == "" {
		return o, nil
	}
	host, err := t.record(r.ID.Host())
	o.HostBusy = host != nil && host.Life == machine.Dying && host.Busy
	return o, err
}

// Kit returns the recipe of the agent's machine, with the keys of its credentials.
func (a *Agent) Kit(ctx context.Context, withFiles bool) (kit work.Kit, err error) {
	err = a.within(ctx, a.model.read, func(t *modelTx, r *record) (err error) {
		if r.Pool == "" {
			return nil
		}
		if kit.Recipe, err = t.recipe(r.Pool, r.Place.Definition); err != nil {
			return err
		}
		if !withFiles {
			kit.Files = nil
		}
		if kit.Masked, err = t.secretsToMask(kit.Recipe, r.Created); err != nil {
			return err
		}
		if kit.Secrets, kit.SetupSecrets, err = t.secretsFor(kit.Recipe); err != nil && !errors.Is(err, errDatabase) {
			kit.Secrets, kit.Withheld, err = nil, err.Error(), nil
		}
		return err
	})
	return kit, err
}
