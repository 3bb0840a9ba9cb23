package store

import (
	"context"
	"database/sql"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// maxPipelined is how many statements are held back at most.
const maxPipelined = 1000

// A pipeline holds back those statements of a PostgreSQL transaction whose results nobody reads,
// so that many share one round trip.
type pipeline struct {
	// conn is the connection that the transaction runs on.
	conn *sql.Conn

	queued pgx.Batch
}

func beginWithPipeline(ctx context.Context, pool *sql.DB, options *sql.TxOptions) (*sql.Tx, *pipeline, error) {
	conn, err := pool.Conn(ctx)
	if err != nil {
		return nil, nil, err
	}
	tx, err := conn.BeginTx(ctx, options)
	if err != nil {
		_ = conn.Close()
		return nil, nil, err
	}
	return tx, &pipeline{conn: conn}, nil
}

// enqueue holds a statement back. It sends all that are held back once there are many.
func (tx *Tx) enqueue(query string, args []any) error {
	tx.pipeline.queued.Queue(query, tx.db.dialect.arguments(args)...)
	if tx.pipeline.queued.Len() < maxPipelined {
		return nil
	}
	return tx.flush()
}

// flush runs the statements that were held back, if there are any.
func (tx *Tx) flush() error {
	if tx.pipeline == nil || tx.pipeline.queued.Len() == 0 {
		return nil
	}
	batch := tx.pipeline.queued
	tx.pipeline.queued = pgx.Batch{}

	noteOutcome := func(outcome pgconn.CommandTag) error {
		if outcome.RowsAffected() > 0 {
			tx.touchedRow = true
		}
		return nil
	}
	for _, statement := range batch.QueuedQueries {
		statement.Exec(noteOutcome)
	}
	return tx.sendBatch(&batch)
}

// sendBatch runs statements in one round trip, and hands each result to its statement's callback.
func (tx *Tx) sendBatch(batch *pgx.Batch) error {
	err := tx.pipeline.conn.Raw(func(driverConn any) error {
		return driverConn.(*stdlib.Conn).Conn().SendBatch(tx.ctx, batch).Close()
	})
	return tx.db.failure(err)
}
