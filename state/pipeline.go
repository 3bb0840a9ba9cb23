package state

import (
	"context"
	"database/sql"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

const maxPipeline = 1000

// A pipeline holds back a PostgreSQL transaction's statements whose result nobody reads,
// so that many share one round trip.
type pipeline struct {
	conn  *sql.Conn
	batch pgx.Batch
}

func beginPipeline(ctx context.Context, db *sql.DB, options *sql.TxOptions) (*sql.Tx, *pipeline, error) {
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, nil, err
	}
	t, err := conn.BeginTx(ctx, options)
	if err != nil {
		_ = conn.Close()
		return nil, nil, err
	}
	return t, &pipeline{conn: conn}, nil
}

// flush runs the statements that were held back.
func (t *tx) flush() error {
	if t.pipeline == nil || t.pipeline.batch.Len() == 0 {
		return nil
	}
	batch := t.pipeline.batch
	t.pipeline.batch = pgx.Batch{}
	return t.st.failure(t.pipeline.conn.Raw(func(driver any) error {
		results := driver.(*stdlib.Conn).Conn().SendBatch(t.ctx, &batch)
		for range batch.Len() {
			tag, _ := results.Exec() // Close returns the first error
			t.wrote = t.wrote || tag.RowsAffected() > 0
		}
		return results.Close()
	}))
}
