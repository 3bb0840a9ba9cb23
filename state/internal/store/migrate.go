package store

import (
	"context"
	"database/sql"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/juju/errors"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"

	"github.com/croftworks/croft/internal/durable"
)

// Schema describes the tables of a database.
type Schema struct {
	// Migrations has the scripts as migrations/*.sql. The version of a database is the number of
	// scripts that have run on it, in the order of their names.
	Migrations fs.FS

	// CopiedTables are the tables that a copy of the database has. Each must come after all the
	// tables that it refers to.
	CopiedTables []string

	// TransientTables are all the other tables.
	TransientTables []string
}

// migrate brings a database up to date, and refuses one that is newer than the schema.
func (c connection) migrate(ctx context.Context, schema Schema) error {
	migrator, err := c.newMigrator(schema)
	if err != nil {
		return err
	}
	if err := c.pool.PingContext(ctx); err != nil {
		return errors.Trace(err)
	}

	// Asking for the versions creates the table of versions in a new database.
	current, latest, err := migrator.GetVersions(ctx)
	if err != nil && c.sqliteFile == "" && !isOutage(err) {
		return errors.Errorf("%v; its user must be able to create tables, as the database's owner is", err)
	}
	if err != nil {
		return errors.Trace(err)
	}
	if current > latest {
		return errors.Errorf("its format is version %d, and this croft reads up to %d; use a newer croft", current, latest)
	}
	if current == latest {
		return nil
	}

	if err := c.copyBeforeMigration(ctx, current); err != nil {
		return err
	}
	_, err = migrator.Up(ctx)
	return errors.Trace(err)
}

func (c connection) newMigrator(schema Schema) (*goose.Provider, error) {
	scripts, err := fs.Glob(schema.Migrations, "migrations/*.sql")
	if err != nil {
		return nil, errors.Trace(err)
	}
	options := []goose.ProviderOption{goose.WithDisableGlobalRegistry(true)}
	for i, script := range scripts {
		version := int64(i + 1)
		options = append(options, goose.WithGoMigrations(c.newMigration(schema, script, version)))
	}

	if c.dialect.migrations == goose.DialectPostgres {
		// Several controllers may start at once. Each asks for the lock once a second, for five
		// minutes.
		locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 300))
		if err != nil {
			return nil, errors.Trace(err)
		}
		options = append(options, goose.WithSessionLocker(locker))
	}

	migrator, err := goose.NewProvider(c.dialect.migrations, c.pool, nil, options...)
	return migrator, errors.Trace(err)
}

// newMigration returns the step that runs one script, adapted to the dialect, in a transaction.
func (c connection) newMigration(schema Schema, script string, version int64) *goose.Migration {
	run := func(ctx context.Context, tx *sql.Tx) error {
		statements, err := fs.ReadFile(schema.Migrations, script)
		if err != nil {
			return errors.Trace(err)
		}
		_, err = tx.ExecContext(ctx, c.dialect.schemaRewriter.Replace(string(statements)))
		return errors.Trace(err)
	}
	return goose.NewGoMigration(version, &goose.GoFunc{RunTx: run}, nil)
}

// copyBeforeMigration copies a SQLite file that is about to be migrated to FILE.vN, so that a
// user can go back to the earlier release. A new database needs no copy.
func (c connection) copyBeforeMigration(ctx context.Context, version int64) error {
	if c.sqliteFile == "" || version == 0 {
		return nil
	}
	path := fmt.Sprintf("%s.v%d", c.sqliteFile, version)

	// A migration that failed may have left a copy. If that cannot be removed, VACUUM says so.
	_ = os.Remove(path)
	if _, err := c.pool.ExecContext(ctx, `VACUUM INTO $1`, path); err != nil {
		return errors.Annotatef(err, "cannot copy it to %s before it is migrated", path)
	}
	if err := durable.Sync(filepath.Dir(path)); err != nil {
		return errors.Annotatef(err, "cannot make its copy %s durable", path)
	}
	return nil
}

// withMigrated opens the database at a location, migrates it, hands it to use, and closes it.
func (l Location) withMigrated(ctx context.Context, schema Schema, use func(connection) error) error {
	c, err := l.connect(ctx, "")
	if err != nil {
		return err
	}
	// This is for the failures below. Closing twice is harmless.
	defer func() { _ = c.pool.Close() }()

	if err := c.migrate(ctx, schema); err != nil {
		return err
	}
	if err := use(c); err != nil {
		return err
	}
	return errors.Trace(c.pool.Close())
}
