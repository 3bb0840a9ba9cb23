package store_test

import (
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/croftworks/croft/state/internal/store"
	"github.com/croftworks/croft/testing/parts"
	"github.com/croftworks/croft/testing/wait"
)

// newPostgresConfig returns the config of a database with the table that the change log needs.
func newPostgresConfig(url string) store.Config {
	config := newConfig("", `CREATE TABLE changes (number BIGINT NOT NULL PRIMARY KEY, notices BYTEA NOT NULL)`)
	config.Location = store.Location{URL: store.PostgresURL(url)}
	return config
}

func TestAWriteSeesWhatWasCommittedWhileItWaitedForTheLock(t *testing.T) {
	url, err := parts.NewPostgres(t).NewDatabase()
	require.NoError(t, err)
	earlier := open(t, newPostgresConfig(url))
	later := open(t, newPostgresConfig(url))
	unlocked := later.Unlocked(t.Context())
	require.NoError(t, unlocked.Exec(`INSERT INTO peers VALUES ('a', $1)`, earlier.Run()))

	var superseded bool
	var began time.Time
	earlierEnded := make(chan error)
	writeAsEarlier := func() {
		earlierEnded <- earlier.Write(t.Context(), func(tx *store.Tx) error {
			superseded = tx.Superseded()
			began = tx.Now()
			return nil
		})
	}

	// The later run registers itself while a write of the earlier one waits.
	var registered time.Time
	err = later.Write(t.Context(), func(tx *store.Tx) error {
		go writeAsEarlier()
		poller := wait.Poller{Timeout: time.Minute, Interval: 5 * time.Millisecond}
		poller.True(t, "the earlier run has waited for the lock", func() bool {
			waits, _ := store.Value[bool](unlocked,
				`SELECT TRUE FROM pg_stat_activity WHERE wait_event = 'advisory' AND now() - xact_start > '10 ms'`)
			return waits
		})
		registered = time.Now().Truncate(time.Millisecond)
		return tx.Exec(`UPDATE peers SET run = $1`, later.Run())
	})
	require.NoError(t, err)
	require.NoError(t, <-earlierEnded)

	assert.True(t, superseded)
	assert.False(t, began.Before(registered), "the write's time is from before its wait")
}

func TestASessionHasItsSettingsWhateverAPoolerOrTheURLSays(t *testing.T) {
	postgres := parts.NewPostgres(t)
	directURL, err := postgres.NewDatabase()
	require.NoError(t, err)
	directURL += "&synchronous_commit=off&default_transaction_isolation=serializable"
	pooledURL := postgres.NewPooledDatabase(t, "pool_mode = session\napplication_name_add_host = 1")

	for _, url := range []string{directURL, pooledURL} {
		unlocked := open(t, newPostgresConfig(url)).Unlocked(t.Context())
		for name, want := range map[string]string{
			"application_name":                    "croft a",
			"default_transaction_isolation":       "read committed",
			"enable_seqscan":                      "off",
			"idle_in_transaction_session_timeout": "30s",
			"jit":                                 "off",
			"synchronous_commit":                  "on",
		} {
			got, err := store.Value[string](unlocked, `SELECT current_setting($1)`, name)
			require.NoError(t, err)
			assert.Equal(t, want, got, name)
		}
	}
}

func TestAPoolerThatSharesSessionsIsRefused(t *testing.T) {
	postgres := parts.NewPostgres(t)
	for name, settings := range map[string]string{
		"transaction":            "pool_mode = transaction",
		"statement":              "pool_mode = statement",
		"sessions taken in turn": "pool_mode = transaction\nserver_round_robin = 1",
	} {
		t.Run(name, func(t *testing.T) {
			url := postgres.NewPooledDatabase(t, settings)
			if strings.Contains(settings, "round_robin") {
				leaveTwoIdleSessions(t, url)
			}
			_, err := store.Open(t.Context(), newPostgresConfig(url))
			assert.ErrorContains(t, err, "give this database pool_mode=session")
		})
	}
}

// leaveTwoIdleSessions has a pooler in transaction mode open two sessions, by needing both at once.
func leaveTwoIdleSessions(t *testing.T, url string) {
	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	defer func() { _ = conn.Close(t.Context()) }()

	tx, err := conn.Begin(t.Context())
	require.NoError(t, err)
	require.NoError(t, parts.Exec(url, "SELECT 1"))
	require.NoError(t, tx.Commit(t.Context()))
}

func TestAFullPoolIsNamedAndNotWaitedFor(t *testing.T) {
	url := parts.NewPostgres(t).NewPooledDatabase(t, "pool_mode = session\ndefault_pool_size = 1")

	_, err := store.Open(t.Context(), newPostgresConfig(url))
	assert.ErrorContains(t, err, "a pooler's pool may be full")
}
