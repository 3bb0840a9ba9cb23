package agentconn

import (
	"context"

	"github.com/croftworks/croft/api/server/internal/auth"
)

// Join trades an agent's join secret for the credential that the agent has made, with which it logs
// in from then on. A wrong secret changes nothing, and gives an Unauthorized error. Repeating a join
// that has succeeded is harmless.
func (h *Hub) Join(ctx context.Context, request auth.JoinRequest) error {
	return h.config.State.Model(request.Model).Join(ctx, request.Machine, request.JoinSecret, request.Credential)
}
