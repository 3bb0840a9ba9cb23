package state

import (
	"context"
	"sync/atomic"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/text"
)

// Actor is the user for whom a call is made. The unexported methods also work on a nil Actor,
// which stands for the controller itself.
type Actor struct {
	Token access.Token

	// Entry goes into the audit log with the call's first change, unless it has no Action.
	Entry access.AuditEntry

	// audited is set once Entry is in the log, so that a call of several writes has one line.
	audited atomic.Bool
}

type actorKey struct{}

// WithActor returns a context whose transactions are the actor's.
func WithActor(ctx context.Context, actor *Actor) context.Context {
	return context.WithValue(ctx, actorKey{}, actor)
}

// actorFrom returns the actor of a context, or nil.
func actorFrom(ctx context.Context) *Actor {
	actor, _ := ctx.Value(actorKey{}).(*Actor)
	return actor
}

func (a *Actor) needsAuditEntry() bool {
	return a != nil && a.Entry.Action != "" && !a.audited.Load()
}

func (a *Actor) limitedToModels() bool {
	return a != nil && a.Token.Limited()
}

// confined reports whether the actor must not run code on a controller's host. Code that runs
// there can read the controller's key, so only an admin may choose any.
func (a *Actor) confined() bool {
	return a != nil && a.Token.Role != access.Admin
}

// onlyPlans reports whether the actor may plan, but not apply.
func (a *Actor) onlyPlans() bool {
	return a != nil && a.Token.Role == access.Planner
}

// name returns the name of the actor's token, or "" for the controller itself.
func (a *Actor) name() string {
	if a == nil {
		return ""
	}
	return a.Token.Name
}

// maySee reports whether the actor may know of a machine, given the user who has claimed that or its host.
func (a *Actor) maySee(claimedBy string) bool {
	return a == nil || a.Token.SeesMachineOf(claimedBy)
}

// addAuditDetail adds to the call's audit entry what only its transaction knows.
func (a *Actor) addAuditDetail(detail string) {
	if a != nil {
		a.Entry.Detail = text.Line(a.Entry.Detail + " " + detail)
	}
}
