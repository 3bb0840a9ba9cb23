package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/provision"
	"github.com/croftworks/croft/state/internal/store"
)

// An attempt that was given up counts as spending until lists have settled what became of it.

// listTime returns when a sweep's list was made, which can be long before it is reported. An
// agent of release 0.1.0 does not say.
func (t *provisionerTx) listTime(sweep provision.Sweep) time.Time {
	return cmp.Or(sweep.Began, t.Now())
}

// lagHorizon returns the time before which an attempt must have ended for a sweep to be believed
// when it lacks that attempt's instance.
func (t *provisionerTx) lagHorizon(sweep provision.Sweep) store.Timestamp {
	return store.NewTimestamp(t.listTime(sweep).Add(-t.Config.ProvisionTimeout))
}

// settleAttempts stops counting the attempts that a list lacks, once provision-timeout has passed
// since they were given up. An attempt whose instance an earlier list has shown takes two such lists.
func (t *provisionerTx) settleAttempts(sweep provision.Sweep) error {
	if t.owner != machine.CloudOwner {
		return nil // The attempts of containers cost nothing, and are never counted.
	}
	type attemptRow struct {
		token   instance.Token
		zone    string
		outcome attemptOutcome
	}
	targets := func(a *attemptRow) []any { return []any{&a.token, &a.zone, &a.outcome} }
	oldEnough, err := store.Rows(t, targets,
		`SELECT token, zone, outcome FROM `+unsettledAttempts+` AND ended < $2`, t.UUID, t.lagHorizon(sweep))
	if err != nil || len(oldEnough) == 0 {
		return err
	}

	listed := make(map[instance.Token]bool, len(sweep.Unclaimed))
	for _, unclaimed := range sweep.Unclaimed {
		listed[unclaimed.Token] = true
	}
	for _, attempt := range oldEnough {
		mayBeInFailedZone := sweep.Partial && (attempt.zone == "" || slices.Contains(sweep.UnlistedZones, attempt.zone))
		if listed[attempt.token] || mayBeInFailedZone {
			continue
		}
		next := outcomeSettled
		if attempt.outcome == outcomeLeftover {
			next = outcomeUnknown
		}
		if err := t.setAttemptOutcome(attempt.token, next); err != nil {
			return err
		}
	}
	return nil
}

// setAttemptOutcome notes what a list has shown about a retired attempt, and wakes its pool. No later
// list need be suspected of lagging about the attempt, so the time of its end is dropped.
func (t *provisionerTx) setAttemptOutcome(token instance.Token, outcome attemptOutcome) error {
	if t.owner != machine.CloudOwner {
		return nil
	}
	pools, err := store.Values[string](t, `UPDATE attempts SET outcome = $3, ended = 0
		WHERE token = $1 AND model = $2 AND retired IS NOT NULL AND outcome <> $3 RETURNING pool`,
		token, t.UUID, outcome)
	if err != nil {
		return err
	}
	if len(pools) > 0 {
		t.notifyModel(poolsTopic, pools...)
	}
	return nil
}
