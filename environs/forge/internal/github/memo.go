package github

import (
	"context"
	"encoding/json"

	"github.com/juju/errors"
)

// A memo is what a client leaves for its successor. Its JSON is stored.
type memo struct {
	// MadeSet is set before a client makes the scale set. One that was there before is never deleted.
	MadeSet bool `json:"made_set,omitempty"`

	// Session is the path of a session that may still be open, or "".
	Session string `json:"session,omitempty"`
}

func decodeMemo(stored string) memo {
	var decoded memo
	_ = json.Unmarshal([]byte(stored), &decoded) // A source that has had no client has no memo.
	return decoded
}

func (l *listener) storeMemo(ctx context.Context) error {
	encoded, err := json.Marshal(l.memo)
	if err != nil {
		return errors.Trace(err)
	}
	return l.saveMemo(ctx, string(encoded))
}
