package state

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/juju/errors"
	"gopkg.in/tomb.v2"

	"github.com/croftworks/croft/core/model"
	"github.com/croftworks/croft/internal/backoff"
)

const (
	changesChannel = "croft_changes"

	// maxChanges is how far a reader may fall behind before it has lost its place.
	maxChanges = 10_000

	// quiet is how long the reader waits before it makes sure of its connection, and
	// answerPatience how long it then waits for the answer.
	quiet, answerPatience = 2 * time.Second, 5 * time.Second
)

// A changeLog brings the notices of other controllers' transactions to this one's watchers.
//
// A transaction adds its entry while it holds the write lock, so the numbers have no gaps
// and commit in order, whichever transaction began first. A notification only wakes the reader.
type changeLog struct {
	tomb   tomb.Tomb
	st     *State
	config *pgx.ConnConfig

	mu sync.Mutex

	// last is the entry up to which the watchers have been told.
	last int64

	// contact ends when the reader loses the database. With it end the transactions that
	// would otherwise wait for a host that is gone.
	contact     context.Context
	loseContact context.CancelFunc
}

// A notice is one topic of an entry.
type notice struct {
	Kind  topicKind  `json:"k"`
	Model model.UUID `json:"m,omitempty"`
	Scope string     `json:"s,omitempty"`
	Keys  []string   `json:"i,omitempty"`
}

func startChangeLog(ctx context.Context, st *State, config *pgx.ConnConfig) (*changeLog, error) {
	l := &changeLog{st: st, config: config}
	if err := st.db.QueryRowContext(ctx, `SELECT COALESCE(MAX(number), 0) FROM changes`).Scan(&l.last); err != nil {
		return nil, errors.Trace(err)
	}
	l.contact, l.loseContact = context.WithCancel(context.Background())
	l.tomb.Go(l.loop)
	return l, nil
}

func (l *changeLog) stop() {
	l.tomb.Kill(nil)
	_ = l.tomb.Wait() // it ends only when it is told to
}

func (l *changeLog) lifetime() context.Context {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.contact
}

// append adds a transaction's entry, and returns its number.
func (l *changeLog) append(t *tx) (int64, error) {
	notices := make([]notice, 0, len(t.notices))
	for about, keys := range t.notices {
		notices = append(notices, notice{Kind: about.kind, Model: about.model, Scope: about.scope, Keys: keys})
	}
	encoded, _ := json.Marshal(notices) // strings and numbers always encode
	number, err := one[int64](t, `WITH entry AS (INSERT INTO changes SELECT COALESCE(MAX(number), 0) + 1, $1 FROM changes RETURNING number)
		SELECT number FROM entry, pg_notify('`+changesChannel+`', $2)`, encoded, l.st.run)
	if err == nil && number%(maxChanges/10) == 0 {
		err = t.exec(`DELETE FROM changes WHERE number <= $1`, number-maxChanges)
	}
	return number, err
}

// pass spares the reader an entry that the watchers have had, if it is the next.
func (l *changeLog) pass(number int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if number == l.last+1 {
		l.last = number
	}
}

func (l *changeLog) loop() error {
	ctx := l.tomb.Context(context.Background())
	for pause := backoff.Retry(); ; {
		began := time.Now()
		if conn, err := pgx.ConnectConfig(ctx, l.config); err == nil {
			err = l.follow(ctx, conn)
			_ = conn.PgConn().Conn().Close()
			pause.Held(time.Since(began))
			if errors.Is(err, context.DeadlineExceeded) {
				l.cutOff()
			}
		}
		if !pause.Wait(ctx) {
			return nil
		}
	}
}

// cutOff ends every other connection, since the database may be gone without a word.
func (l *changeLog) cutOff() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.loseContact()
	l.contact, l.loseContact = context.WithCancel(context.Background())
	l.st.db.SetMaxIdleConns(0)
	l.st.db.SetMaxIdleConns(maxIdle)
}

func (l *changeLog) follow(ctx context.Context, conn *pgx.Conn) error {
	for listening := false; ; listening = true {
		answer, cancel := context.WithTimeout(ctx, answerPatience)
		var err error
		if !listening {
			_, err = conn.Exec(answer, `LISTEN `+changesChannel)
		}
		more := false
		if err == nil {
			more, err = l.read(answer, conn)
		}
		cancel()
		if err == nil && !more {
			err = l.await(ctx, conn)
		}
		if err != nil {
			return errors.Trace(err)
		}
	}
}

// await returns when another controller has written, or after a quiet time.
func (l *changeLog) await(ctx context.Context, conn *pgx.Conn) error {
	waiting, cancel := context.WithTimeout(ctx, quiet)
	defer cancel()
	for woken := false; ; {
		// Those that have already arrived are returned even after the context has ended.
		notification, err := conn.WaitForNotification(waiting)
		switch {
		case err != nil && (ctx.Err() != nil || conn.IsClosed()):
			return errors.Trace(err)
		case err != nil:
			return nil
		case !woken && notification.Payload != l.st.run:
			woken = true
			cancel()
		}
	}
}

// read publishes the next entries, and reports whether there are more.
func (l *changeLog) read(ctx context.Context, conn *pgx.Conn) (more bool, err error) {
	type entry struct {
		Newest, Number int64
		Notices        []byte
	}
	l.mu.Lock()
	from := l.last
	l.mu.Unlock()
	cursor, _ := conn.Query(ctx, `SELECT newest, COALESCE(number, 0), notices FROM (SELECT COALESCE(MAX(number), 0) AS newest FROM changes) AS log
		LEFT JOIN (SELECT * FROM changes WHERE number > $1 ORDER BY number LIMIT 256) AS next ON TRUE ORDER BY number`, from) // the rows have the error
	entries, err := pgx.CollectRows(cursor, pgx.RowToStructByPos[entry])
	if err != nil || entries[0].Newest == from {
		return false, errors.Trace(err)
	}
	newest := entries[0].Newest
	if entries[0].Number != from+1 {
		if err := l.st.hub.resend(l.tomb.Context(context.Background())); err != nil {
			return false, err
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		l.last = newest
		return true, nil
	}
	for _, e := range entries {
		var notices []notice
		if err := json.Unmarshal(e.Notices, &notices); err != nil {
			return false, errors.Trace(err)
		}
		topics := make(map[topic][]string, len(notices))
		for _, n := range notices {
			topics[topic{kind: n.Kind, model: n.Model, scope: n.Scope}] = n.Keys
		}
		l.st.hub.publish(topics)
		l.pass(e.Number)
	}
	return entries[len(entries)-1].Number < newest, nil
}
