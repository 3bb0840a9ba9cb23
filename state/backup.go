package state

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"strings"

	"github.com/juju/errors"
	"github.com/pressly/goose/v3"

	"github.com/croftworks/croft/core/access"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/state/internal/store"
)

// lastingTables are those that a backup has, each after all that it refers to. The
// passingTables mean nothing without the controllers that were running.
var (
	lastingTables = strings.Fields(`controller peers binaries tokens audit refusals requests credentials clouds models grants pools recipes owners machines attempts
		ledger history starts machine_logs removed templates archives stacks states journal declared jobs payloads logs`)
	passingTables = strings.Fields(`pulses presence changes sessions`)
)

// idJump is how far a restore moves the counters, past the ids that the original has
// handed out since the backup.
const idJump = 1_000_000

// Snapshot writes the database, as it is at one moment, to a new SQLite file.
func (st *State) Snapshot(ctx context.Context, path string) error {
	return Location{Path: path}.use(ctx, func(target database) error {
		return copyTables(ctx, database{db: st.readers.DB, dialect: st.dialect}, target)
	})
}

// use hands fn a database whose schema is up to date.
func (l Location) use(ctx context.Context, fn func(database) error) error {
	d, err := l.connect("")
	if err != nil {
		return err
	}
	if err = d.migrate(ctx, migrations); err == nil {
		err = fn(d)
	}
	return cmp.Or(err, errors.Trace(d.db.Close()))
}

// Revive readies an open snapshot to take the place of a controller that may still run,
// and that has gone on since.
func (st *State) Revive(ctx context.Context) error {
	restorer := &Actor{Token: access.Token{Name: access.AdminName, Role: access.Admin}, Entry: access.AuditEntry{Action: "controller restore", From: string(st.Name())}}
	return st.write(Acting(ctx, restorer), func(t *tx) error {
		pending, err := t.jobs(`status = $1`, job.Pending)
		if err != nil {
			return err
		}
		for i := range pending {
			if err := t.endAlone(&pending[i], job.Canceled, "it was pending in a backup, and may have run since"); err != nil {
				return err
			}
		}
		for _, statement := range []string{
			`UPDATE models SET paused = TRUE, restored = TRUE, holder = ''`,
			`UPDATE peers SET term = 0, addresses = '[]', direct = '[]'`,
			`DELETE FROM tokens WHERE controller <> ''`,
		} {
			if err := t.exec(statement); err != nil {
				return err
			}
		}
		if err := t.exec(`UPDATE owners SET next_number = next_number + $1`, idJump); err != nil {
			return err
		}
		return t.exec(`UPDATE controller SET jobs = jobs + $1`, idJump)
	})
}

// CopyTo fills a PostgreSQL database, which must have no tables, with all that this one has.
func (st *State) CopyTo(ctx context.Context, url PostgresURL) (err error) {
	defer errors.DeferredAnnotatef(&err, "cannot restore into %s", url)
	target := Location{URL: url}
	if used, err := target.Used(ctx); used || err != nil {
		return cmp.Or(err, errors.New("it is in use by a controller; give an empty database"))
	}
	return target.use(ctx, func(d database) error { return copyTables(ctx, st.database, d) })
}

// Used reports whether a controller has ever opened a database.
func (l Location) Used(ctx context.Context) (used bool, err error) {
	d, err := l.connect("")
	if err != nil {
		return false, err
	}
	defer func() { _ = d.db.Close() }()
	if err := d.db.QueryRowContext(ctx, `SELECT 'controller' IN (`+d.dialect.tables+`)`).Scan(&used); err != nil || !used {
		return false, loginRefusal(err)
	}
	err = d.db.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM controller)`).Scan(&used)
	return used, errors.Trace(err)
}

// Erase drops all of Croft's tables from a PostgreSQL database.
func (u PostgresURL) Erase(ctx context.Context) error {
	return errors.Annotatef(Location{URL: u}.use(ctx, func(d database) error {
		_, err := d.db.ExecContext(ctx, `DROP TABLE `+strings.Join(slices.Concat(lastingTables, passingTables, []string{goose.DefaultTablename}), ", "))
		return errors.Trace(err)
	}), "cannot empty the database %s", u)
}

// copyTables copies one moment of a database, in one transaction.
func copyTables(ctx context.Context, from, to database) error {
	source, err := from.db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true, Isolation: from.dialect.snapshot})
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = source.Rollback() }()
	target, err := to.db.BeginTx(ctx, nil)
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = target.Rollback() }()
	for _, table := range lastingTables {
		if err := copyTable(ctx, source, target, to, table); err != nil {
			return errors.Annotatef(err, "cannot copy the table %s", table)
		}
	}
	return errors.Trace(target.Commit())
}

func copyTable(ctx context.Context, source, target *sql.Tx, to database, table string) error {
	cursor, err := source.QueryContext(ctx, `SELECT * FROM `+table)
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = cursor.Close() }()
	columns, err := cursor.ColumnTypes()
	if err != nil {
		return errors.Trace(err)
	}
	names, row := make([]string, len(columns)), make([]any, len(columns))
	for i, c := range columns {
		// SQLite has no booleans, so a value is read as its column was declared.
		switch names[i], row[i] = c.Name(), new(sql.Null[string]); c.DatabaseTypeName() {
		case "BOOLEAN", "BOOL":
			row[i] = new(sql.Null[bool])
		case "BIGINT", "INT8":
			row[i] = new(sql.Null[int64])
		case "BYTEA":
			row[i] = new(sql.Null[[]byte])
		}
	}
	fields := strings.Join(names, ", ")
	insert, err := target.PrepareContext(ctx, `INSERT INTO `+table+` (`+fields+`) VALUES (`+store.Parameters(1, fields)+`)`)
	for err == nil && cursor.Next() {
		if err = cursor.Scan(row...); err == nil {
			_, err = insert.ExecContext(ctx, to.arguments(row)...)
		}
	}
	return errors.Trace(cmp.Or(err, cursor.Err()))
}
