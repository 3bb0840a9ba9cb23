package state

import (
	"context"
	"io"

	"github.com/juju/errors"

	"github.com/croftworks/croft/core/stack"
)

// A StoredState is the file of a version, which is read part by part. No transaction stays open between the parts.
type StoredState struct {
	Size int

	stack   *Stack
	version stack.Version
	first   []byte
}

// OpenState begins to read the file of a version, with its secrets.
func (s *Stack) OpenState(ctx context.Context, number int) (StoredState, error) {
	return withResult(ctx, s.read, func(t *stackTx) (StoredState, error) {
		first, size, err := t.readStatePart(number, 0)
		if err != nil {
			return StoredState{}, err
		}
		version, err := t.stateVersion(number)
		return StoredState{Size: size, stack: s, version: version, first: first}, err
	})
}

// Copy writes the whole file. It fails if a running job replaces that version meanwhile.
func (f StoredState) Copy(ctx context.Context, w io.Writer) error {
	part := f.first
	for copied := len(part); ; copied += len(part) {
		if _, err := w.Write(part); err != nil || copied >= f.Size {
			return errors.Trace(err)
		}
		var err error
		part, err = withResult(ctx, f.stack.read, func(t *stackTx) ([]byte, error) { return t.readUnchangedPart(f.version, copied) })
		if err != nil {
			return err
		}
	}
}

func (t *stackTx) readUnchangedPart(opened stack.Version, start int) ([]byte, error) {
	present, err := t.stateVersion(opened.Number)
	if err != nil {
		return nil, err
	}
	if present.Serial != opened.Serial || !present.Created.Equal(opened.Created) {
		return nil, refuse(ErrConflict, "version %d of the state was replaced while it was read", opened.Number)
	}
	part, _, err := t.readStatePart(opened.Number, start)
	return part, err
}
