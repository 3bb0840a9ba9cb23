package state

import (
	"cmp"
	"context"
	"fmt"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/state/internal/store"
)

// maxVersions is how many versions of its state a stack keeps.
const maxVersions = 100

const versionFields = `number, serial, resources, created, job, side`

func versionColumns(v *stack.Version) []any {
	return []any{&v.Number, &v.Serial, &v.Resources, store.Time(&v.Created), &v.Job, &v.Side}
}

func (t *stackTx) statePlace(number int) string { return t.place(fmt.Sprint("state ", number)) }

// version returns the zero version for a number that there is not.
func (t *stackTx) version(number int) (stack.Version, error) {
	v, err := first(t.tx, versionColumns, `SELECT `+versionFields+` FROM states WHERE stack = $1 AND number = $2`, t.id, number)
	if v == nil {
		return stack.Version{}, err
	}
	return *v, nil
}

// stateFile returns a version of the state. Version 0 is the empty one.
func (t *stackTx) stateFile(number int) ([]byte, error) {
	if number == 0 {
		return stack.EmptyState(t.id), nil
	}
	sealed, err := one[[]byte](t.tx, `SELECT sealed FROM states WHERE stack = $1 AND number = $2`, t.id, number)
	if err != nil {
		return nil, err
	}
	if sealed == nil {
		return nil, refuse(errors.NotFound, "stack %s has no state of version %d; list them with: %s", t.Name, number, t.command("state list"))
	}
	return t.st.keys.unseal(t.statePlace(number), sealed)
}

func (t *stackTx) state(number int) (stack.State, error) {
	file, err := t.stateFile(number)
	if err != nil {
		return stack.State{}, err
	}
	return stack.ParseState(file)
}

// putState stores a state as a new version or, if v has a number, in its place.
func (t *stackTx) putState(s stack.State, v stack.Version) (int, error) {
	if v.Number == 0 {
		last, err := one[int](t.tx, `SELECT number FROM states WHERE stack = $1 ORDER BY number DESC LIMIT 1`, t.id)
		if err != nil {
			return 0, err
		}
		v.Number = last + 1
	}
	v.Serial, v.Resources, v.Created = s.Serial, len(s.Resources), t.now
	if !v.Side {
		t.State.Number = v.Number
	}
	err := t.exec(`DELETE FROM states WHERE stack = $1 AND (number = $2 OR (number <= $3 AND number <> $4))`, t.id, v.Number, v.Number-maxVersions, t.State.Number)
	if err != nil {
		return 0, err
	}
	return v.Number, t.exec(`INSERT INTO states (stack, sealed, `+versionFields+`) VALUES ($1, $2, `+store.Parameters(3, versionFields)+`)`,
		append([]any{t.id, t.st.keys.seal(t.statePlace(v.Number), s.File)}, versionColumns(&v)...)...)
}

// takeState stores a state that a job wrote. It becomes the current one unless
// another job has written since, or may have.
func (t *stackTx) takeState(j *jobRow, s stack.State) error {
	own, err := first(t.tx, versionColumns, `SELECT `+versionFields+` FROM states WHERE stack = $1 AND job = $2 ORDER BY number DESC LIMIT 1`, t.id, j.ID)
	if err != nil || (own != nil && s.Serial < own.Serial) {
		return err // a report that was given up on can arrive after the next
	}
	// A job's snapshots share a version, for as long as no plan can have been made from it.
	v, unbroken := stack.Version{Job: j.ID}, t.Job == j.ID
	if !unbroken && t.State.Number == j.state {
		if err := t.relock(j); err != nil {
			return err
		}
	}
	if v.Side = t.Job != j.ID; own != nil && own.Side == v.Side && (v.Side || unbroken) {
		v.Number = own.Number
	}
	number, err := t.putState(s, v)
	if err != nil {
		return err
	}
	if !v.Side {
		j.state = number
		return nil
	}
	entries := make([]job.JournalEntry, len(s.Resources))
	for i, r := range s.Resources {
		entries[i].Resource = r.Resource
	}
	return t.note(j, entries)
}

// relock gives the stack back to a lost job whose state has come after an unlock,
// unless the next job has begun to apply. One that has not would create it all again.
func (t *stackTx) relock(late *jobRow) error {
	if t.Job != 0 {
		next, err := t.job(t.Job)
		if err != nil || next.applying {
			return err
		}
		if err := t.stop(next, job.Interrupt); err != nil {
			return err
		}
		if err := t.end(next, job.Failed, fmt.Sprintf("the state of job %s came after this job was queued; try again", late.ID)); err != nil {
			return err
		}
	}
	t.Job, t.Status = late.ID, stack.Locked
	if !late.sandboxed {
		// If the stack had no resources meanwhile, a sandboxed job may have been let in without a choice.
		t.Sandbox = t.Sandbox.AfterApply(late.sandboxed)
	}
	return nil
}

// Versions lists the versions of the state, oldest first, and says which is current.
func (s *Stack) Versions(ctx context.Context) (all []stack.Version, current int, err error) {
	err = s.read(ctx, func(t *stackTx) error {
		current = t.State.Number
		all, err = rows(t.tx, versionColumns, `SELECT `+versionFields+` FROM states WHERE stack = $1 ORDER BY number`, t.id)
		return err
	})
	return all, current, err
}

// Pull returns a version of the state file. Version 0 is the current one.
func (s *Stack) Pull(ctx context.Context, version int) ([]byte, error) {
	return returning(ctx, s.read, func(t *stackTx) ([]byte, error) { return t.stateFile(cmp.Or(version, t.State.Number)) })
}

// Outputs returns the outputs of the current state, as a form says.
func (s *Stack) Outputs(ctx context.Context, form stack.OutputForm) (map[string]stack.Output, error) {
	return returning(ctx, s.read, func(t *stackTx) (map[string]stack.Output, error) {
		current, err := t.state(t.State.Number)
		if err != nil {
			return nil, err
		}
		masker, err := t.masker()
		if err != nil {
			return nil, err
		}
		for name, output := range current.Outputs {
			current.Outputs[name] = output.In(form, masker)
		}
		return current.Outputs, nil
	})
}
