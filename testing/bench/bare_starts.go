package main

import (
	"context"
	"database/sql"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"
)

// bareGroup is how many machines share one commit of the bare loop.
const bareGroup = 100

// bareStarts is the least that a controller could do to start machines: plain SQL that inserts a
// row for each, and updates it twice.
type bareStarts struct {
	db *sql.DB

	// machines is how many rows there are.
	machines int
}

// bareSteps are the writes of one start. The sizes are about those of a real record at each step.
var bareSteps = []struct {
	statement string
	size      int
}{
	{statement: `INSERT INTO machines (id, detail) VALUES ($1, $2)`, size: 150},
	{statement: `UPDATE machines SET detail = $2 WHERE id = $1`, size: 250},
	{statement: `UPDATE machines SET detail = $2 WHERE id = $1`, size: 350},
}

func openBareStarts(ctx context.Context, path string) (*bareStarts, error) {
	db, err := openBareDatabase(ctx, path)
	if err != nil {
		return nil, err
	}
	if _, err := db.ExecContext(ctx, `CREATE TABLE machines (id TEXT PRIMARY KEY, detail TEXT NOT NULL) WITHOUT ROWID`); err != nil {
		_ = db.Close()
		return nil, errors.Trace(err)
	}
	return &bareStarts{db: db}, nil
}

func (b *bareStarts) close() {
	_ = b.db.Close()
}

// start returns how long the commits for so many more machines take.
func (b *bareStarts) start(ctx context.Context, count int) (time.Duration, error) {
	began := time.Now()
	for range count / bareGroup {
		for _, step := range bareSteps {
			if err := b.commitGroup(ctx, step.statement, strings.Repeat("x", step.size)); err != nil {
				return 0, err
			}
		}
		b.machines += bareGroup
	}
	return time.Since(began), nil
}

// commitGroup runs a statement for each of the next machines, in one transaction.
func (b *bareStarts) commitGroup(ctx context.Context, statement, detail string) error {
	tx, err := b.db.BeginTx(ctx, nil)
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = tx.Rollback() }()

	prepared, err := tx.PrepareContext(ctx, statement)
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = prepared.Close() }()
	for i := range bareGroup {
		if _, err := prepared.ExecContext(ctx, strconv.Itoa(b.machines+i), detail); err != nil {
			return errors.Trace(err)
		}
	}
	return errors.Trace(tx.Commit())
}
