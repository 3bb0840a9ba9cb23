package state

import (
	"cmp"
	"slices"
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

// readStatePart returns the part of a version that begins at some byte, with the size of the whole file.
func (t *stackTx) readStatePart(number, start int) (part []byte, fileSize int, _ error) {
	type storedPart struct {
		sealed   []byte
		fileSize int
	}
	targets := func(stored *storedPart) []any { return []any{&stored.sealed, &stored.fileSize} }

	label := t.stateLabel(number)
	query := `SELECT sealed, size FROM states WHERE stack = $1 AND number = $2 AND $3 = 0`
	if start > 0 {
		label = t.statePartLabel(number, start)
		query = `SELECT state_parts.sealed, size FROM state_parts JOIN states USING (stack, number)
			WHERE stack = $1 AND number = $2 AND start = $3`
	}
	stored, err := store.FirstRow(t, targets, query, t.id, number, start)
	if err != nil {
		return nil, 0, err
	}
	if stored == nil {
		return nil, 0, refuse(errors.NotFound, "stack %s has no state of version %d; list them with: %s",
			t.Name, number, t.command("state list"))
	}

	part, err = t.st.keys.unseal(label, stored.sealed)
	// Release 0.1.0 stored a file as one part, and without its size.
	return part, cmp.Or(stored.fileSize, len(part)), err
}

// stateFile returns the file of a version. Version 0 is the empty state that a stack begins with.
func (t *stackTx) stateFile(number int) ([]byte, error) {
	if number == 0 {
		return stack.EmptyState(t.id), nil
	}
	file, size, err := t.readStatePart(number, 0)
	if err != nil {
		return nil, err
	}

	file = slices.Grow(file, size-len(file))
	for len(file) < size {
		part, _, err := t.readStatePart(number, len(file))
		if err != nil {
			return nil, err
		}
		file = append(file, part...)
	}
	return file, nil
}
