package state

import (
	"context"
	"embed"

	"github.com/juju/errors"

	"github.com/croftworks/croft/state/internal/store"
)

//go:embed migrations/*.sql
var migrations embed.FS

// schema lists every table. The transient ones mean nothing without the controllers that were
// running, so a backup leaves them out.
var schema = store.Schema{
	Migrations: migrations,
	CopiedTables: []string{
		"controller", "peers", "binaries", "tokens", "audit", "refusals", "requests", "identity_keys", "people",
		"credentials", "clouds", "models", "grants", "stack_grants", "sent_alerts",
		"pools", "recipes", "pool_samples", "claims", "volumes", "forges", "runners", "machine_time",
		"owners", "machines", "zone_counts", "attempts", "ledger", "history", "starts", "machine_logs", "removed",
		"templates", "archives", "stacks", "states", "state_parts", "journal", "declared", "jobs", "payloads", "logs",
	},
	TransientTables: []string{"pulses", "presence", "changes", "sessions", "logins", "uploads"},
}

// Location says where a controller's database is.
type Location struct {
	// Path is the SQLite file. Whoever opens the file must hold the lock of its directory.
	Path string

	// URL is the PostgreSQL database. If it is set, Path is not used.
	URL PostgresURL
}

func (l Location) inStore() store.Location {
	return store.Location{Path: l.Path, URL: store.PostgresURL(l.URL)}
}

// String returns the location without any password.
func (l Location) String() string {
	return l.inStore().String()
}

// Used reports whether any controller has ever opened the database.
func (l Location) Used(ctx context.Context) (bool, error) {
	return store.HasRows(ctx, l.inStore(), "controller")
}

// PostgresURL is the address of a PostgreSQL database. It may hold a password.
type PostgresURL string

// Validate refuses a text that is not such an address.
func (u PostgresURL) Validate() error {
	return store.PostgresURL(u).Validate()
}

// String returns the address without the user and the password.
func (u PostgresURL) String() string {
	return store.PostgresURL(u).String()
}

// Erase drops all of Croft's tables from the database.
func (u PostgresURL) Erase(ctx context.Context) error {
	return errors.Annotatef(store.DropTables(ctx, store.PostgresURL(u), schema), "cannot empty the database %s", u)
}
