package state

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"time"

	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/text"
)

// tokenMemory is how long a retired token and a hidden entry stay, in time of
// successful sweeps. No list is taken to lag longer.
const tokenMemory = 7 * 24 * time.Hour

// SweepStatus is how one owner's sweeps stand.
type SweepStatus struct {
	Owner machine.Owner

	// Requested counts the users' requests for a sweep, and Answered those that
	// a sweep has followed.
	Requested, Answered int64

	// Error says why the latest sweep failed.
	Error string

	swept int64
}

const sweepFields = `owner, requested, answered, sweep_error, swept`

func (s *SweepStatus) columns() []any {
	return []any{&s.Owner, &s.Requested, &s.Answered, &s.Error, &s.swept}
}

// Sweeps returns how the sweeps of every owner stand.
func (m *Model) Sweeps(ctx context.Context) ([]SweepStatus, error) {
	return returning(ctx, m.read, func(t *modelTx) ([]SweepStatus, error) {
		return rows(t.tx, (*SweepStatus).columns, `SELECT `+sweepFields+` FROM owners WHERE model = $1 AND owner <> $2 ORDER BY owner`,
			t.UUID, machine.EnlistedOwner)
	})
}

// RequestSweeps asks each of the owners for a sweep.
func (m *Model) RequestSweeps(ctx context.Context, owners []machine.Owner) ([]SweepStatus, error) {
	return returning(ctx, m.write, func(t *modelTx) ([]SweepStatus, error) { return t.requestSweeps(owners) })
}

func (t *modelTx) requestSweeps(owners []machine.Owner) ([]SweepStatus, error) {
	var all []SweepStatus
	for _, owner := range owners {
		status, err := rows(t.tx, (*SweepStatus).columns,
			`UPDATE owners SET requested = requested + 1 WHERE model = $1 AND owner = $2 RETURNING `+sweepFields, t.UUID, owner)
		if err != nil {
			return nil, err
		}
		t.notify(requestsTopic, string(owner.Host()))
		all = append(all, status...)
	}
	return all, nil
}

// sweep brings the ledger up to date with a listing, and commits to destroys. It
// writes nothing if nothing has changed.
func (c *commit) sweep(sweep provision.Sweep, result *provision.Result) error {
	status, err := first(c.tx, (*SweepStatus).columns, `SELECT `+sweepFields+` FROM owners WHERE model = $1 AND owner = $2`, c.UUID, c.owner)
	if err != nil || status == nil || c.Life == machine.Dead {
		return err
	}
	if err := c.noteSweep(status, sweep); err != nil {
		return err
	}
	if sweep.Error == "" || sweep.Partial {
		if err := c.reconcileLedger(sweep, status.swept); err != nil {
			return err
		}
	}
	entries, err := c.entries(byOwner, c.owner)
	if err != nil {
		return err
	}
	var unsettled bool
	if result.Destroy, unsettled, err = c.condemn(entries, sweep); err != nil {
		return err
	}
	if c.Life != machine.Dying || c.owner != machine.CloudOwner || !sweep.Vacant || unsettled || (sweep.Error != "" && !c.forced) {
		return nil
	}
	occupied, err := c.occupied()
	if occupied && c.forced {
		result.Destroy, err = c.keepUndestroyed(entries, result.Destroy)
	}
	if occupied || err != nil {
		return err
	}
	if c.Restored && slices.ContainsFunc(entries, func(e entry) bool { return e.Kind == harvest.Leftover }) {
		return nil // they are destroyed once it is resumed
	}
	if awaits, err := c.awaitsStarts(cmp.Or(sweep.Began, c.now)); err != nil || (awaits && !c.forced) {
		return err
	}
	result.Destroy = nil
	return c.bury()
}

func (c *commit) noteSweep(status *SweepStatus, sweep provision.Sweep) error {
	was := *status
	status.Answered = max(status.Answered, min(sweep.Request, status.Requested))
	status.Error = text.Line(sweep.Error)
	status.swept += max(0, sweep.Covered.Milliseconds())
	if *status == was {
		return nil
	}
	c.notify(ledgerTopic, "")
	err := c.exec(`UPDATE owners SET answered = $3, sweep_error = $4, swept = $5 WHERE model = $1 AND owner = $2`,
		c.UUID, c.owner, status.Answered, status.Error, status.swept)
	if err != nil || status.swept == was.swept {
		return err
	}
	old := status.swept - tokenMemory.Milliseconds()
	if err := c.exec(`DELETE FROM attempts WHERE model = $1 AND owner = $2 AND retired < $3`, c.UUID, c.owner, old); err != nil {
		return err
	}
	return c.exec(`DELETE FROM ledger WHERE model = $1 AND owner = $2 AND hidden < $3`, c.UUID, c.owner, old)
}

// condemn returns the instances to destroy now. It also reports whether the
// removal of the model should wait for any.
func (c *commit) condemn(entries []entry, sweep provision.Sweep) (destroy []instance.ID, unsettled bool, err error) {
	sighted := map[instance.ID]bool{}
	for _, sighting := range sweep.Unclaimed {
		sighted[sighting.Instance] = sweep.Partial
	}
	strays := 0
	for _, e := range entries {
		if e.Kind == harvest.Stray {
			strays++
		}
	}
	for _, e := range entries {
		doomed, _ := c.policy().Judge(e.Entry, strays, c.now)
		// A failed list proves nothing, but an order needs no proof.
		seen := sweep.Error == "" || sighted[e.Instance]
		spared := !seen || (sweep.ReportOnly && e.Kind == harvest.Stray)
		if !doomed || (spared && !e.Requested) {
			continue
		}
		claimed, err := c.claimed(e.Instance)
		if err != nil {
			return nil, false, err
		}
		if !claimed {
			destroy = append(destroy, e.Instance)
			unsettled = unsettled || !c.forced || e.Message == ""
		}
	}
	return destroy, unsettled, nil
}

