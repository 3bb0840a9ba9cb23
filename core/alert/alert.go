// Package alert decides what a model's webhook is told. Begin with [Facts.Assess].
//
// An alert is a condition, and not an event: it is told once while it holds. So nothing piles up while
// the receiver is away, and what has passed by the time it is back is not told at all.
//
// It is not offered to other programs.
package alert

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/croftworks/croft/core/instant"
	"github.com/croftworks/croft/core/inventory"
	"github.com/croftworks/croft/core/job"
	"github.com/croftworks/croft/core/status"
)

// URLKey is the key of the credential that has the webhook's address.
const URLKey = "NOTIFY_URL"

const (
	// poolQuietTime is the least time between two alerts for one pool. A pool that keeps failing is
	// out of error during each new try.
	poolQuietTime = time.Hour

	// maxClaimNotice is how long before its end a claim is told of. A short claim gets a quarter of its length.
	maxClaimNotice = time.Hour

	// recheckInterval is how often pools are judged without a change, since time alone can put one in error.
	recheckInterval = time.Minute
)

// Event is the sort of an alert.
type Event string

// The events.
const (
	Drift       Event = "drift"
	Approval    Event = "approval"
	PoolError   Event = "pool-error"
	ClaimEnding Event = "claim-ending"
)

// A Subject tells one alert from all others of its model. It is stored.
type Subject string

// An Alert is one thing to tell.
type Alert struct {
	Event   Event
	Subject Subject

	// Name is that of the stack, the pool or the claimed machine. Text is for people.
	Name string
	Text string
}

// Facts are all that alerts are made from.
type Facts struct {
	// Webhook is the address to call, or is empty. Trouble says why a model that names a webhook has none.
	Webhook string
	Trouble string

	Summary status.Summary
	Claims  []inventory.Claim

	// Plans are saved plans, with their reviews.
	Plans []job.Job

	// Pools says how each pool stands, by its name.
	Pools map[string]status.Pool

	// Sent has when the alert of each subject was sent.
	Sent map[Subject]time.Time
}

// An Assessment is what follows from the facts.
type Assessment struct {
	// Due are the alerts that have not been told. Passed are the subjects that were, and that can be forgotten.
	Due    []Alert
	Passed []Subject

	// Again is when the facts must be assessed again, even if none has changed.
	Again time.Time
}

// Assess compares the conditions that hold with those that have been told.
func (f Facts) Assess(now time.Time) Assessment {
	ending, nextNotice := f.endingClaims(now)
	assessment := Assessment{Again: nextNotice}

	passed := maps.Clone(f.Sent)
	for _, alert := range slices.Concat(f.drifts(), f.awaitedApprovals(), f.poolErrors(), ending) {
		delete(passed, alert.Subject)
		if _, isSent := f.Sent[alert.Subject]; !isSent {
			assessment.Due = append(assessment.Due, alert)
		}
	}
	for name := range f.Pools {
		subject := subjectOf(PoolError, name)
		if now.Sub(f.Sent[subject]) < poolQuietTime {
			delete(passed, subject)
		}
	}
	assessment.Passed = slices.Sorted(maps.Keys(passed))
	return assessment
}

func subjectOf(event Event, key string) Subject {
	return Subject(string(event) + " " + key)
}

func (f Facts) drifts() []Alert {
	var alerts []Alert
	for _, name := range f.Summary.DriftedStacks {
		alerts = append(alerts, Alert{
			Event:   Drift,
			Subject: subjectOf(Drift, name),
			Name:    name,
			Text:    fmt.Sprintf("Stack %s of model %s has drifted. See how with: croft stack plan %[1]s -m %[2]s", name, f.Summary.Model.Name),
		})
	}
	return alerts
}

func (f Facts) awaitedApprovals() []Alert {
	var alerts []Alert
	for _, plan := range f.Plans {
		if plan.Review.Status != job.AwaitingApproval {
			continue
		}
		alerts = append(alerts, Alert{
			Event:   Approval,
			Subject: subjectOf(Approval, plan.ID.String()),
			Name:    plan.Stack,
			Text: fmt.Sprintf("A plan by %s for stack %s of model %s awaits approval: %s. Review it with: croft job show %s",
				plan.CreatedBy, plan.Stack, plan.Model, plan.Changes, plan.ID),
		})
	}
	return alerts
}

func (f Facts) poolErrors() []Alert {
	var alerts []Alert
	for _, name := range slices.Sorted(maps.Keys(f.Pools)) {
		pool := f.Pools[name]
		if pool.Status != status.PoolFailed {
			continue
		}
		alerts = append(alerts, Alert{
			Event:   PoolError,
			Subject: subjectOf(PoolError, name),
			Name:    name,
			Text:    fmt.Sprintf("Pool %s of model %s is in error: %s", name, f.Summary.Model.Name, pool.Message),
		})
	}
	return alerts
}

// endingClaims returns an alert for each claim that ends soon, and when to look again at the latest.
func (f Facts) endingClaims(now time.Time) ([]Alert, time.Time) {
	var alerts []Alert
	again := now.Add(recheckInterval)
	for _, claim := range f.Claims {
		pool := f.Summary.Pool(claim.Pool)
		if pool == nil || claim.ForOneCommand {
			continue
		}
		ends := claim.Holder().EndsIn(*pool)
		if ends.IsZero() {
			continue
		}
		noticeAt := ends.Add(-min(ends.Sub(claim.Began)/4, maxClaimNotice))
		if now.Before(noticeAt) {
			again = instant.Earliest(again, noticeAt)
			continue
		}

		// The end is part of the subject, so a claim that is extended is told of again.
		endText := ends.UTC().Format(time.RFC3339)
		alerts = append(alerts, Alert{
			Event:   ClaimEnding,
			Subject: subjectOf(ClaimEnding, string(claim.ID)+" "+endText),
			Name:    claim.Name,
			Text: fmt.Sprintf("The claim on %s in model %s ends at %s. Keep it longer with: croft machine extend %s -m %[2]s",
				claim.Holder(), f.Summary.Model.Name, endText, claim.Machine),
		})
	}
	return alerts, again
}
