package state

import (
	"context"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
)

// note writes what a job has created and destroyed into the stack's journal.
func (t *stackTx) note(j *jobRow, entries []job.JournalEntry) error {
	if t.Job != j.ID && len(entries) > 0 {
		// What a current state once had is not unrecorded, even if it has been destroyed since.
		recorded, err := t.state(j.state)
		if err != nil && !errors.Is(err, errors.NotFound) {
			return err
		}
		has := recorded.Finder()
		entries = slices.DeleteFunc(slices.Clone(entries), func(e job.JournalEntry) bool { return !e.Gone && has(e.Resource) })
	}
	for _, entry := range entries {
		if err := t.noteEntry(j, entry); err != nil {
			return err
		}
	}
	return nil
}

func (t *stackTx) noteEntry(j *jobRow, entry job.JournalEntry) error {
	if entry.Gone {
		return t.strike(entry.Resource)
	}
	key := t.addressKey(entry.Address)
	var longAddress string
	if key != entry.Address {
		longAddress = entry.Address
	}
	// An id may have a secret in it.
	sealedID := t.st.keys.seal(t.place("the id of "+entry.Address), []byte(entry.ID))
	return t.exec(`INSERT INTO journal (stack, address, long_address, digest, id, job) VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`,
		t.id, key, longAddress, t.st.keys.digest(entry.ID), sealedID, j.ID)
}

// addressKey returns what stands for an address in the journal's key. A key of for_each may have any
// length, and PostgreSQL indexes about 2,700 bytes. Rows of release 0.1.0 have the address itself, however long.
func (t *stackTx) addressKey(address string) string {
	const maxIndexed = 1024
	if len(address) <= maxIndexed {
		return address
	}
	return t.st.keys.digest(address)
}

// journalAddress is the SQL for the whole address of a row of the journal.
const journalAddress = `COALESCE(NULLIF(long_address, ''), address)`

func (t *stackTx) strike(r job.Resource) error {
	return t.exec(`DELETE FROM journal WHERE stack = $1 AND address IN ($2, $3) AND digest = $4`,
		t.id, r.Address, t.addressKey(r.Address), t.st.keys.digest(r.ID))
}

// journal reads the entries of all jobs but one.
func (t *stackTx) journal(but job.ID) ([]stack.Unrecorded, error) {
	all, err := rows(t.tx, func(u *stack.Unrecorded) []any { return []any{&u.Address, &u.ID, &u.Job} },
		`SELECT `+journalAddress+`, id, job FROM journal WHERE stack = $1 AND job <> $2 ORDER BY 1, job`, t.id, but)
	if err != nil {
		return nil, err
	}
	for i, entry := range all {
		id, err := t.st.keys.unseal(t.place("the id of "+entry.Address), []byte(entry.ID))
		if err != nil {
			return nil, err
		}
		all[i].ID = string(id)
	}
	return all, nil
}

// reconcile leaves in the journal only what the current state lacks.
func (t *stackTx) reconcile(current stack.State) error {
	noted, err := t.journal(0)
	if err != nil {
		return err
	}
	has := current.Finder()
	for _, entry := range noted {
		if !has(entry.Resource) {
			continue
		}
		if err := t.strike(entry.Resource); err != nil {
			return err
		}
	}
	return nil
}

// unrecorded returns the journal with its secrets masked. It leaves out what a
// running job has made, since that job's state is still to come.
func (t *stackTx) unrecorded() ([]stack.Unrecorded, error) {
	running := t.Job
	if t.Status == stack.Locked {
		running = 0
	}
	all, err := t.journal(running)
	if len(all) == 0 || err != nil {
		return nil, err
	}
	masker, err := t.masker()
	for i := range all {
		all[i].ID = masker.Mask(all[i].ID)
	}
	return all, err
}

// Forget drops the unrecorded resources at some addresses from the stack's list.
func (s *Stack) Forget(ctx context.Context, addresses []string) error {
	return s.write(ctx, func(t *stackTx) error {
		for _, address := range slices.Compact(slices.Sorted(slices.Values(addresses))) {
			dropped, err := t.changed(`DELETE FROM journal WHERE stack = $1 AND address IN ($2, $3)`, t.id, address, t.addressKey(address))
			if err != nil {
				return err
			}
			if !dropped {
				return t.unknown("unrecorded resource", address, `SELECT `+journalAddress+` FROM journal WHERE stack = $1 ORDER BY 1`, t.id)
			}
		}
		return nil
	})
}
