package state

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/safeguard"
)

// This file counts what may be costing money, for the one rule of spending.

// An outcome is what is known of the instance of an attempt that was given up.
type outcome string

const (
	// settled is an attempt that made nothing, or whose instance is gone.
	settled outcome = ""

	// unknown is an attempt that may have made an instance, and leftover one whose instance
	// a list has shown.
	unknown  outcome = "unknown"
	leftover outcome = "leftover"
)

// unsettledAttempts picks the attempts of the model in $1 that are not settled.
const unsettledAttempts = `attempts WHERE model = $1 AND outcome <> ''`

// countInstances counts those that Croft started on the cloud, or may have.
func (t *modelTx) countInstances() (int, error) {
	return one[int](t.tx, `SELECT
		(SELECT COUNT(*) FROM attempts WHERE model = $1 AND owner = $2 AND retired IS NULL) +
		(SELECT COUNT(*) FROM `+unsettledAttempts+`) +
		(SELECT COUNT(*) FROM ledger WHERE model = $1 AND owner = $2 AND kind <> $3 AND hidden IS NULL
			AND token NOT IN (SELECT token FROM `+unsettledAttempts+`))`,
		t.UUID, machine.CloudOwner, harvest.Stray)
}

// unsettled counts, for each pool, the attempts that were given up and are not settled.
func (t *modelTx) unsettled() (map[string]inventory.AbandonedAttempts, error) {
	type group struct {
		pool    string
		outcome outcome
		count   int
	}
	groups, err := rows(t.tx, func(g *group) []any { return []any{&g.pool, &g.outcome, &g.count} },
		`SELECT pool, outcome, COUNT(*) FROM `+unsettledAttempts+` GROUP BY pool, outcome`, t.UUID)
	byPool := map[string]inventory.AbandonedAttempts{}
	for _, g := range groups {
		counts := byPool[g.pool]
		if g.outcome == leftover {
			counts.Leftovers = g.count
		} else {
			counts.Unknown = g.count
		}
		byPool[g.pool] = counts
	}
	return byPool, err
}

// leaveToStart asks the rule of spending about a machine's next attempt. If that gives leave, the
// attempt is counted for the rest of the transaction.
func (c *commit) leaveToStart(r *record) (safeguard.Allowance, error) {
	start := safeguard.FirstAttempt
	if r.Uncertain() {
		start = safeguard.FurtherAttempt
	}
	spending := safeguard.Spending{Brakes: c.brakes(), MaxInstances: config.Unlimited}
	if c.owner != machine.CloudOwner {
		return safeguard.JudgeStart(start, spending), nil // a container costs nothing beyond its host
	}

	if c.Config.MaxInstances != config.Unlimited {
		if c.instances == nil {
			count, err := c.countInstances()
			if err != nil {
				return safeguard.Allowance{}, err
			}
			c.instances = &count
		}
		spending.Instances = *c.instances
		spending.MaxInstances = c.Config.MaxInstances
	}
	if start == safeguard.FurtherAttempt && r.Pool != "" {
		var err error
		if spending.Pool, err = c.poolSpending(r.Pool); err != nil {
			return safeguard.Allowance{}, err
		}
	}

	leave := safeguard.JudgeStart(start, spending)
	if leave.Count > 0 && c.instances != nil {
		*c.instances++
	}
	if leave.Count > 0 && spending.Pool != nil {
		spending.Pool.Unknown++
	}
	return leave, nil
}

// poolSpending counts what a pool has, once in each transaction. It returns nil if the pool is gone.
func (c *commit) poolSpending(name string) (*safeguard.PoolSpending, error) {
	if spending, counted := c.spendings[name]; counted {
		return spending, nil
	}
	found, err := c.pools(`name = $2`, name)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	pool := found[0]
	members, err := c.records(byPool+` AND owner = $3`, name, machine.CloudOwner)
	if err != nil {
		return nil, err
	}
	unsettled, err := c.unsettled()
	if err != nil {
		return nil, err
	}
	machines := make([]*inventory.Machine, len(members))
	for i, r := range members {
		machines[i] = &r.Machine
	}
	spending := safeguard.Tally(pool.ReplacementPolicy, pool.Wanted(c.now), slices.Values(machines), c.Config, c.now)
	spending.AbandonedAttempts = unsettled[name]
	if c.spendings == nil {
		c.spendings = map[string]*safeguard.PoolSpending{}
	}
	c.spendings[name] = spending
	return spending, nil
}

// lagHorizon returns the time, in milliseconds, before which an attempt must have ended for a
// sweep to be believed about it. A sweep can be reported long after its list was made.
func (t *modelTx) lagHorizon(sweep provision.Sweep) int64 {
	return cmp.Or(sweep.Began, t.now).Add(-t.Config.ProvisionTimeout).UnixMilli()
}

// closingPatience is how long the end of a model waits for a list to show what a start of
// unknown outcome has made. Nobody lists the cloud afterwards.
const closingPatience = 15 * time.Second

// AwaitsStarts reports whether a start of unknown outcome was given up so recently that a list
// may not show its instance yet.
func (m *Model) AwaitsStarts(ctx context.Context) (bool, error) {
	return returning(ctx, m.read, func(t *modelTx) (bool, error) { return t.awaitsStarts(t.now) })
}

func (t *modelTx) awaitsStarts(listed time.Time) (bool, error) {
	return one[bool](t.tx, `SELECT TRUE FROM `+unsettledAttempts+` AND outcome = $2 AND ended > $3 LIMIT 1`,
		t.UUID, unknown, listed.Add(-closingPatience).UnixMilli())
}

// setOutcome notes what a list has shown about a retired attempt. No later list need be
// suspected of lagging about it, so the time of its end is dropped.
func (c *commit) setOutcome(token instance.Token, to outcome) error {
	if c.owner != machine.CloudOwner {
		return nil
	}
	pools, err := column[string](c.tx, `UPDATE attempts SET outcome = $3, ended = 0
		WHERE token = $1 AND model = $2 AND retired IS NOT NULL AND outcome <> $3 RETURNING pool`, token, c.UUID, to)
	for _, pool := range pools {
		c.notify(poolsTopic, "", pool)
	}
	return err
}

// settleAttempts stops counting the attempts that a list lacks, once provision-timeout has passed
// since they were given up. One whose instance an earlier list has shown takes two such lists.
func (c *commit) settleAttempts(sweep provision.Sweep) error {
	if c.owner != machine.CloudOwner {
		return nil
	}
	type attempt struct {
		token   instance.Token
		zone    string
		outcome outcome
	}
	due, err := rows(c.tx, func(a *attempt) []any { return []any{&a.token, &a.zone, &a.outcome} },
		`SELECT token, zone, outcome FROM `+unsettledAttempts+` AND ended < $2`, c.UUID, c.lagHorizon(sweep))
	if err != nil || len(due) == 0 {
		return err
	}
	seen := make(map[instance.Token]bool, len(sweep.Unclaimed))
	for _, sighting := range sweep.Unclaimed {
		seen[sighting.Token] = true
	}
	for _, a := range due {
		unlisted := sweep.Partial && (a.zone == "" || slices.Contains(sweep.UnlistedZones, a.zone))
		if seen[a.token] || unlisted {
			continue
		}
		next := settled
		if a.outcome == leftover {
			next = unknown
		}
		if err := c.setOutcome(a.token, next); err != nil {
			return err
		}
	}
	return nil
}
