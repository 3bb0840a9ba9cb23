package state

import (
	"database/sql"

	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/state/internal/store"
)

// updateLedger gives each listed instance that no machine holds an entry, and drops or hides the
// entries whose instances the list lacks.
func (t *provisionerTx) updateLedger(sweep provision.Sweep, sweepClock int64) error {
	entries, err := t.ledgerEntriesWhere(ofOwner, t.owner)
	if err != nil {
		return err
	}
	unlisted := make(map[instance.ID]ledgerEntry, len(entries))
	for _, entry := range entries {
		unlisted[entry.Instance] = entry
	}

	for _, listed := range sweep.Unclaimed {
		// What cannot be stored must not fail the other changes of the transaction.
		if listed.Instance.Validate() != nil {
			continue
		}
		if !listed.Token.Valid() {
			listed.Token = ""
		}

		previous := unlisted[listed.Instance]
		entry, err := t.entryFor(listed, previous, sweep.ID)
		if err != nil {
			return err
		}
		if entry == nil {
			continue
		}
		delete(unlisted, listed.Instance)
		if *entry == previous {
			continue
		}
		if err := t.saveLedgerEntry(*entry); err != nil {
			return err
		}
	}

	if err := t.settleAttempts(sweep); err != nil {
		return err
	}
	if sweep.Partial {
		return nil // The instances that it lacks may be in the zones that failed.
	}
	for _, entry := range unlisted {
		if err := t.recordUnlisted(entry, sweep, sweepClock); err != nil {
			return err
		}
	}
	return nil
}

// entryFor returns the entry that a listed instance is to have, given the previous one, which is
// zero if it had none. It returns nil for an instance that a machine holds or can adopt.
func (t *provisionerTx) entryFor(listed provision.ListedInstance, previous ledgerEntry, sweepID instance.Token) (*ledgerEntry, error) {
	// Tokens sort by age. If the list has a newer one, the entry's instance has gone, and a later
	// instance has its id.
	if previous.token != "" && previous.token < listed.Token {
		if err := t.deleteLedgerEntry(t.owner, listed.Instance); err != nil {
			return nil, err
		}
		previous = ledgerEntry{}
	}

	if previous.Kind == harvest.Kept {
		entry := previous
		entry.hiddenSince = sql.NullInt64{}
		entry.firstSweep = ""
		entry.Confirmed = true
		return &entry, nil
	}

	holder, err := t.holderOfID(listed.Instance)
	if err != nil || holder != nil {
		return nil, err
	}
	token, err := t.lookUpToken(listed.Token)
	if err != nil || token.adoptable {
		return nil, err
	}

	kind := t.harvestPolicy().Classify(token.origin)
	if kind == harvest.Leftover {
		if err := t.setAttemptOutcome(listed.Token, outcomeLeftover); err != nil {
			return nil, err
		}
	}
	if kind == previous.Kind {
		entry := previous
		entry.Confirmed = previous.Confirmed || previous.firstSweep != sweepID
		return &entry, nil
	}

	entry := &ledgerEntry{
		Entry: harvest.Entry{
			Owner:     t.owner,
			Instance:  listed.Instance,
			Kind:      kind,
			Machine:   token.machine,
			Since:     t.Now(),
			Requested: previous.Requested,
		},
		token:      listed.Token,
		firstSweep: sweepID,
	}
	if kind == harvest.Kept {
		if err := t.keepSparedInstance(entry); err != nil {
			return nil, err
		}
	}
	return entry, nil
}

// keepSparedInstance completes the entry of an instance that turned up for an attempt which was
// given up, and which is to be kept. As for any kept instance, its token is forgotten.
func (t *provisionerTx) keepSparedInstance(entry *ledgerEntry) error {
	entry.Message = "it was started for an attempt that was given up"
	entry.firstSweep = ""
	entry.Confirmed = true
	if err := t.setAttemptOutcome(entry.token, outcomeSettled); err != nil {
		return err
	}
	return t.Exec(`DELETE FROM attempts WHERE token = $1 AND retired IS NOT NULL`, entry.token)
}

// tokenFacts are what is known of the token that a listed instance is tagged with.
type tokenFacts struct {
	origin harvest.Origin

	// machine is the one that the token was made for.
	machine machine.ID

	// adoptable is set if that machine still waits for the token's instance.
	adoptable bool
}

func (t *provisionerTx) lookUpToken(token instance.Token) (tokenFacts, error) {
	type attemptRow struct {
		machine machine.ID
		current bool
		spared  bool
	}
	targets := func(a *attemptRow) []any { return []any{&a.machine, &a.current, &a.spared} }
	attempt, err := store.FirstRow(t, targets,
		`SELECT machine, retired IS NULL, spared FROM attempts WHERE token = $1 AND model = $2 AND owner = $3`,
		token, t.UUID, t.owner)
	if err != nil {
		return tokenFacts{}, err
	}
	if attempt == nil {
		return tokenFacts{origin: harvest.Foreign}, nil
	}

	facts := tokenFacts{origin: harvest.Retired, machine: attempt.machine}
	if attempt.spared {
		facts.origin = harvest.Spared
	}
	if !attempt.current {
		return facts, nil
	}

	// If the machine already has an instance, the cloud made two in one call, and this one is a leftover.
	m, err := t.findMachine(attempt.machine)
	if err != nil {
		return tokenFacts{}, err
	}
	facts.adoptable = m != nil && m.Uncertain()
	return facts, nil
}

// recordUnlisted takes in that a good list lacks the instance of an entry.
func (t *provisionerTx) recordUnlisted(entry ledgerEntry, sweep provision.Sweep, sweepClock int64) error {
	if entry.Requested {
		return nil // The list may lag, and a user's order is carried out all the same.
	}
	if entry.Kind != harvest.Kept {
		return t.deleteLedgerEntry(entry.Owner, entry.Instance)
	}

	// A kept instance is hidden once two sweeps in a row have lacked it. One that no list has shown
	// yet has provision-timeout to turn up.
	mayStillTurnUp := !entry.Confirmed && store.NewTimestamp(entry.Since) >= t.lagHorizon(sweep)
	if entry.hiddenSince.Valid || entry.firstSweep == sweep.ID || mayStillTurnUp {
		return nil
	}
	if entry.firstSweep == "" {
		entry.firstSweep = sweep.ID
	} else {
		entry.hiddenSince = sql.NullInt64{Int64: sweepClock, Valid: true}
	}
	return t.saveLedgerEntry(entry)
}
