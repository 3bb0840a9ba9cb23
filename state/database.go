package state

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/juju/errors"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"

	"github.com/croftworks/croft/core/peer"
	"github.com/croftworks/croft/internal/durable"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Location says where a database is.
type Location struct {
	// Path is the SQLite file. Whoever opens it must hold the lock of its directory.
	Path string

	// URL, if set, is used in its place.
	URL PostgresURL
}

func (l Location) String() string {
	if l.URL != "" {
		return l.URL.String()
	}
	return l.Path
}

// A database is a pool of connections, and the SQL that they speak.
type database struct {
	db      *sql.DB
	dialect dialect

	// file is empty on PostgreSQL.
	file string
}

func (l Location) connect(controller peer.Name) (database, error) {
	if l.URL == "" {
		db, err := openSQLite(l.Path, writersCache)
		return database{db: db, dialect: sqliteDialect, file: l.Path}, err
	}
	config, err := l.URL.parse(controller)
	if err != nil {
		return database{}, err
	}
	return database{db: openPostgres(config), dialect: postgresDialect}, nil
}

// migrate brings the schema up to date, and refuses one that is newer.
func (d database) migrate(ctx context.Context, scripts fs.FS) error {
	files, _ := fs.Glob(scripts, "migrations/*.sql") // the pattern is well formed
	options := []goose.ProviderOption{goose.WithDisableGlobalRegistry(true)}
	for i, file := range files {
		options = append(options, goose.WithGoMigrations(goose.NewGoMigration(int64(i+1), &goose.GoFunc{RunTx: func(ctx context.Context, t *sql.Tx) error {
			script, err := fs.ReadFile(scripts, file)
			if err == nil {
				_, err = t.ExecContext(ctx, d.dialect.schema.Replace(string(script)))
			}
			return errors.Trace(err)
		}}, nil)))
	}
	if d.dialect.goose == goose.DialectPostgres {
		locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 300))
		if err != nil {
			return errors.Trace(err)
		}
		options = append(options, goose.WithSessionLocker(locker))
	}
	migrator, err := goose.NewProvider(d.dialect.goose, d.db, nil, options...)
	if err == nil {
		err = d.db.PingContext(ctx)
	}
	if err != nil {
		return errors.Trace(err)
	}
	current, latest, err := migrator.GetVersions(ctx)
	switch {
	case err != nil && d.dialect.goose == goose.DialectPostgres && !passing(err):
		return errors.Errorf("%v; its user must be able to create tables, as the database's owner is", err)
	case err != nil:
		return errors.Trace(err)
	case current > latest:
		return errors.Errorf("its format is version %d, and this croft reads up to %d; use a newer croft", current, latest)
	case current < latest:
		if err = d.keepCopy(ctx, current); err == nil {
			_, err = migrator.Up(ctx)
		}
	}
	return errors.Trace(err)
}

// keepCopy copies a SQLite database that is about to be migrated, for going back to the earlier release.
func (d database) keepCopy(ctx context.Context, version int64) error {
	if d.file == "" || version == 0 {
		return nil
	}
	path := fmt.Sprintf("%s.v%d", d.file, version)
	_ = os.Remove(path) // that of a migration which did not begin; if it stays, SQLite says so
	if _, err := d.db.ExecContext(ctx, `VACUUM INTO $1`, path); err != nil {
		return errors.Annotatef(err, "cannot copy it to %s before it is migrated", path)
	}
	return errors.Annotatef(durable.SyncDir(filepath.Dir(path)), "cannot make its copy %s durable", path)
}
