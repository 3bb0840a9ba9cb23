package state

import (
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/state/internal/store"
)

// RequestID names a call that creates something. A repeat with the same id gets
// the first answer, and creates nothing. An empty id is never a repeat.
type RequestID string

const (
	requestMemory = 24 * time.Hour
	maxRequestID  = 128
)

// once runs create unless the request has been answered. Scope keeps one id
// apart when a client uses it for different calls.
func once[T any](t *tx, scope string, id RequestID, create func() (T, error)) (answer T, err error) {
	if id == "" {
		return create()
	}
	if len(id) > maxRequestID {
		return answer, refuse(errors.NotValid, "a request id has at most %d bytes", maxRequestID)
	}
	key := scope + " " + string(id)
	earlier, err := first(t, func(v *T) []any { return []any{store.JSON(v)} }, `SELECT answer FROM requests WHERE id = $1`, key)
	if err != nil {
		return answer, err
	}
	if earlier != nil {
		return *earlier, nil
	}
	if answer, err = create(); err != nil {
		return answer, err
	}
	if err := t.exec(`DELETE FROM requests WHERE created < $1`, t.now.Add(-requestMemory).UnixMilli()); err != nil {
		return answer, err
	}
	return answer, t.exec(`INSERT INTO requests (id, answer, created) VALUES ($1, $2, $3)`, key, store.JSON(answer), store.Time(&t.now))
}
