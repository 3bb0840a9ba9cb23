package state

import (
	"cmp"
	"context"
	"slices"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
)

// note writes what a job has created and destroyed into the stack's journal.
func (t *stackTx) note(j *jobRow, entries []job.Entry) (err error) {
	if t.Job != j.ID && len(entries) > 0 {
		// What a current state once had is not unrecorded, even if it has been destroyed since.
		recorded, err := t.state(j.state)
		if err != nil && !errors.Is(err, errors.NotFound) {
			return err
		}
		has := recorded.Finder()
		entries = slices.DeleteFunc(slices.Clone(entries), func(e job.Entry) bool { return !e.Gone && has(e.Resource) })
	}
	for i := 0; i < len(entries) && err == nil; i++ {
		if e := entries[i]; e.Gone {
			err = t.strike(e.Resource)
		} else {
			// An id may have a secret in it.
			err = t.exec(`INSERT INTO journal (stack, address, digest, id, job) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`,
				t.id, e.Address, t.st.keys.digest(e.ID), t.st.keys.seal(t.place("the id of "+e.Address), []byte(e.ID)), j.ID)
		}
	}
	return err
}

func (t *stackTx) strike(r job.Resource) error {
	return t.exec(`DELETE FROM journal WHERE stack = $1 AND address = $2 AND digest = $3`, t.id, r.Address, t.st.keys.digest(r.ID))
}

// journal reads the entries of all jobs but one.
func (t *stackTx) journal(but job.ID) ([]stack.Unrecorded, error) {
	all, err := rows(t.tx, func(u *stack.Unrecorded) []any { return []any{&u.Address, &u.ID, &u.Job} },
		`SELECT address, id, job FROM journal WHERE stack = $1 AND job <> $2 ORDER BY address, job`, t.id, but)
	for i := 0; i < len(all) && err == nil; i++ {
		var id []byte
		id, err = t.st.keys.unseal(t.place("the id of "+all[i].Address), []byte(all[i].ID))
		all[i].ID = string(id)
	}
	return all, err
}

// reconcile leaves in the journal only what the current state lacks.
func (t *stackTx) reconcile(current stack.State) error {
	noted, err := t.journal(0)
	has := current.Finder()
	for i := 0; i < len(noted) && err == nil; i++ {
		if has(noted[i].Resource) {
			err = t.strike(noted[i].Resource)
		}
	}
	return err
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
	masker, err := t.masker(true)
	for i := range all {
		all[i].ID = masker.Mask(all[i].ID)
	}
	return all, err
}

// Forget drops the unrecorded resources at some addresses from the stack's list.
func (s *Stack) Forget(ctx context.Context, addresses []string) error {
	return s.write(ctx, func(t *stackTx) error {
		for _, address := range slices.Compact(slices.Sorted(slices.Values(addresses))) {
			dropped, err := t.changed(`DELETE FROM journal WHERE stack = $1 AND address = $2`, t.id, address)
			if err != nil || !dropped {
				return cmp.Or(err, t.unknown("unrecorded resource", address, `SELECT address FROM journal WHERE stack = $1 ORDER BY address`, t.id))
			}
		}
		return nil
	})
}
