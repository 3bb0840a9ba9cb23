package store

import (
	"context"
	"database/sql"

	"github.com/jackc/pgx/v5/stdlib"
)

// Location says where a database is.
type Location struct {
	// Path is the SQLite file. Whoever opens the file must hold the lock of its directory.
	Path string

	// URL is the PostgreSQL database. If it is set, Path is not used.
	URL PostgresURL
}

// String returns the location without any password.
func (l Location) String() string {
	if l.URL != "" {
		return l.URL.String()
	}
	return l.Path
}

// A connection is a pool of connections to a location, with the dialect that they speak.
// Migrations and copies use one directly, without the transactions and watchers of a DB.
type connection struct {
	pool    *sql.DB
	dialect dialect

	// sqliteFile is empty on PostgreSQL.
	sqliteFile string
}

// connect prepares connections in the name of a controller, which may be empty. It refuses a
// pooler that Croft cannot work behind.
func (l Location) connect(ctx context.Context, controller string) (connection, error) {
	if l.URL == "" {
		pool, err := openSQLite(l.Path, writerCacheKiB)
		if err != nil {
			return connection{}, err
		}
		return connection{pool: pool, dialect: sqliteDialect, sqliteFile: l.Path}, nil
	}

	config, err := l.URL.connectionConfig(controller)
	if err != nil {
		return connection{}, err
	}
	if err := checkSessionsArePrivate(ctx, &config.Config); err != nil {
		return connection{}, err
	}
	return connection{pool: stdlib.OpenDB(*config), dialect: postgresDialect}, nil
}
