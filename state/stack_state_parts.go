package state

import (
	"strconv"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/state/internal/store"
)

// A state file is stored in parts, since the cipher and the database each make copies of what they are given.
// The first part is in the version's own row.

const statePartSize = 1 << 20

func (t *stackTx) stateLabel(number int) string {
	return t.label("state " + strconv.Itoa(number))
}

func (t *stackTx) statePartLabel(number, start int) string {
	return t.stateLabel(number) + " from byte " + strconv.Itoa(start)
}

// statePartAt returns the part of a file that begins at some byte.
func statePartAt(file []byte, start int) []byte {
	return file[start:min(start+statePartSize, len(file))]
}

func (t *stackTx) insertLaterStateParts(number int, file []byte) error {
	for start := statePartSize; start < len(file); start += statePartSize {
		sealed := t.st.keys.seal(t.statePartLabel(number, start), statePartAt(file, start))
		err := t.Exec(`INSERT INTO state_parts (stack, number, start, sealed) VALUES ($1, $2, $3, $4)`, t.id, number, start, sealed)
		if err != nil {
			return err
		}
	}
	return nil
}

// stateFile returns the file of a version. Version 0 is the empty state that a stack begins with.
func (t *stackTx) stateFile(number int) ([]byte, error) {
	if number == 0 {
		return stack.EmptyState(t.id), nil
	}

	type firstPart struct {
		sealed   []byte
		fileSize int
	}
	targets := func(first *firstPart) []any { return []any{&first.sealed, &first.fileSize} }
	first, err := store.FirstRow(t, targets, `SELECT sealed, size FROM states WHERE stack = $1 AND number = $2`, t.id, number)
	if err != nil {
		return nil, err
	}
	if first == nil {
		return nil, refuse(errors.NotFound, "stack %s has no state of version %d; list them with: %s",
			t.Name, number, t.command("state list"))
	}

	file, err := t.st.keys.appendUnsealed(make([]byte, 0, first.fileSize), t.stateLabel(number), first.sealed)
	if err != nil {
		return nil, err
	}
	for len(file) < first.fileSize {
		file, err = t.appendNextStatePart(file, number)
		if err != nil {
			return nil, err
		}
	}
	return file, nil
}

func (t *stackTx) appendNextStatePart(file []byte, number int) ([]byte, error) {
	start := len(file)
	sealed, err := store.Value[[]byte](t, `SELECT sealed FROM state_parts WHERE stack = $1 AND number = $2 AND start = $3`, t.id, number, start)
	if err != nil {
		return nil, err
	}
	return t.st.keys.appendUnsealed(file, t.statePartLabel(number, start), sealed)
}
