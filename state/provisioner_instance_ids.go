package state

import (
	"fmt"

	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state/internal/store"
)

// A cloud may give a new instance the id of one that has gone. This file decides whose an id is, so
// that the removal of its earlier holder cannot destroy the later one's instance.
//
// A machine whose start returns an id that another still has on record only contests that id, which
// its attempt's column "claimed" notes. Nothing with a contested id is destroyed, and a later list
// settles whose it is.

// An idHolder is the machine, or the kept entry of a ledger, that has an instance id on record.
type idHolder struct {
	modelUUID model.UUID
	modelName string
	machine   machine.ID
	token     instance.Token

	// kept is set if the holder is an entry of the ledger.
	kept bool
}

func (h *idHolder) String() string {
	if h.kept {
		return fmt.Sprintf("the kept instances of model %q", h.modelName)
	}
	return fmt.Sprintf("machine %s of model %q", h.machine, h.modelName)
}

// sharesIDs picks the rows whose instance ids come from the same place as this owner's: its own
// rows and, for a cloud, those of the other models on that cloud. It needs the table "models"
// joined, and the arguments of sharedIDArguments.
const sharesIDs = `owner = $2 AND (model = $3 OR (owner = $4 AND cloud = $5))`

func (t *provisionerTx) sharedIDArguments(id instance.ID) []any {
	return []any{string(id), string(t.owner), string(t.UUID), string(machine.CloudOwner), t.Cloud}
}

// holderOfID returns who has an instance id on record, or nil.
func (t *provisionerTx) holderOfID(id instance.ID) (*idHolder, error) {
	const withID = ` JOIN models ON uuid = model WHERE instance = $1 AND instance <> '' AND ` + sharesIDs
	targets := func(h *idHolder) []any {
		return []any{&h.modelUUID, store.Nullable(&h.modelName), &h.machine, &h.token}
	}

	holder, err := store.FirstRow(t, targets, `SELECT model, models.name, id, token FROM machines`+withID, t.sharedIDArguments(id)...)
	if err != nil || holder != nil {
		return holder, err
	}

	empty, err := t.allLedgersEmpty()
	if err != nil || empty {
		return nil, err
	}
	holder, err = store.FirstRow(t, targets, `SELECT model, models.name, machine, token FROM ledger`+withID+` AND kind = $6`,
		append(t.sharedIDArguments(id), harvest.Kept)...)
	if err != nil || holder == nil {
		return nil, err
	}
	holder.kept = true
	return holder, nil
}

// acquireInstanceID reports whether a machine may record the instance of a change. If another has
// the id, and that one's instance may still be there, the machine only contests the id.
func (t *provisionerTx) acquireInstanceID(m *machineRow, change provision.Record) (bool, error) {
	id := change.Instance.ID
	earlier, err := t.holderOfID(id)
	if err != nil {
		return false, err
	}
	if earlier != nil {
		if change.Replaces != "" {
			return false, nil // The machine has an instance on record, and keeps that.
		}
		evicted, err := t.evictHolder(earlier, change)
		if err != nil {
			return false, err
		}
		if !evicted {
			return false, t.contestInstanceID(m, id, earlier)
		}
	}
	if err := t.endContest(m); err != nil {
		return false, err
	}
	return true, nil
}

// evictHolder takes an id from its earlier holder, if there is evidence that the holder's instance
// has gone. It reports whether it did.
func (t *provisionerTx) evictHolder(holder *idHolder, change provision.Record) (bool, error) {
	holdersModel := t.modelTx
	if holder.modelUUID != t.UUID {
		var err error
		holdersModel, err = t.modelWithUUID(holder.modelUUID)
		if err != nil {
			return false, err
		}
	}

	// Tokens sort by age. A list that shows the id with a newer token than the holder's is evidence,
	// while one that shows an older token may only be lagging.
	listedWithNewerToken := change.Listed && holder.token < change.Token

	if holder.kept {
		entry, err := holdersModel.findLedgerEntry(t.owner, change.Instance.ID)
		if err != nil {
			return false, err
		}
		if !entry.hiddenSince.Valid && !listedWithNewerToken {
			return false, nil
		}
		return true, holdersModel.deleteLedgerEntry(t.owner, change.Instance.ID)
	}

	m, err := holdersModel.requireMachine(holder.machine)
	if err != nil {
		return false, err
	}
	goneOrGoing := m.Instance.Status == instance.Missing || m.Instance.Status == instance.Destroying

	// A list that has shown the holder's token, and now shows another, is not lagging.
	listedInItsPlace := change.Listed && m.Instance.Listed
	if !goneOrGoing && !listedWithNewerToken && !listedInItsPlace {
		return false, nil
	}
	return true, holdersModel.forgetReusedInstance(m)
}

// contestInstanceID notes that a machine's start has returned an id which another still has on record.
func (t *provisionerTx) contestInstanceID(m *machineRow, id instance.ID, holder *idHolder) error {
	t.hasContestedIDs = new(true)
	if err := t.Exec(`UPDATE attempts SET claimed = $2 WHERE token = $1`, m.Attempt.Token, id); err != nil {
		return err
	}
	m.Instance.Message = text.Line(fmt.Sprintf("the cloud returned instance %s, which belongs to %s", id, holder))
	return t.saveMachine(m)
}

func (t *provisionerTx) endContest(m *machineRow) error {
	hasContestedIDs, err := t.anyContestedIDs()
	if err != nil || !hasContestedIDs {
		return err
	}
	return t.Exec(`UPDATE attempts SET claimed = '' WHERE token = $1`, m.Attempt.Token)
}

// isInstanceIDContested reports whether a start has returned an id that its machine could not record yet.
func (t *provisionerTx) isInstanceIDContested(id instance.ID) (bool, error) {
	hasContestedIDs, err := t.anyContestedIDs()
	if err != nil || !hasContestedIDs {
		return false, err
	}
	return store.Value[bool](t, `SELECT TRUE FROM attempts JOIN models ON uuid = model
		WHERE claimed = $1 AND claimed <> '' AND `+sharesIDs, t.sharedIDArguments(id)...)
}

// anyContestedIDs reports whether any attempt contests an id. There hardly ever is one, so it asks once in a
// transaction, and spares each machine of a batch its own query.
func (t *provisionerTx) anyContestedIDs() (bool, error) {
	if t.hasContestedIDs == nil {
		// The first condition matches the partial index. The second makes it a search, and not a scan.
		found, err := store.Value[bool](t, `SELECT TRUE FROM attempts WHERE claimed <> '' AND claimed > '' LIMIT 1`)
		if err != nil {
			return false, err
		}
		t.hasContestedIDs = &found
	}
	return *t.hasContestedIDs, nil
}
