package agentconn

import (
	"context"

	"github.com/croftworks/croft/api/server/internal/auth"
)

// Join trades an agent's join secret for the credential that the agent has made, with which it logs
// in from then on. A false claim changes nothing, and gives an Unauthorized error. Repeating a true
// claim is harmless.
func (h *Hub) Join(ctx context.Context, claim auth.JoinClaim) error {
	return h.config.State.Model(claim.Model).Join(ctx, claim.Machine, claim.JoinSecret, claim.Credential)
}
