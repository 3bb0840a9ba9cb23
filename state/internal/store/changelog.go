package store

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/juju/errors"
	"gopkg.in/tomb.v2"
)

const (
	// changesChannel is the PostgreSQL channel on which a writer wakes the other controllers.
	changesChannel = "croft_changes"

	// keptEntries is how far a controller may fall behind before it has lost its place.
	keptEntries = 10_000

	// pruneInterval is the number of entries after which the oldest are deleted.
	pruneInterval = keptEntries / 10
)

// A changeLog brings the notices of other controllers' transactions to this controller's watchers.
// This file has the writing side, and changelog_reader.go has the goroutine that reads.
//
// A transaction adds its entry while it holds the write lock. So the entries' numbers have no
// gaps and commit in order, whichever transaction began first. A NOTIFY only wakes the readers.
type changeLog struct {
	tomb tomb.Tomb
	db   *DB

	// readerConfig is for the reader's own connection.
	readerConfig *pgx.ConnConfig

	// mu guards the fields below.
	mu sync.Mutex

	// published is the number of the entry up to which the watchers have been told.
	published int64

	// contact ends when the reader loses the database. Transactions run under it, so they end
	// too, where they would otherwise wait for a host that is gone.
	contact     context.Context
	loseContact context.CancelFunc
}

// A StoredNotice is the JSON of one topic in an entry of the change log. Controllers of different
// releases read each other's.
type StoredNotice struct {
	Kind  TopicKind `json:"k"`
	Group string    `json:"m,omitempty"`
	Scope string    `json:"s,omitempty"`
	Keys  []string  `json:"i,omitempty"`
}

// startChangeLog starts to follow the entries that come after the present newest.
func startChangeLog(ctx context.Context, db *DB) (*changeLog, error) {
	readerConfig, err := db.config.Location.URL.connectionConfig(db.config.Controller)
	if err != nil {
		return nil, err
	}
	newest, err := Value[int64](db.Unlocked(ctx), `SELECT COALESCE(MAX(number), 0) FROM changes`)
	if err != nil {
		return nil, err
	}

	l := &changeLog{db: db, readerConfig: readerConfig, published: newest}
	l.contact, l.loseContact = context.WithCancel(context.Background())
	l.tomb.Go(l.readUntilStopped)
	return l, nil
}

func (l *changeLog) stop() {
	l.tomb.Kill(nil)
	_ = l.tomb.Wait() // The reader ends only when it is told to, and then without an error.
}

// contactContext returns a context that ends when the database stops answering.
func (l *changeLog) contactContext() context.Context {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.contact
}

// append adds the entry of a transaction, and returns its number.
func (l *changeLog) append(tx *Tx) (int64, error) {
	encoded, err := encodeNotices(tx.notices)
	if err != nil {
		return 0, err
	}

	// The payload of the NOTIFY is this run, so that its own reader need not wake for it.
	number, err := Value[int64](tx, `WITH entry AS (
			INSERT INTO changes SELECT COALESCE(MAX(number), 0) + 1, $1 FROM changes RETURNING number
		) SELECT number FROM entry, pg_notify('`+changesChannel+`', $2)`,
		encoded, l.db.run)
	if err != nil {
		return 0, err
	}

	if number%pruneInterval == 0 {
		if err := tx.Exec(`DELETE FROM changes WHERE number <= $1`, number-keptEntries); err != nil {
			return 0, err
		}
	}
	return number, nil
}

// markPublished notes that the watchers have had an entry, so that the reader need not read it.
// It does nothing unless the entry is the next one, since the reader must not skip any before it.
func (l *changeLog) markPublished(number int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if number == l.published+1 {
		l.published = number
	}
}

func encodeNotices(changed notices) ([]byte, error) {
	stored := make([]StoredNotice, 0, len(changed))
	for topic, keys := range changed {
		stored = append(stored, StoredNotice{Kind: topic.Kind, Group: topic.Group, Scope: topic.Scope, Keys: keys})
	}
	encoded, err := json.Marshal(stored)
	return encoded, errors.Trace(err)
}

func decodeNotices(encoded []byte) (notices, error) {
	var stored []StoredNotice
	if err := json.Unmarshal(encoded, &stored); err != nil {
		return nil, errors.Trace(err)
	}
	changed := make(notices, len(stored))
	for _, notice := range stored {
		topic := Topic{Kind: notice.Kind, Group: notice.Group, Scope: notice.Scope}
		changed[topic] = notice.Keys
	}
	return changed, nil
}
