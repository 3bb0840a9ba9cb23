package state

import (
	"encoding/base64"
	"time"

	"github.com/juju/errors"
)

// A ticket is a text that only the controllers can read or make. It is good for one purpose, until it
// expires. Nothing of it is stored, so any controller takes it, also after a restart.

type ticket[Content any] struct {
	Content Content   `json:"content"`
	Expires time.Time `json:"expires"`
}

func ticketLabel(purpose string) string {
	return "a ticket for " + purpose
}

// IssueTicket returns a ticket with some content. It is safe in a URL.
func IssueTicket[Content any](st *State, purpose string, content Content, lifetime time.Duration) (string, error) {
	sealed, err := st.keys.sealJSON(ticketLabel(purpose), ticket[Content]{Content: content, Expires: time.Now().Add(lifetime)})
	return base64.RawURLEncoding.EncodeToString(sealed), err
}

// OpenTicket returns the content of a ticket, or an Unauthorized error.
func OpenTicket[Content any](st *State, purpose, encoded string) (Content, error) {
	var none Content
	var opened ticket[Content]
	sealed, _ := base64.RawURLEncoding.DecodeString(encoded) // What is malformed does not unseal.
	if err := st.keys.unsealJSON(ticketLabel(purpose), sealed, &opened); err != nil {
		return none, refuse(errors.Unauthorized, "the controller has not signed this URL")
	}
	if !time.Now().Before(opened.Expires) {
		return none, refuse(errors.Unauthorized, "this URL has expired")
	}
	return opened.Content, nil
}
