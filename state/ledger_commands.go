package state

import (
	"context"
	"database/sql"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/enlist"
	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
)

// The ledger lists a model's loose instances, which are those that no machine holds. There are three
// kinds. A kept one was left running on purpose. A leftover was started for an attempt that has been
// given up, and is destroyed unasked. A stray has the model's tags, and no token that Croft knows.
// This file has what users do with them, through "croft harvest".

// LooseInstance is an instance that no machine holds.
type LooseInstance struct {
	harvest.Entry

	// Fate says, in words for a user, what will happen to the instance.
	Fate string
}

// Ledger lists the strays, the kept instances and the leftovers. It leaves out the hidden entries,
// whose instances the latest sweeps have not shown.
func (m *Model) Ledger(ctx context.Context) ([]LooseInstance, error) {
	return withResult(ctx, m.read, func(t *modelTx) ([]LooseInstance, error) {
		entries, err := t.ledgerEntriesWhere(`hidden IS NULL`)
		if err != nil {
			return nil, err
		}
		strays := countStrays(entries)
		loose := make([]LooseInstance, len(entries))
		for i, entry := range entries {
			loose[i] = LooseInstance{Entry: entry.Entry, Fate: t.fateOf(entry, strays[entry.Owner])}
		}
		return loose, nil
	})
}

// fateOf says what will happen to an instance. That depends on how many strays its owner has, because
// sweeps destroy none when there are more than harvest-limit.
func (t *modelTx) fateOf(entry ledgerEntry, straysOfOwner int) string {
	if entry.Owner == machine.EnlistedOwner {
		return "stays until it is forgotten: croft harvest forget " + string(entry.Instance)
	}
	if t.Life == machine.Dead {
		return "stays: its model is gone, so destroy it in the cloud"
	}
	_, fate := t.harvestPolicy().Judge(entry.Entry, straysOfOwner, t.Now())
	return fate
}

// DestroyLoose orders the destroy of strays or kept instances. The next sweep of each owner
// carries the order out.
func (m *Model) DestroyLoose(ctx context.Context, ids []instance.ID) error {
	return m.write(ctx, func(t *modelTx) error {
		// A model that was restored from a backup destroys nothing until a user has resumed it.
		if err := t.checkResumed(); err != nil {
			return err
		}
		entries, err := t.requireLedgerEntries(ids)
		if err != nil {
			return err
		}

		// The containers of a kept host need no order if that host is destroyed too.
		destroyedHosts := map[machine.ID]bool{}
		for _, entry := range entries {
			if entry.Kind == harvest.Kept {
				destroyedHosts[entry.Machine] = true
			}
		}

		var owners []machine.Owner
		for _, entry := range entries {
			host := entry.Owner.Host()
			if host != "" && destroyedHosts[host] {
				continue
			}
			if err := t.checkCanDestroy(entry); err != nil {
				return err
			}
			entry.Requested = true
			entry.hiddenSince = sql.NullInt64{} // The user sees the entry until the order is carried out.
			if err := t.saveLedgerEntry(entry); err != nil {
				return err
			}
			owners = append(owners, entry.Owner)
		}
		_, err = t.requestSweeps(sortedUnique(owners)...)
		return err
	})
}

// checkCanDestroy refuses an instance that has no provisioner to destroy it.
func (t *modelTx) checkCanDestroy(entry ledgerEntry) error {
	if t.Life == machine.Dead {
		return refuse(ErrConflict, "the model is gone; destroy instance %s in the cloud", entry.Instance)
	}
	if entry.Owner == machine.EnlistedOwner {
		return refuse(ErrConflict, "%s was enlisted, and the controller cannot reach it; %s; "+
			"and then here: croft harvest forget %[1]s -m %[3]s", entry.Instance, enlist.UninstallByHand, t.Name)
	}
	if entry.Owner.Host() == "" {
		return nil
	}

	host, err := t.findMachine(entry.Owner.Host())
	if err != nil {
		return err
	}
	if host == nil {
		// Had the host's instance been destroyed, the entries of its containers would be gone too.
		return refuse(ErrConflict, "instance %s is a container on machine %s, which was kept and takes no orders; "+
			"destroy the instance of that machine, or forget this one", entry.Instance, entry.Owner.Host())
	}
	return nil
}

// ForgetKept drops the entries of kept instances. An instance that a sweep sees again is then a stray.
func (m *Model) ForgetKept(ctx context.Context, ids []instance.ID) error {
	return m.write(ctx, func(t *modelTx) error {
		entries, err := t.requireLedgerEntries(ids)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if entry.Kind != harvest.Kept {
				return refuse(ErrConflict, "instance %s is not kept; a stray is listed for as long as it exists", entry.Instance)
			}
			if err := t.deleteLedgerEntry(entry.Owner, entry.Instance); err != nil {
				return err
			}
		}

		// Kept instances count towards max-instances. The sweep lets waiting machines use the room.
		_, err = t.requestSweeps(machine.CloudOwner)
		return err
	})
}

// requireLedgerEntries reads the entries of the instances that a user named.
func (t *modelTx) requireLedgerEntries(ids []instance.ID) ([]ledgerEntry, error) {
	if err := checkBatchSize(len(ids)); err != nil {
		return nil, err
	}
	var all []ledgerEntry
	for _, id := range ids {
		found, err := t.ledgerEntriesWhere(`instance = $2`, id)
		if err != nil {
			return nil, err
		}
		if len(found) == 0 {
			return nil, refuse(errors.NotFound,
				"instance %q is neither a stray nor kept in model %q; list those with: croft harvest -m %[2]s", id, t.Name)
		}
		if len(found) > 1 {
			return nil, refuse(ErrConflict, "both %s and %s have an instance %q; destroy it where it runs",
				found[0].Owner, found[1].Owner, id)
		}
		all = append(all, found[0])
	}
	return all, nil
}
