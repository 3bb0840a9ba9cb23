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

// A cloud may give a new instance the id of one that has gone. This file decides whose an id
// is, so that the removal of its earlier holder cannot destroy the later one's instance.

// A holder is the machine, or the kept entry, that has an instance id on record.
type holder struct {
	model     model.UUID
	modelName string
	machine   machine.ID
	token     instance.Token
	kept      bool
}

func (h *holder) String() string {
	if h.kept {
		return fmt.Sprintf("the kept instances of model %q", h.modelName)
	}
	return fmt.Sprintf("machine %s of model %q", h.machine, h.modelName)
}

// sameSpace picks the rows whose instance ids come from the same place as the owner's in $2.
// Models on one cloud share its ids.
const sameSpace = `owner = $2 AND (model = $3 OR (owner = $4 AND cloud = $5))`

func (c *commit) inSpace(id instance.ID) []any {
	return []any{string(id), string(c.owner), string(c.UUID), string(machine.CloudOwner), c.Cloud}
}

// holder returns who has an instance id on record, or nil.
func (c *commit) holder(id instance.ID) (*holder, error) {
	const having = `JOIN models ON uuid = model WHERE instance = $1 AND instance <> '' AND ` + sameSpace
	columns := func(h *holder) []any { return []any{&h.model, store.Nullable(&h.modelName), &h.machine, &h.token} }
	held, err := first(c.tx, columns, `SELECT model, models.name, id, token FROM machines `+having, c.inSpace(id)...)
	if err != nil || held != nil {
		return held, err
	}
	if empty, err := c.ledgerEmpty(); empty || err != nil {
		return nil, err
	}
	kept, err := first(c.tx, columns, `SELECT model, models.name, machine, token FROM ledger `+having+` AND kind = $6`,
		append(c.inSpace(id), harvest.Kept)...)
	if kept != nil {
		kept.kept = true
	}
	return kept, err
}

// acquire reports whether a machine may record an instance. If another has the id, and its
// instance may still be there, the machine only claims the id until a list settles it.
func (c *commit) acquire(r *record, change provision.Record) (bool, error) {
	id := change.Instance.ID
	earlier, err := c.holder(id)
	if err != nil {
		return false, err
	}
	if earlier != nil && change.Replaces != "" {
		return false, nil
	}
	if earlier != nil {
		evicted, err := c.evict(earlier, change)
		if err != nil {
			return false, err
		}
		if !evicted {
			return false, c.claim(r, id, earlier)
		}
	}
	claims, err := c.anyClaims()
	if err != nil || !claims {
		return true, err
	}
	return true, c.exec(`UPDATE attempts SET claimed = '' WHERE token = $1`, r.Attempt.Token)
}

// evict takes an id from its earlier holder, if there is evidence that its instance has gone.
func (c *commit) evict(earlier *holder, change provision.Record) (bool, error) {
	theirs := c.modelTx
	if earlier.model != c.UUID {
		var err error
		if theirs, err = c.modelNamed(string(earlier.model)); err != nil {
			return false, err
		}
	}
	// Tokens sort by age. A list that shows an older one than the holder's may only be lagging.
	listedSince := change.Listed && earlier.token < change.Token
	if earlier.kept {
		entries, err := theirs.entries(`owner = $2 AND instance = $3`, c.owner, change.Instance.ID)
		if err != nil {
			return false, err
		}
		if unlisted := entries[0].hidden.Valid; !unlisted && !listedSince {
			return false, nil
		}
		return true, theirs.strike(c.owner, change.Instance.ID)
	}

	r, err := theirs.existing(earlier.machine)
	if err != nil {
		return false, err
	}
	going := r.Instance.Status == instance.Missing || r.Instance.Status == instance.Destroying
	// A list that has shown the holder's token and now shows another is not lagging.
	listedInstead := change.Listed && r.Instance.Listed
	if !going && !listedSince && !listedInstead {
		return false, nil
	}
	return true, theirs.loseInstance(r)
}

// loseInstance takes in that a machine's instance has gone, and that its id now names another.
// The machine lets go of the id, and nothing is destroyed.
func (t *modelTx) loseInstance(r *record) error {
	message := text.Line(fmt.Sprintf("instance %s has gone, and the cloud has given its id to another", r.Instance.ID))
	switch {
	case r.Life != machine.Alive:
		return t.removeWhole(r, message)
	case r.Removal.Replace:
		return t.startAfresh(r)
	}
	if err := t.retire(r); err != nil {
		return err
	}
	r.Instance.ID = ""
	r.Instance.Addresses = nil
	r.Instance.Wake = false
	if r.Removal.WrittenOff {
		return t.removeWhole(r, message)
	}
	r.setInstance(instance.Missing, message)
	return t.save(r)
}

// claim notes that a start has returned an id which another still has on record.
func (c *commit) claim(r *record, id instance.ID, earlier *holder) error {
	c.claims = new(true)
	if err := c.exec(`UPDATE attempts SET claimed = $2 WHERE token = $1`, r.Attempt.Token, id); err != nil {
		return err
	}
	r.Instance.Message = text.Line(fmt.Sprintf("the cloud returned instance %s, which belongs to %s", id, earlier))
	return c.save(r)
}

// anyClaims spares each machine of a batch its look for claims, since there hardly ever is one.
func (c *commit) anyClaims() (bool, error) {
	if c.claims == nil {
		// The first condition matches the partial index, and the second makes it a search and not a scan.
		some, err := one[bool](c.tx, `SELECT TRUE FROM attempts WHERE claimed <> '' AND claimed > '' LIMIT 1`)
		if err != nil {
			return false, err
		}
		c.claims = &some
	}
	return *c.claims, nil
}

// claimed reports whether a start has returned an id that its machine could not record yet.
// Nothing with that id is destroyed meanwhile.
func (c *commit) claimed(id instance.ID) (bool, error) {
	claims, err := c.anyClaims()
	if err != nil || !claims {
		return false, err
	}
	return one[bool](c.tx, `SELECT TRUE FROM attempts JOIN models ON uuid = model
		WHERE claimed = $1 AND claimed <> '' AND `+sameSpace, c.inSpace(id)...)
}
