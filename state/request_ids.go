package state

import (
	"time"

	"github.com/juju/errors"

	"github.com/croftworks/croft/state/internal/store"
)

// RequestID names a call that creates something. A repeat with the same id gets the first answer,
// and creates nothing. A call with an empty id is never a repeat.
type RequestID string

const (
	// requestRetention is how long the answer to a request is remembered.
	requestRetention = 24 * time.Hour

	maxRequestIDLength = 128
)

func (id RequestID) validate() error {
	if len(id) > maxRequestIDLength {
		return refuse(errors.NotValid, "a request id has at most %d bytes", maxRequestIDLength)
	}
	return nil
}

// oncePerRequest calls create and stores its answer, unless the request has been answered before.
// The name of the call keeps an id apart that a client uses for different calls.
func oncePerRequest[Answer any](t *tx, call string, id RequestID, create func() (Answer, error)) (Answer, error) {
	var none Answer
	if id == "" {
		return create()
	}
	if err := id.validate(); err != nil {
		return none, err
	}

	key := call + " " + string(id)
	target := func(answer *Answer) []any { return []any{store.JSON(answer)} }
	earlier, err := store.FirstRow(t, target, `SELECT answer FROM requests WHERE id = $1`, key)
	if err != nil {
		return none, err
	}
	if earlier != nil {
		return *earlier, nil
	}

	answer, err := create()
	if err != nil {
		return none, err
	}
	expired := store.NewTimestamp(t.Now().Add(-requestRetention))
	if err := t.Exec(`DELETE FROM requests WHERE created < $1`, expired); err != nil {
		return none, err
	}
	err = t.Exec(`INSERT INTO requests (id, answer, created) VALUES ($1, $2, $3)`, key, store.JSON(answer), t.timestamp())
	return answer, err
}
