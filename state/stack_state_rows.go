package state

import (
	"strconv"

	"github.com/croftworks/croft/core/stack"
	"github.com/croftworks/croft/state/internal/store"
)

// A stack keeps the latest versions of its engine's state file, numbered from 1. The stack's row
// names the current one. A side version is a state that a lost job delivered after another job had
// gone on without it. It is kept for a person to look at, and never becomes current by itself.

// maxStateVersions is how many versions of its state a stack keeps.
const maxStateVersions = 100

var versionColumns = store.NewMapping(func(version *stack.Version) []store.Binding {
	return []store.Binding{
		store.Bind("number", &version.Number),
		store.Bind("serial", &version.Serial),
		store.Bind("origin", store.JSON(&version.Origin)),
		store.Bind("resources", &version.Resources),
		store.Bind("created", store.Time(&version.Created)),
		store.Bind("job", &version.Job),
		store.Bind("side", &version.Side),
	}
})

// stateVersion describes a version of the state. It returns the zero version if there is none of that number.
func (t *stackTx) stateVersion(number int) (stack.Version, error) {
	version, err := versionColumns.First(t, `FROM states WHERE stack = $1 AND number = $2`, t.id, number)
	if err != nil || version == nil {
		return stack.Version{}, err
	}
	return *version, nil
}

func (t *stackTx) stateAt(number int) (stack.State, error) {
	file, err := t.stateFile(number)
	if err != nil {
		return stack.State{}, err
	}
	return stack.ParseState(file)
}

// stateIfKept is like stateAt, but returns the zero state for a version that is no longer kept.
func (t *stackTx) stateIfKept(number int) (stack.State, error) {
	found, err := t.stateAt(number)
	if isNotFound(err) {
		return stack.State{}, nil
	}
	return found, err
}

func (t *stackTx) currentState() (stack.State, error) {
	return t.stateAt(t.State.Number)
}

// stateBefore returns as much of the current state as it takes to put another in its place. Most often that
// is only an outline, so two large states need not be in memory at once.
func (t *stackTx) stateBefore(next stack.State) (stack.State, error) {
	current, err := t.stateVersion(t.State.Number)
	if err != nil {
		return stack.State{}, err
	}
	if current.Number != 0 && current.SurelyPrecedes(next.Lineage, next.Serial) {
		return current.Outline(), nil
	}
	return t.currentState()
}

func (t *stackTx) outputsLabel(number int) string {
	return t.label("the outputs of state " + strconv.Itoa(number))
}

// outputsAt returns the outputs of a version, with their secrets.
func (t *stackTx) outputsAt(number int) (map[string]stack.Output, error) {
	sealed, err := store.Value[[]byte](t, `SELECT outputs FROM states WHERE stack = $1 AND number = $2`, t.id, number)
	if err != nil {
		return nil, err
	}
	if len(sealed) == 0 {
		// Release 0.1.0 kept the outputs only in the file.
		whole, err := t.stateAt(number)
		return whole.Outputs, err
	}
	var outputs map[string]stack.Output
	err = t.st.keys.unsealJSON(t.outputsLabel(number), sealed, &outputs)
	return outputs, err
}

func (t *stackTx) nextStateNumber() (int, error) {
	newest, err := store.Value[int](t, `SELECT number FROM states WHERE stack = $1 ORDER BY number DESC LIMIT 1`, t.id)
	return newest + 1, err
}

// saveState stores a state, and returns its number. The version says which job wrote the state, and
// whether it is a side version. If the version has a Number, the state replaces that one.
func (t *stackTx) saveState(written stack.State, version stack.Version) (int, error) {
	if version.Number == 0 {
		var err error
		version.Number, err = t.nextStateNumber()
		if err != nil {
			return 0, err
		}
	}
	version.Serial = written.Serial
	version.Origin = written.Origin()
	version.Resources = len(written.Resources)
	version.Created = t.Now()
	if !version.Side {
		t.State.Number = version.Number
	}

	// This drops the version that is replaced, and those that are too old. The current one stays, and so does
	// the one whose outputs are published while an engine holds the lock.
	err := t.Exec(`DELETE FROM states WHERE stack = $1 AND (number = $2 OR (number <= $3 AND number NOT IN ($4, $5)))`,
		t.id, version.Number, version.Number-maxStateVersions, t.State.Number, t.lockedState)
	if err != nil {
		return 0, err
	}

	sealed := t.st.keys.seal(t.stateLabel(version.Number), statePartAt(written.File, 0))
	sealedOutputs, err := t.st.keys.sealJSON(t.outputsLabel(version.Number), written.Outputs)
	if err != nil {
		return 0, err
	}
	err = t.Exec(
		`INSERT INTO states (stack, sealed, outputs, size, `+versionColumns.Names()+`)
		VALUES ($1, $2, $3, $4, `+versionColumns.Parameters(5)+`)`,
		versionColumns.Arguments(&version, t.id, sealed, sealedOutputs, len(written.File))...)
	if err != nil {
		return 0, err
	}
	return version.Number, t.insertLaterStateParts(version.Number, written.File)
}
