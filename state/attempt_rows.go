package state

import (
	"context"
	"time"

	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/state/internal/store"
)

// An attempt is one request to a cloud for an instance, and its token tags that instance. The table
// "attempts" has every token that was made. Once no machine has a token as its current one, the
// token is retired, and an instance that turns up with it is a leftover.

// An attemptOutcome is what is known of the instance of a retired attempt.
type attemptOutcome string

const (
	// outcomeSettled says that the attempt made nothing, or that its instance is gone.
	outcomeSettled attemptOutcome = ""

	// outcomeUnknown says that the attempt may have made an instance.
	outcomeUnknown attemptOutcome = "unknown"

	// outcomeLeftover says that a list has shown the attempt's instance.
	outcomeLeftover attemptOutcome = "leftover"
)

// unsettledAttempts follows FROM, and picks those attempts of the model in $1 that were given up
// and may still be costing money.
const unsettledAttempts = `attempts WHERE model = $1 AND outcome <> ''`

// finalListDelay is how long the end of a model waits for a list to show what a start of unknown
// outcome has made. Nobody lists the cloud afterwards.
const finalListDelay = 15 * time.Second

// noteCallGivenUp stores that a call for a machine's current attempt was given up just now, and that
// its outcome is unknown. The column "ended" has that time.
func (t *modelTx) noteCallGivenUp(m *machineRow) error {
	if m.Owner() != machine.CloudOwner {
		return nil // The attempts of containers cost nothing, and are never counted.
	}
	return t.Exec(`UPDATE attempts SET ended = $2 WHERE token = $1`, m.Attempt.Token, t.timestamp())
}

// markAttemptRetired retires the row of a machine's current attempt. Its outcome is unknown if one of
// its calls was given up within provision-timeout, since the cloud may still be working on that.
//
// That holds even if a repeat of the call made an instance. Once that instance is gone, nothing
// reminds the cloud of the token, so the earlier call can make another.
func (t *modelTx) markAttemptRetired(m *machineRow) error {
	horizon := store.NewTimestamp(t.Now().Add(-t.Config.ProvisionTimeout))
	return t.Exec(`UPDATE attempts SET spared = $2, claimed = '',
		outcome = CASE WHEN ended >= $5 THEN $6 ELSE $7 END,
		retired = (SELECT swept FROM owners WHERE model = $3 AND owner = $4) WHERE token = $1`,
		m.Attempt.Token, m.Removal.Keep, t.UUID, m.Owner(), horizon, string(outcomeUnknown), string(outcomeSettled))
}

// countInstances counts all that max-instances limits: the current attempts on the model's cloud,
// the unsettled ones, and the instances of the ledger that Croft started.
func (t *modelTx) countInstances() (int, error) {
	return store.Value[int](t, `SELECT
		(SELECT COUNT(*) FROM attempts WHERE model = $1 AND owner = $2 AND retired IS NULL) +
		(SELECT COUNT(*) FROM `+unsettledAttempts+`) +
		(SELECT COUNT(*) FROM ledger WHERE model = $1 AND owner = $2 AND kind <> $3 AND hidden IS NULL
			AND token NOT IN (SELECT token FROM `+unsettledAttempts+`))`,
		t.UUID, machine.CloudOwner, harvest.Stray)
}

// abandonedAttemptsByPool counts the unsettled attempts of each pool.
func (t *modelTx) abandonedAttemptsByPool() (map[string]inventory.AbandonedAttempts, error) {
	type group struct {
		pool    string
		outcome attemptOutcome
		count   int
	}
	targets := func(g *group) []any { return []any{&g.pool, &g.outcome, &g.count} }
	groups, err := store.Rows(t, targets,
		`SELECT pool, outcome, COUNT(*) FROM `+unsettledAttempts+` GROUP BY pool, outcome`, t.UUID)
	if err != nil {
		return nil, err
	}

	byPool := map[string]inventory.AbandonedAttempts{}
	for _, g := range groups {
		counts := byPool[g.pool]
		if g.outcome == outcomeLeftover {
			counts.Leftovers = g.count
		} else {
			counts.Unknown = g.count
		}
		byPool[g.pool] = counts
	}
	return byPool, nil
}

// AwaitsStarts reports whether a start of unknown outcome was given up so recently that a list may
// not show its instance yet.
func (m *Model) AwaitsStarts(ctx context.Context) (bool, error) {
	return withResult(ctx, m.read, func(t *modelTx) (bool, error) {
		return t.listMayLackStarts(t.Now())
	})
}

// listMayLackStarts is AwaitsStarts for a list that was made at some time.
func (t *modelTx) listMayLackStarts(listedAt time.Time) (bool, error) {
	return store.Value[bool](t, `SELECT TRUE FROM `+unsettledAttempts+` AND outcome = $2 AND ended > $3 LIMIT 1`,
		t.UUID, outcomeUnknown, store.NewTimestamp(listedAt.Add(-finalListDelay)))
}
