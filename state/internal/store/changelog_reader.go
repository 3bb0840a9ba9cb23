package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/juju/errors"

	"github.com/croftworks/croft/internal/backoff"
)

const (
	// checkInterval is how long the reader waits for a NOTIFY before it reads all the same, which
	// tests its connection.
	checkInterval = 2 * time.Second

	// answerTimeout is how long the reader waits for an answer before it takes the database for
	// gone.
	answerTimeout = 5 * time.Second
)

// readUntilStopped follows the change log, and connects again whenever its connection fails.
func (l *changeLog) readUntilStopped() error {
	ctx := l.tomb.Context(context.Background())
	pause := backoff.Retry()
	for {
		began := time.Now()
		conn, err := pgx.ConnectConfig(ctx, l.readerConfig)
		if err == nil {
			err := l.follow(ctx, conn)

			// A polite close could wait for a host that is gone, so the socket is closed directly.
			_ = conn.PgConn().Conn().Close()
			pause.NoteStreamEnded(time.Since(began))
			if errors.Is(err, context.DeadlineExceeded) {
				l.dropAllConnections()
			}
		}
		if !pause.Wait(ctx) {
			return nil
		}
	}
}

// dropAllConnections ends every transaction and idle connection, because the database has stopped
// answering and may be gone without a word.
func (l *changeLog) dropAllConnections() {
	l.mu.Lock()
	defer l.mu.Unlock()

	l.loseContact()
	l.contact, l.loseContact = context.WithCancel(context.Background())

	// Lowering the limit for a moment closes the idle connections.
	l.db.writer.SetMaxIdleConns(0)
	l.db.writer.SetMaxIdleConns(maxIdleConnections)
}

// follow publishes each new entry until the connection fails or ctx ends.
func (l *changeLog) follow(ctx context.Context, conn *pgx.Conn) error {
	if err := listen(ctx, conn); err != nil {
		return err
	}
	for {
		more, err := l.publishNextEntries(ctx, conn)
		if err != nil {
			return err
		}
		if more {
			continue
		}
		if err := l.awaitOtherWriter(ctx, conn); err != nil {
			return err
		}
	}
}

func listen(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	_, err := conn.Exec(ctx, `LISTEN `+changesChannel)
	return errors.Trace(err)
}

// awaitOtherWriter returns once another controller has written, or after checkInterval.
func (l *changeLog) awaitOtherWriter(ctx context.Context, conn *pgx.Conn) error {
	waiting, stopWaiting := context.WithTimeout(ctx, checkInterval)
	defer stopWaiting()
	for {
		// Notifications that have already arrived are returned even after the waiting has
		// stopped. So the loop takes them all, and one read serves for them.
		notification, err := conn.WaitForNotification(waiting)
		if err != nil {
			if ctx.Err() != nil || conn.IsClosed() {
				return errors.Trace(err)
			}
			return nil
		}
		if notification.Payload != l.db.run {
			stopWaiting()
		}
	}
}

// A logEntry is a row of the change log, with the number of the log's newest entry.
type logEntry struct {
	Newest  int64
	Number  int64
	Notices []byte
}

// readEntriesAfter returns the next entries. It returns at least one row, so that Newest is always
// known. If there is no next entry, that row has the Number 0.
func readEntriesAfter(ctx context.Context, conn *pgx.Conn, number int64) ([]logEntry, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()

	rows, err := conn.Query(ctx, `SELECT newest, COALESCE(number, 0), notices
		FROM (SELECT COALESCE(MAX(number), 0) AS newest FROM changes) AS log
		LEFT JOIN (SELECT * FROM changes WHERE number > $1 ORDER BY number LIMIT 256) AS next ON TRUE
		ORDER BY number`, number)
	if err != nil {
		return nil, errors.Trace(err)
	}
	entries, err := pgx.CollectRows(rows, pgx.RowToStructByPos[logEntry])
	return entries, errors.Trace(err)
}

// publishNextEntries tells the watchers of a batch of entries, and reports whether more follow.
func (l *changeLog) publishNextEntries(ctx context.Context, conn *pgx.Conn) (bool, error) {
	l.mu.Lock()
	published := l.published
	l.mu.Unlock()

	entries, err := readEntriesAfter(ctx, conn, published)
	if err != nil {
		return false, err
	}
	newest := entries[0].Newest
	if newest == published {
		return false, nil
	}
	if entries[0].Number != published+1 {
		return true, l.skipTo(ctx, newest)
	}

	for _, entry := range entries {
		changed, err := decodeNotices(entry.Notices)
		if err != nil {
			return false, err
		}
		l.db.subscriptions.publish(changed)
		l.markPublished(entry.Number)
	}
	last := entries[len(entries)-1]
	return last.Number < newest, nil
}

// skipTo catches up after the reader has lost its place. The entries that it missed are gone, so
// every watcher is told to read everything again.
func (l *changeLog) skipTo(ctx context.Context, newest int64) error {
	if err := l.db.subscriptions.resendAll(ctx); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.published = newest
	return nil
}
