package state

import (
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/work"
	"github.com/croftworks/croft/state/internal/store"
)

// A pool declares one kind of machine, and any number of kinds of container. A kind's recipe is its
// files and scripts, and its definition is the digest of that recipe and of its hardware.
//
// The table "recipes" has a row for each definition that a pool declares, or that one of its machines
// was made from. So an outdated machine keeps the recipe that it began with, until it is replaced.
// The column "terms" has the run policy, and "runs" says whether there is a run script.

// A recipeSummary is what can be known of a recipe without decrypting it.
type recipeSummary struct {
	// blank is set if the recipe has nothing in it, and hasRun if it has a run script.
	blank  bool
	hasRun bool

	// encodedPolicy is the RunPolicy of the recipe's machines.
	encodedPolicy map[string]string
}

func (s recipeSummary) runPolicy() (work.RunPolicy, error) {
	return work.RunPolicyOptions.Decode(s.encodedPolicy)
}

func (t *modelTx) recipeSummaryOf(pool string, definition inventory.Definition) (recipeSummary, error) {
	targets := func(s *recipeSummary) []any { return []any{&s.blank, &s.hasRun, store.JSON(&s.encodedPolicy)} }
	summary, err := store.FirstRow(t, targets,
		`SELECT blank, runs, terms FROM recipes WHERE model = $1 AND pool = $2 AND definition = $3`, t.UUID, pool, definition)
	if err != nil {
		return recipeSummary{}, err
	}
	if summary == nil {
		return recipeSummary{}, errors.Errorf("pool %q lacks the recipe %s", pool, definition)
	}
	return *summary, nil
}

// runPolicyOf returns the time-outs of a machine's work. A machine that no pool made has the defaults.
func (t *modelTx) runPolicyOf(m *machineRow) (work.RunPolicy, error) {
	if m.Pool == "" {
		return work.RunPolicyOptions.Defaults(), nil
	}
	summary, err := t.recipeSummaryOf(m.Pool, m.Membership.Definition)
	if err != nil {
		return work.RunPolicy{}, err
	}
	return summary.runPolicy()
}

// recipeLabel ties an encrypted recipe to its row. A stored recipe opens only with the same text, so
// that must never change.
func (t *modelTx) recipeLabel(definition inventory.Definition) string {
	return "the recipe " + string(t.UUID) + " " + string(definition)
}

func (t *modelTx) recipeOf(pool string, definition inventory.Definition) (work.Recipe, error) {
	sealed, err := store.Value[[]byte](t,
		`SELECT sealed FROM recipes WHERE model = $1 AND pool = $2 AND definition = $3`, t.UUID, pool, definition)
	if err != nil {
		return work.Recipe{}, err
	}
	var recipe work.Recipe
	if err := t.st.keys.unsealJSON(t.recipeLabel(definition), sealed, &recipe); err != nil {
		return work.Recipe{}, err
	}
	return recipe, nil
}

// saveRecipes stores the recipes of a pool that has been declared. Its earlier ones stay, as no longer
// declared, for as long as a machine follows them.
func (t *modelTx) saveRecipes(pool inventory.Pool) error {
	for _, kind := range pool.Kinds() {
		// A pool is refused now if its machines could not be given their credentials later.
		if _, err := t.credentialKeysFor(kind.Recipe); err != nil {
			return errors.Annotatef(err, "pool %q", pool.Name)
		}
	}
	return t.declareRecipes(pool)
}

// declareRecipes is saveRecipes without its check.
func (t *modelTx) declareRecipes(pool inventory.Pool) error {
	policiesBefore, err := t.storedPolicies(pool.Name)
	if err != nil {
		return err
	}
	if err := t.undeclareRecipes(pool.Name); err != nil {
		return err
	}
	for i, kind := range pool.Kinds() {
		isContainer := i > 0 // The first kind is that of the pool's own machines.
		if err := t.declareRecipe(pool.Name, kind, isContainer); err != nil {
			return err
		}
	}

	// Outdated machines keep the price that their definition had, since their hardware may be another.
	err = t.Exec(`UPDATE recipes SET price = $4 WHERE model = $1 AND pool = $2 AND definition = $3`,
		t.UUID, pool.Name, pool.Definition, pool.Price)
	if err != nil {
		return err
	}

	// The pool's run policy holds at once for all its machines, outdated ones too. A container has the
	// policy of its own kind.
	err = t.Exec(`UPDATE recipes SET terms = $3 WHERE model = $1 AND pool = $2 AND NOT container`,
		t.UUID, pool.Name, store.JSON(work.RunPolicyOptions.Encode(pool.RunPolicy)))
	if err != nil {
		return err
	}

	t.notifyModel(modelTopic)
	return t.notifyIfPoliciesChanged(pool.Name, policiesBefore)
}

// A storedPolicy is the run policy of one recipe, as its column has it.
type storedPolicy struct {
	definition inventory.Definition
	terms      string
}

func (t *modelTx) storedPolicies(pool string) ([]storedPolicy, error) {
	targets := func(p *storedPolicy) []any { return []any{&p.definition, &p.terms} }
	return store.Rows(t, targets, `SELECT definition, terms FROM recipes WHERE model = $1 AND pool = $2`, t.UUID, pool)
}

