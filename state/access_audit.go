package state

import (
	"context"
	"time"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/state/internal/store"
)

const (
	// MaxAudit is how many lines the audit log keeps of calls that were carried out.
	MaxAudit = 100_000

	// maxRefusals is how many lines it keeps of calls that were refused. Those have a table of
	// their own, so that no number of refusals pushes a change out of the log.
	maxRefusals = 10_000
)

var auditColumns = store.NewMapping(func(entry *access.AuditEntry) []store.Binding {
	return []store.Binding{
		store.Bind("time", store.Time(&entry.Time)),
		store.Bind("token", &entry.Token),
		store.Bind("address", &entry.From),
		store.Bind("action", &entry.Action),
		store.Bind("model", &entry.Model),
		store.Bind("detail", &entry.Detail),
	}
})

// LogRefusal adds a call that a token had no right to make to the audit log.
func (st *State) LogRefusal(ctx context.Context, token access.Token, refused access.AuditEntry) error {
	return st.write(ctx, func(t *tx) error {
		entry := t.completeAuditEntry(refused, token)
		number, err := store.Value[int64](t, `INSERT INTO refusals (number, follows, `+auditColumns.Names()+`) VALUES (
				(SELECT COALESCE(MAX(number), 0) + 1 FROM refusals),
				(SELECT COALESCE(MAX(number), 0) FROM audit),
				`+auditColumns.Parameters(1)+`
			) RETURNING number`,
			auditColumns.Arguments(&entry)...)
		if err != nil {
			return err
		}
		return t.Exec(`DELETE FROM refusals WHERE number <= $1`, number-maxRefusals)
	})
}

// AuditRead adds the actor's call to the audit log, though the call changes nothing in the database.
func (st *State) AuditRead(ctx context.Context) error {
	return st.write(ctx, func(t *tx) error {
		t.MarkChanged()
		return nil
	})
}

// AuditFilter picks lines of the audit log. An empty Token, Model or Since picks all.
type AuditFilter struct {
	Token string
	Model string
	Since time.Time

	// Limit is how many of the latest lines are wanted.
	Limit int
}

// Audit returns lines of the audit log, oldest first. A refusal comes after the line that was the
// newest when it was logged.
func (st *State) Audit(ctx context.Context, filter AuditFilter) ([]access.AuditEntry, error) {
	const matches = `($1 = '' OR token = $1 OR token LIKE $1 || '@%') AND ($2 = '' OR model = $2) AND time >= $3`
	carriedOut := `SELECT number AS place, 0 AS refusal, ` + auditColumns.Names() + ` FROM audit
		WHERE ` + matches + ` ORDER BY number DESC LIMIT $4`
	refused := `SELECT follows AS place, number AS refusal, ` + auditColumns.Names() + ` FROM refusals
		WHERE ` + matches + ` ORDER BY number DESC LIMIT $4`

	return withResult(ctx, st.read, func(t *tx) ([]access.AuditEntry, error) {
		return auditColumns.All(t, `FROM (
				SELECT * FROM (`+carriedOut+`) AS carried_out
				UNION ALL
				SELECT * FROM (`+refused+`) AS refused
				ORDER BY place DESC, refusal DESC LIMIT $4
			) AS latest ORDER BY place, refusal`,
			filter.Token, filter.Model, store.NewTimestamp(filter.Since), filter.Limit)
	})
}
