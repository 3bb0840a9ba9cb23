package state

import (
	"context"
	"slices"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/state/internal/store"
)

// A stack's journal lists the resources that its jobs have created, until the current state is seen
// to have them. What stays in it is unrecorded: an engine made it, and died before it saved its state.

const (
	// maxIndexedAddress is the longest address that is itself part of the journal's key. A key of
	// for_each may have any length, and PostgreSQL indexes only about 2,700 bytes.
	maxIndexedAddress = 1024

	// wholeAddress is the SQL for the address of a row, however long that is.
	wholeAddress = `COALESCE(NULLIF(long_address, ''), address)`
)

// addressKey returns what stands for an address in the journal's key. Rows of release 0.1.0 have the
// address itself, however long, so a row is looked up by both.
func (t *stackTx) addressKey(address string) string {
	if len(address) <= maxIndexedAddress {
		return address
	}
	return t.st.keys.digest(address)
}

// resourceIDLabel is for the id of a resource, which is encrypted because it may have a secret in it.
func (t *stackTx) resourceIDLabel(address string) string {
	return t.label("the id of " + address)
}

// addToJournal records what a job has created and destroyed.
func (t *stackTx) addToJournal(j *jobRow, entries []job.JournalEntry) error {
	if len(entries) == 0 {
		return nil
	}

	// A job that no longer holds the stack reports late. A resource that its own state had while
	// that was current is not unrecorded, even if another job has destroyed it since.
	alreadyRecorded := func(job.Resource) bool { return false }
	if t.Job != j.ID {
		ownState, err := t.stateIfKept(j.stateVersion)
		if err != nil {
			return err
		}
		alreadyRecorded = ownState.Finder()
	}

	for _, entry := range entries {
		var err error
		switch {
		case entry.Gone:
			err = t.deleteFromJournal(entry.Resource)
		case !alreadyRecorded(entry.Resource):
			err = t.insertIntoJournal(j.ID, entry.Resource)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *stackTx) insertIntoJournal(creator job.ID, resource job.Resource) error {
	key := t.addressKey(resource.Address)
	longAddress := ""
	if key != resource.Address {
		longAddress = resource.Address
	}
	sealedID := t.st.keys.seal(t.resourceIDLabel(resource.Address), []byte(resource.ID))
	return t.Exec(`INSERT INTO journal (stack, address, long_address, digest, id, job)
		VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`,
		t.id, key, longAddress, t.st.keys.digest(resource.ID), sealedID, creator)
}

func (t *stackTx) deleteFromJournal(resource job.Resource) error {
	return t.Exec(`DELETE FROM journal WHERE stack = $1 AND address IN ($2, $3) AND digest = $4`,
		t.id, resource.Address, t.addressKey(resource.Address), t.st.keys.digest(resource.ID))
}

// readJournal returns all of the journal. The ids are not masked.
func (t *stackTx) readJournal() ([]stack.Unrecorded, error) {
	targets := func(entry *stack.Unrecorded) []any { return []any{&entry.Address, &entry.ID, &entry.Job} }
	entries, err := store.Rows(t, targets, `SELECT `+wholeAddress+`, id, job FROM journal WHERE stack = $1 ORDER BY 1, job`, t.id)
	if err != nil {
		return nil, err
	}
	for i, entry := range entries {
		id, err := t.st.keys.unseal(t.resourceIDLabel(entry.Address), []byte(entry.ID))
		if err != nil {
			return nil, err
		}
		entries[i].ID = string(id)
	}
	return entries, nil
}

// dropRecordedFromJournal leaves in the journal only what the current state lacks.
func (t *stackTx) dropRecordedFromJournal(current stack.State) error {
	entries, err := t.readJournal()
	if err != nil {
		return err
	}
	inState := current.Finder()
	for _, entry := range entries {
		if !inState(entry.Resource) {
			continue
		}
		if err := t.deleteFromJournal(entry.Resource); err != nil {
			return err
		}
	}
	return nil
}

// unrecordedResources returns the journal for a user, with its secrets masked. It leaves out what
// the running job has made, since that job's state is still to come.
func (t *stackTx) unrecordedResources() ([]stack.Unrecorded, error) {
	entries, err := t.readJournal()
	if err != nil {
		return nil, err
	}
	if t.Job != 0 && t.Status != stack.Locked {
		entries = slices.DeleteFunc(entries, func(entry stack.Unrecorded) bool { return entry.Job == t.Job })
	}
	if len(entries) == 0 {
		return nil, nil
	}

	masker, err := t.masker()
	if err != nil {
		return nil, err
	}
	for i := range entries {
		entries[i].ID = masker.Mask(entries[i].ID)
	}
	return entries, nil
}

// Forget drops the unrecorded resources at some addresses from the stack's list.
func (s *Stack) Forget(ctx context.Context, addresses []string) error {
	return s.write(ctx, func(t *stackTx) error {
		if err := t.checkActorMayBypassReview("forget resources"); err != nil {
			return err
		}
		t.notifyStacks(t.modelUUID) // Unrecorded resources hold auto-apply.

		for _, address := range sortedUnique(addresses) {
			dropped, err := t.ExecTouched(`DELETE FROM journal WHERE stack = $1 AND address IN ($2, $3)`,
				t.id, address, t.addressKey(address))
			if err != nil {
				return err
			}
			if !dropped {
				return t.notFound("unrecorded resource", address,
					`SELECT `+wholeAddress+` FROM journal WHERE stack = $1 ORDER BY 1`, t.id)
			}
		}
		return nil
	})
}
