package auth

import (
	"context"
	"net/http"
	"path"
	"time"

	"github.com/croftworks/croft/state"
)

// The engines send no token with their uploads, nor when they read a log. Such a route's path ends in a
// ticket, which stands for the token of whoever was given the URL. The call is then that token's in every
// way, so the URL also ends with the token.

// Sign returns a path with a ticket after it. The ticket is good for that one path.
func Sign(ctx context.Context, st *state.State, unsigned string, lifetime time.Duration) (string, error) {
	ticket, err := state.IssueTicket(st, unsigned, TokenSecret(ctx), lifetime)
	return unsigned + "/" + ticket, err
}

// credentialsInPath returns the credentials that the ticket of a signed route stands for.
func (r *Router) credentialsInPath(request *http.Request) (credentials, error) {
	secret, err := state.OpenTicket[string](r.config.State, path.Dir(request.URL.Path), path.Base(request.URL.Path))
	return credentials{kind: tokenHolder, secret: secret}, err
}