// notifyIfPoliciesChanged has the agents of a pool's machines and containers, and no others, ask for
// their instructions again, if any of the policies that they may follow has changed.
func (t *modelTx) notifyIfPoliciesChanged(pool string, before []storedPolicy) error {
	after, err := t.storedPolicies(pool)
	if err != nil {
		return err
	}
	hasChanged := func(policy storedPolicy) bool { return !slices.Contains(after, policy) }
	if !slices.ContainsFunc(before, hasChanged) {
		return nil
	}

	members, err := store.Values[machine.ID](t, `SELECT id FROM machines WHERE model = $1 AND `+inPool, t.UUID, pool)
	if err != nil {
		return err
	}
	for _, id := range members {
		t.Notify(scopedTopicOf(t.UUID, kitTopic, id))
	}
	return nil
}

func (t *modelTx) declareRecipe(pool string, kind *inventory.Kind, isContainer bool) error {
	recipe := kind.Recipe
	sealed, err := t.st.keys.sealJSON(t.recipeLabel(kind.Definition), recipe)
	if err != nil {
		return err
	}
	policy := work.RunPolicyOptions.Encode(kind.RunPolicy)
	credentials := slices.Concat(recipe.Credentials, recipe.SetupCredentials)
	return t.Exec(`INSERT INTO recipes (model, pool, definition, container, declared, blank, runs, terms, credentials, sealed)
		VALUES ($1, $2, $3, $4, TRUE, $5, $6, $7, $8, $9)
		ON CONFLICT (model, pool, definition) DO UPDATE SET declared = TRUE, terms = $7`,
		t.UUID, pool, kind.Definition, isContainer,
		!kind.HasWork(), kind.HasRun(), store.JSON(policy), store.JSON(credentials), sealed)
}

// undeclareRecipes notes that a pool no longer declares the recipes that it has.
func (t *modelTx) undeclareRecipes(pool string) error {
	return t.Exec(`UPDATE recipes SET declared = FALSE WHERE model = $1 AND pool = $2`, t.UUID, pool)
}

// pruneRecipes drops the recipes, of any model, that no pool declares and no machine follows. The
// condition on an empty pool lets the database use a partial index.
func (t *tx) pruneRecipes() error {
	return t.Exec(`DELETE FROM recipes WHERE NOT declared AND NOT EXISTS (
		SELECT 1 FROM machines WHERE machines.model = recipes.model AND machines.pool = recipes.pool
		AND machines.pool <> '' AND machines.definition = recipes.definition)`)
}

// checkNoPoolUsesCredential refuses to take a credential from a pool, or from machines that a pool has made.
func (t *tx) checkNoPoolUsesCredential(credential string) error {
	// A recipe that nothing follows any more must not count as a use.
	if err := t.pruneRecipes(); err != nil {
		return err
	}

	type recipeUse struct {
		modelName   string
		pool        string
		credentials []string
	}
	targets := func(use *recipeUse) []any { return []any{&use.modelName, &use.pool, store.JSON(&use.credentials)} }
	uses, err := store.Rows(t, targets, `SELECT name, pool, credentials FROM recipes JOIN models ON uuid = model
		WHERE `+notDead+` AND credentials <> 'null'`)
	if err != nil {
		return err
	}
	for _, use := range uses {
		if slices.Contains(use.credentials, credential) {
			return refuse(ErrConflict, "credential %q is in use by pool %s of model %s, or by machines that it has made",
				credential, use.pool, use.modelName)
		}
	}
	return nil
}

// recipeKeys are the environment variables that a recipe's credentials give its scripts.
type recipeKeys struct {
	run   map[string]string
	setup map[string]string
}

func (t *modelTx) credentialKeysFor(recipe work.Recipe) (recipeKeys, error) {
	run, err := t.mergeGrantedCredentials(recipe.Credentials, recipe.Env)
	if err != nil {
		return recipeKeys{}, err
	}
	setup, err := t.mergeGrantedCredentials(recipe.SetupCredentials, recipe.Env)
	if err != nil {
		return recipeKeys{}, err
	}
	return recipeKeys{run: run, setup: setup}, nil
}

// mergeGrantedCredentials returns the keys of some credentials. It refuses a credential that the
// model has not been granted, and a key that env or another of the credentials has too.
func (t *modelTx) mergeGrantedCredentials(names []string, env map[string]string) (map[string]string, error) {
	merged := map[string]string{}
	for _, name := range names {
		secrets, err := t.secretsOfCredential(name)
		if err != nil {
			return nil, err
		}
		if err := t.checkGranted(name); err != nil {
			return nil, err
		}

		for _, key := range slices.Sorted(maps.Keys(secrets)) {
			_, inEnv := env[key]
			_, inOtherCredential := merged[key]
			if inEnv || inOtherCredential {
				return nil, refuse(errors.NotValid, "credential %q sets %s, which env or another credential sets too", name, key)
			}
			if err := work.CheckVariable(key, secrets[key]); err != nil {
				return nil, invalid(errors.Annotatef(err, "credential %q", name))
			}
			merged[key] = secrets[key]
		}
	}
	return merged, nil
}
