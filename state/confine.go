package state

import (
	"cmp"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/fleet"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/stack"
)

// Code that runs unconfined on a controller's host can read its key. So only an admin
// may choose any. A job that has an operator's is marked, and no built-in executor takes it.
// The checks here say so early.

func (t *tx) templateConfined(id job.ID) (bool, error) {
	return one[bool](t, `SELECT confined FROM archives WHERE id = $1`, id)
}

// reachesBuiltIn reports whether a controller's own executor could take a job with those tags.
func (t *tx) reachesBuiltIn(tags job.Tags) (bool, error) {
	if len(tags) > 0 {
		return false, nil
	}
	return one[bool](t, `SELECT TRUE FROM tokens WHERE name = $1 LIMIT 1`, access.BuiltInName)
}

// checkConfined refuses what the actor may not hand to the jobs that have those tags.
func (t *tx) checkConfined(tags job.Tags, what string) error {
	if !t.actor.confined() {
		return nil
	}
	if reaches, err := t.reachesBuiltIn(tags); !reaches {
		return err
	}
	return refuse(errors.Forbidden, "only an admin may give the built-in executor %s, since it runs on the controller's host; "+
		"choose another executor with --executor-tag", what)
}

// checkEdit refuses an edit that would bring an operator's code to the built-in executor.
func (t *stackTx) checkEdit(edit stack.Edit, after stack.Settings, source templateRow) error {
	t.confined = t.confined || (t.actor.confined() && len(edit.Set.Env) > 0)
	switch {
	case len(after.Tags) > 0:
		return nil
	case len(t.Tags) > 0:
		if err := t.checkConfined(nil, "a stack that had tags"); err != nil {
			return err
		}
	case len(edit.Set.Env) > 0:
		if err := t.checkConfined(nil, "environment variables"); err != nil {
			return err
		}
	}
	confined, err := t.templateConfined(source.id)
	if confined {
		confined, err = t.reachesBuiltIn(nil)
	}
	if !confined {
		return err
	}
	return refuse(errors.Forbidden, "template %s was pushed by an operator, so the built-in executor does not run it; "+
		"choose another executor with --executor-tag, or have an admin push it", source.Ref)
}

// bringsUnisolated reports whether a fleet changes a pool with scripts or files, on a cloud
// that is of processes though nobody chose that. On any cloud of processes, only an admin may.
func (t *tx) bringsUnisolated(f fleet.Fleet, changes []fleet.Change) (bool, error) {
	cloud, err := one[string](t, `SELECT cloud FROM models JOIN clouds ON clouds.name = cloud WHERE (models.name = $1 OR uuid = $1) AND type = $2`,
		f.Model, inventory.FallbackCloudType)
	brings := cloud != "" && slices.ContainsFunc(f.Pools, func(pool fleet.Pool) bool {
		scripted := slices.ContainsFunc(pool.Kinds(), func(k *inventory.Kind) bool { return !k.Recipe.IsZero() || k.Teardown != "" })
		return scripted && slices.ContainsFunc(changes, func(c fleet.Change) bool { return c.Kind == fleet.KindPool && c.Name == pool.Name })
	})
	if brings && t.actor.confined() {
		err = cmp.Or(err, refuse(errors.Forbidden, "only an admin may change a pool with scripts or files on cloud %q, whose machines are processes on the controller's host", cloud))
	}
	return brings && cloud == model.LocalCloud, err
}
