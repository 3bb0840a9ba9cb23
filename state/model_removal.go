package state

import (
	"context"
	"time"

	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/state/internal/store"
)

// deadModelRetention is how long the ledger of a removed model can still be read.
const deadModelRetention = 7 * 24 * time.Hour

// Remove begins the removal of the model and of all that is in it. The removal ends with the first
// sweep that finds nothing left to destroy. With force the machines are removed by force, and a
// sweep that fails ends the removal too.
func (m *Model) Remove(ctx context.Context, force bool) error {
	return m.write(ctx, func(t *modelTx) error {
		if t.Life == machine.Dead {
			return nil
		}
		// Even an empty copy must wait. The original may have started instances since the backup, and
		// nothing would list those once the model is gone.
		if err := t.checkResumed(); err != nil {
			return err
		}
		t.Life = machine.Dying
		t.lifeSince = t.Now()
		t.removalForced = t.removalForced || force
		if err := t.saveModel(); err != nil {
			return err
		}
		return t.removeContents(force)
	})
}

// Empty removes every stack, pool and machine, and leaves the model. Like Remove, it refuses a
// stack that has resources.
func (m *Model) Empty(ctx context.Context, force bool) error {
	return m.write(ctx, func(t *modelTx) error {
		return t.removeContents(force)
	})
}

func (t *modelTx) removeContents(force bool) error {
	occupied, err := t.hasMachinesOrStacks()
	if err != nil {
		return err
	}
	if occupied {
		if err := t.checkResumed(); err != nil {
			return err
		}
	}
	if err := t.removeUsersStacks(); err != nil {
		return err
	}

	pools, err := store.Values[string](t, `DELETE FROM pools WHERE model = $1 RETURNING name`, t.UUID)
	if err != nil {
		return err
	}
	t.notifyModel(poolsTopic, pools...)
	for _, pool := range pools {
		t.notifyModel(forgesTopic)
		if err := t.withdrawWaitingClaims(pool); err != nil {
			return err
		}
		if err := t.orphanVolumes(pool); err != nil {
			return err
		}
	}
	if err := t.Exec(`DELETE FROM pool_samples WHERE model = $1`, t.UUID); err != nil {
		return err
	}
	if err := t.Exec(`UPDATE recipes SET declared = FALSE WHERE model = $1`, t.UUID); err != nil {
		return err
	}

	// Containers go with their hosts, and declared machines have gone with their stacks.
	hosts, err := store.Values[machine.ID](t, `SELECT id FROM machines WHERE model = $1 AND owner IN ($2, $3)`,
		t.UUID, machine.CloudOwner, machine.EnlistedOwner)
	if err != nil {
		return err
	}
	if len(hosts) == 0 {
		return nil
	}
	_, err = t.removeMachines(hosts, RemoveOptions{Force: force})
	return err
}

// finishModelRemoval marks the model dead, which frees its name and its cloud. It also drops the
// models that died long ago.
func (t *modelTx) finishModelRemoval() error {
	t.Life = machine.Dead
	t.lifeSince = t.Now()
	t.Name = ""
	t.Cloud = ""
	t.Notify(controllerTopic(modelListTopic), string(t.UUID))
	if err := t.saveModel(); err != nil {
		return err
	}
	if err := t.forgetSourcesWhere(`TRUE`); err != nil {
		return err
	}
	longAgo := store.NewTimestamp(t.Now().Add(-deadModelRetention))
	return t.Exec(`DELETE FROM models WHERE life = $1 AND life_since < $2`, machine.Dead, longAgo)
}
