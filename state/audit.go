package state

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/text"
	"github.com/croftworks/croft/state/internal/store"
)

const (
	// MaxAudit is how many lines the audit log keeps of calls that were carried out.
	MaxAudit = 100_000

	// maxRefusals is how many more it keeps of calls that were refused.
	maxRefusals = 10_000
)

// Actor is the user for whom a call is made.
type Actor struct {
	Token access.Token

	// Entry goes into the audit log with the call's first change, unless it has no action.
	Entry access.AuditEntry

	audited atomic.Bool
}

type actorKey struct{}

// Acting returns a context whose transactions are the actor's.
func Acting(ctx context.Context, actor *Actor) context.Context {
	return context.WithValue(ctx, actorKey{}, actor)
}

func actorOf(ctx context.Context) *Actor {
	actor, _ := ctx.Value(actorKey{}).(*Actor)
	return actor
}

func (a *Actor) unaudited() bool { return a != nil && a.Entry.Action != "" && !a.audited.Load() }
func (a *Actor) limited() bool   { return a != nil && a.Token.Limited() }

// confined reports whether the actor must not run code on a controller's host.
func (a *Actor) confined() bool { return a != nil && a.Token.Role != access.Admin }

// remark adds to the deed what only its transaction knows.
func (a *Actor) remark(words string) {
	if a != nil {
		a.Entry.Detail = text.Line(a.Entry.Detail + " " + words)
	}
}

const deedFields = `time, token, address, action, model, detail`

func deedColumns(d *access.AuditEntry) []any {
	return []any{store.Time(&d.Time), &d.Token, &d.From, &d.Action, &d.Model, &d.Detail}
}

func (t *tx) audit() error {
	deed := t.actor.Entry
	deed.Time, deed.Token = t.now, t.auditedName(t.actor.Token)
	number, err := one[int64](t, `INSERT INTO audit (number, `+deedFields+`)
		VALUES ((SELECT COALESCE(MAX(number), 0) + 1 FROM audit), `+store.Parameters(1, deedFields)+`) RETURNING number`, deedColumns(&deed)...)
	if err != nil || number <= MaxAudit {
		return err
	}
	return t.exec(`DELETE FROM audit WHERE number = $1`, number-MaxAudit)
}

// auditedName tells apart the tokens that several controllers each have under one name.
func (t *tx) auditedName(token access.Token) string {
	if token.Controller != "" && t.st.Shared() {
		return token.Name + "@" + string(token.Controller)
	}
	return token.Name
}

// LogRefusal adds a call that a token had no right to make to the audit log.
func (st *State) LogRefusal(ctx context.Context, token access.Token, deed access.AuditEntry) error {
	return st.write(ctx, func(t *tx) error {
		deed.Time, deed.Token = t.now, t.auditedName(token)
		number, err := one[int64](t, `INSERT INTO refusals (number, follows, `+deedFields+`)
			VALUES ((SELECT COALESCE(MAX(number), 0) + 1 FROM refusals), (SELECT COALESCE(MAX(number), 0) FROM audit), `+
			store.Parameters(1, deedFields)+`) RETURNING number`, deedColumns(&deed)...)
		if err != nil {
			return err
		}
		return t.exec(`DELETE FROM refusals WHERE number <= $1`, number-maxRefusals)
	})
}

// Witness logs the deed of a call that changes nothing in the database.
func (st *State) Witness(ctx context.Context) error {
	return st.write(ctx, func(t *tx) error {
		t.wrote = true
		return nil
	})
}

// AuditFilter picks lines of the audit log. What is empty picks all.
type AuditFilter struct {
	Token, Model string
	Since        time.Time

	// Limit is how many of the latest are wanted.
	Limit int
}

// Audit returns lines of the audit log, oldest first.
func (st *State) Audit(ctx context.Context, f AuditFilter) ([]access.AuditEntry, error) {
	return reads(ctx, st, func(t *tx) ([]access.AuditEntry, error) {
		const filter = `($1 = '' OR token = $1 OR token LIKE $1 || '@%') AND ($2 = '' OR model = $2) AND time >= $3`
		return rows(t, deedColumns, `SELECT `+deedFields+` FROM (
				SELECT * FROM (SELECT number AS place, 0 AS refusal, `+deedFields+` FROM audit
					WHERE `+filter+` ORDER BY number DESC LIMIT $4) AS deeds
				UNION ALL
				SELECT * FROM (SELECT follows AS place, number AS refusal, `+deedFields+` FROM refusals
					WHERE `+filter+` ORDER BY number DESC LIMIT $4) AS refused
				ORDER BY place DESC, refusal DESC LIMIT $4
			) AS latest ORDER BY place, refusal`,
			f.Token, f.Model, store.Time(&f.Since), f.Limit)
	})
}