func (c *commit) reconcileLedger(sweep provision.Sweep, swept int64) error {
	entries, err := c.entries(byOwner, c.owner)
	if err != nil {
		return err
	}
	unseen := make(map[instance.ID]entry, len(entries))
	for _, e := range entries {
		unseen[e.Instance] = e
	}
	for _, sighting := range sweep.Unclaimed {
		// What cannot be stored must not fail the other changes of the transaction.
		if sighting.Instance.Validate() != nil {
			continue
		}
		if !sighting.Token.Valid() {
			sighting.Token = ""
		}
		was := unseen[sighting.Instance]
		e, loose, err := c.classify(sighting, was, sweep.ID)
		if err != nil {
			return err
		}
		if !loose {
			continue
		}
		delete(unseen, sighting.Instance)
		if e != was {
			if err := c.enter(e); err != nil {
				return err
			}
		}
	}
	if err := c.settleAttempts(sweep); err != nil {
		return err
	}
	if sweep.Partial {
		return nil
	}
	for _, e := range unseen {
		switch {
		case e.Requested: // the list may lag, and an order is carried out all the same
		case e.Kind != harvest.Kept:
			err = c.strike(e.Owner, e.Instance)
		case !e.hidden.Valid:
			err = c.lackKept(e, sweep, swept)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// lackKept hides a kept instance once two sweeps in a row have lacked it. One that no list has
// shown yet has provision-timeout to turn up.
func (c *commit) lackKept(e entry, sweep provision.Sweep, swept int64) error {
	switch {
	case e.firstSweep == sweep.ID || (!e.Confirmed && e.Since.UnixMilli() >= c.lagHorizon(sweep)):
		return nil
	case e.firstSweep == "":
		e.firstSweep = sweep.ID
	default:
		e.hidden = sql.NullInt64{Int64: swept, Valid: true}
	}
	return c.enter(e)
}

// classify returns the entry for a listed instance, given the one that it had.
// An instance that a machine holds or can adopt is not loose, and has none.
func (c *commit) classify(sighting provision.ListedInstance, was entry, sweep instance.Token) (e entry, loose bool, err error) {
	if was.token != "" && was.token < sighting.Token {
		// Tokens sort by age, so the entry's instance has gone, and a later one has its id.
		if err := c.strike(c.owner, sighting.Instance); err != nil {
			return entry{}, false, err
		}
		was = entry{}
	}
	if was.Kind == harvest.Kept {
		was.hidden = sql.NullInt64{}
		was.firstSweep = ""
		was.Confirmed = true
		return was, true, nil
	}
	if holder, err := c.holder(sighting.Instance); holder != nil || err != nil {
		return entry{}, false, err
	}
	found, err := c.trace(sighting.Token)
	if err != nil || found.adoptable {
		return entry{}, false, err
	}
	kind := c.policy().Classify(found.origin)
	if kind == harvest.Leftover {
		if err := c.setOutcome(sighting.Token, leftover); err != nil {
			return entry{}, false, err
		}
	}
	if was.Kind == kind {
		was.Confirmed = was.Confirmed || was.firstSweep != sweep
		return was, true, nil
	}
	e = entry{token: sighting.Token, firstSweep: sweep, Entry: harvest.Entry{
		Owner: c.owner, Instance: sighting.Instance, Kind: kind, Machine: found.machine, Since: c.now, Requested: was.Requested,
	}}
	if kind == harvest.Kept {
		e.Message = "it was started for an attempt that was given up"
		e.firstSweep = ""
		e.Confirmed = true
		if err := c.setOutcome(sighting.Token, settled); err != nil {
			return entry{}, false, err
		}
		err = c.exec(`DELETE FROM attempts WHERE token = $1 AND retired IS NOT NULL`, sighting.Token)
	}
	return e, true, err
}

// A tracing is what is known of a token.
type tracing struct {
	origin    harvest.Origin
	machine   machine.ID
	adoptable bool
}

func (c *commit) trace(token instance.Token) (tracing, error) {
	type attempt struct {
		machine         machine.ID
		current, spared bool
	}
	a, err := first(c.tx, func(a *attempt) []any { return []any{&a.machine, &a.current, &a.spared} },
		`SELECT machine, retired IS NULL, spared FROM attempts WHERE token = $1 AND model = $2 AND owner = $3`, token, c.UUID, c.owner)
	if err != nil || a == nil {
		return tracing{origin: harvest.Foreign}, err
	}
	found := tracing{origin: harvest.Retired, machine: a.machine}
	if a.spared {
		found.origin = harvest.Spared
	}
	if a.current {
		// If its machine has another instance, the cloud made two in one call.
		r, err := c.record(a.machine)
		found.adoptable = r != nil && r.Uncertain()
		return found, err
	}
	return found, nil
}
