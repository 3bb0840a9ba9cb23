package store

import (
	"context"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/juju/errors"
)

// errSharedSessions refuses a pooler in transaction or statement mode. Behind one, a controller
// would lose its prepared statements, its settings and its notifications.
const errSharedSessions = errors.ConstError("its pooler is in transaction or statement mode, and Croft needs " +
	"a session for each connection; give this database pool_mode=session, or connect to PostgreSQL directly")

// poolerProbeRounds is how often each connection of the probe has its turn. Other clients of a
// pooler could make a shared session look private in one round, but hardly in all.
const poolerProbeRounds = 4

// checkSessionsArePrivate fails if a pooler shares the server's sessions among its clients. A pooler
// does not tell its mode to an ordinary user, so two connections ask which session serves them.
func checkSessionsArePrivate(ctx context.Context, config *pgconn.Config) error {
	// The probe must leave no settings in a session that may be shared.
	config = config.Copy()
	config.AfterConnect = nil

	first, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = first.Close(ctx) }()
	firstSession, err := sessionOf(ctx, first, config)
	if err != nil {
		return err
	}
	// PostgreSQL greets a client with the id of its session, where a pooler makes one up.
	if firstSession == strconv.FormatUint(uint64(first.PID()), 10) {
		return nil
	}

	second, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return errors.Trace(err)
	}
	defer func() { _ = second.Close(ctx) }()

	// A pooler that reuses its latest session gives both connections the same. One that takes its
	// sessions in turn gives a connection two, since each asks twice in a row.
	owners := map[string]*pgconn.PgConn{firstSession: first}
	for range poolerProbeRounds {
		for _, conn := range []*pgconn.PgConn{first, first, second, second} {
			session, err := sessionOf(ctx, conn, config)
			if err != nil {
				return err
			}
			if owner, seen := owners[session]; seen && owner != conn {
				return errSharedSessions
			}
			owners[session] = conn
		}
	}
	if len(owners) > 2 {
		return errSharedSessions
	}
	return nil
}

// sessionOf returns the id of the server's session that answers a connection just now.
func sessionOf(ctx context.Context, conn *pgconn.PgConn, config *pgconn.Config) (string, error) {
	results, err := execWhileConnecting(ctx, conn, config, `SELECT pg_backend_pid()`)
	if err != nil {
		return "", err
	}
	return string(results[0].Rows[0][0]), nil
}

// execWhileConnecting runs SQL on a new connection, without preparing it, within the time limit of
// connecting. A pooler accepts a login at once, and holds the first statement until it has a session.
func execWhileConnecting(
	ctx context.Context, conn *pgconn.PgConn, config *pgconn.Config, statements string,
) ([]*pgconn.Result, error) {
	limited, cancel := context.WithTimeout(ctx, config.ConnectTimeout)
	defer cancel()

	results, err := conn.Exec(limited, statements).ReadAll()
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		return nil, errors.Annotate(err, "the login got no session; a pooler's pool may be full, or its server away")
	}
	return results, errors.Trace(err)
}
