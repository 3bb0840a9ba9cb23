package state

import (
	"slices"
	"time"

	"github.com/croftworks/croft/core/harvest"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/core/text"
)

// A sweep is one list of an owner's instances. The provisioner matches the list against its
// machines, and reports the instances that no machine holds. This file takes that report, and
// answers with the instances to destroy.

// retiredTokenRetention is how long a retired token and a hidden entry stay, by the owner's sweep
// clock. No list is taken to lag for longer.
const retiredTokenRetention = 7 * 24 * time.Hour

// recordSweep brings the ledger up to date with a list, and commits to destroys. It writes nothing
// if nothing has changed.
func (t *provisionerTx) recordSweep(sweep provision.Sweep, result *provision.Result) error {
	if t.Life == machine.Dead {
		return nil
	}
	stored, err := sweepColumns.First(t, `FROM owners WHERE model = $1 AND owner = $2`, t.UUID, t.owner)
	if err != nil || stored == nil {
		return err
	}
	sweepClock, err := t.updateSweepStatus(*stored, sweep)
	if err != nil {
		return err
	}

	// A partial list failed in some zones, and is good for the others.
	if sweep.Error == "" || sweep.Partial {
		if err := t.updateLedger(sweep, sweepClock); err != nil {
			return err
		}
	}

	entries, err := t.ledgerEntriesWhere(ofOwner, t.owner)
	if err != nil {
		return err
	}
	toDestroy, err := t.entriesToDestroy(entries, sweep)
	if err != nil {
		return err
	}
	if t.Life == machine.Dying && t.owner == machine.CloudOwner {
		toDestroy, err = t.advanceModelRemoval(sweep, entries, toDestroy)
		if err != nil {
			return err
		}
	}
	for _, entry := range toDestroy {
		result.Destroy = append(result.Destroy, entry.Instance)
	}
	return nil
}

// updateSweepStatus stores the outcome of a sweep, and returns the owner's sweep clock. When that
// clock has moved, it drops what has been remembered for long enough.
func (t *provisionerTx) updateSweepStatus(stored SweepStatus, sweep provision.Sweep) (int64, error) {
	updated := stored
	updated.Answered = max(stored.Answered, min(sweep.Request, stored.Requested))
	updated.Error = text.Line(sweep.Error)
	updated.sweepClock += max(0, sweep.TimeSwept.Milliseconds())
	if updated == stored {
		return stored.sweepClock, nil
	}

	t.notifyModel(ledgerTopic)
	err := t.Exec(`UPDATE owners SET answered = $3, sweep_error = $4, swept = $5 WHERE model = $1 AND owner = $2`,
		t.UUID, t.owner, updated.Answered, updated.Error, updated.sweepClock)
	if err != nil {
		return 0, err
	}
	if updated.sweepClock == stored.sweepClock {
		return updated.sweepClock, nil
	}

	expired := updated.sweepClock - retiredTokenRetention.Milliseconds()
	if err := t.Exec(`DELETE FROM attempts WHERE model = $1 AND owner = $2 AND retired < $3`, t.UUID, t.owner, expired); err != nil {
		return 0, err
	}
	if err := t.Exec(`DELETE FROM ledger WHERE model = $1 AND owner = $2 AND hidden < $3`, t.UUID, t.owner, expired); err != nil {
		return 0, err
	}
	return updated.sweepClock, nil
}

// entriesToDestroy returns those of the owner's entries whose instances are to be destroyed now.
func (t *provisionerTx) entriesToDestroy(entries []ledgerEntry, sweep provision.Sweep) ([]ledgerEntry, error) {
	inPartialList := map[instance.ID]bool{}
	if sweep.Partial {
		for _, listed := range sweep.Unclaimed {
			inPartialList[listed.Instance] = true
		}
	}
	policy := t.harvestPolicy()
	strays := countStrays(entries)[t.owner]

	var toDestroy []ledgerEntry
	for _, entry := range entries {
		due, _ := policy.Judge(entry.Entry, strays, t.Now())
		if !due {
			continue
		}

		// A failed list proves nothing about an instance, but a user's order needs no proof.
		confirmed := sweep.Error == "" || inPartialList[entry.Instance]
		onlyReported := sweep.ReportOnly && entry.Kind == harvest.Stray
		if !entry.Requested && (!confirmed || onlyReported) {
			continue
		}

		contested, err := t.isInstanceIDContested(entry.Instance)
		if err != nil {
			return nil, err
		}
		if !contested {
			toDestroy = append(toDestroy, entry)
		}
	}
	return toDestroy, nil
}

// advanceModelRemoval ends the removal of a dying model, once a sweep shows that nothing is left to
// wait for. It returns the entries that are still to be destroyed.
func (t *provisionerTx) advanceModelRemoval(sweep provision.Sweep, entries, toDestroy []ledgerEntry) ([]ledgerEntry, error) {
	if !t.sweepLeavesNothingToAwait(sweep, toDestroy) {
		return toDestroy, nil
	}
	occupied, err := t.hasMachinesOrStacks()
	if err != nil {
		return nil, err
	}
	if occupied && t.removalForced {
		return t.keepUndestroyable(toDestroy)
	}
	if occupied {
		return toDestroy, nil
	}

	// The leftovers of a restored model are destroyed once it is resumed, so it must stay until then.
	isLeftover := func(entry ledgerEntry) bool { return entry.Kind == harvest.Leftover }
	if t.Restored && slices.ContainsFunc(entries, isLeftover) {
		return toDestroy, nil
	}

	awaitsCleanUp, err := t.removalAwaitsCleanUp()
	if err != nil || awaitsCleanUp {
		return toDestroy, err
	}

	mayLackStarts, err := t.listMayLackStarts(t.listTime(sweep))
	if err != nil {
		return nil, err
	}
	if mayLackStarts && !t.removalForced {
		return toDestroy, nil
	}
	return nil, t.finishModelRemoval()
}

// sweepLeavesNothingToAwait reports whether the provisioner has no machine left, its list was good,
// and no destroy is still to come. A forced removal does without a good list, and does not wait for
// a destroy that has failed before.
func (t *provisionerTx) sweepLeavesNothingToAwait(sweep provision.Sweep, toDestroy []ledgerEntry) bool {
	if !sweep.ModelWasEmpty {
		return false
	}
	if !t.removalForced {
		return sweep.Error == "" && len(toDestroy) == 0
	}
	notYetFailed := func(entry ledgerEntry) bool { return entry.Message == "" }
	return !slices.ContainsFunc(toDestroy, notYetFailed)
}

// keepUndestroyable gives up on the instances that could not be destroyed, and lists them as kept.
// They are stacks, which a forced removal of their model waits for. It returns the entries that a
// user has ordered destroyed, since those are tried again.
func (t *provisionerTx) keepUndestroyable(failed []ledgerEntry) ([]ledgerEntry, error) {
	var toDestroy []ledgerEntry
	for _, entry := range failed {
		if entry.Requested {
			toDestroy = append(toDestroy, entry)
			continue
		}
		if err := t.setAttemptOutcome(entry.token, outcomeSettled); err != nil {
			return nil, err
		}
		entry.Kind = harvest.Kept
		if err := t.saveLedgerEntry(entry); err != nil {
			return nil, err
		}
	}
	return toDestroy, nil
}
