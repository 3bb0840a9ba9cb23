package inventory

import (
	"time"

	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/instant"
)

// Removal says how the machine, or only its instance, is to go.
type Removal struct {
	// Since is when the removal began.
	Since time.Time

	// Force waits for no agent. If the instance cannot be destroyed, the machine goes all the
	// same, and the instance is listed as kept.
	Force bool

	// Keep leaves the instance running.
	Keep bool

	// Replace destroys the instance of an alive machine, which then starts anew.
	Replace bool

	// Unasked is set if a pool began the removal, and no user has asked for it since.
	Unasked bool

	// WrittenOff is set on an alive machine whose instance is missing, once its pool has added
	// another machine in its place. If the instance turns up, the pool counts on the machine again.
	WrittenOff bool

	// Ends lists the kept containers that a user has agreed to lose with the instance.
	Ends []instance.ID

	// Review is nil until the removal has been judged and has had to wait.
	Review *Review
}

// Review is the latest judgement of a removal that had to wait. Copies of a machine share their
// Review, so it is replaced and never changed.
type Review struct {
	// Waited is how long the controller had run since the removal began, as of At.
	Waited time.Duration
	At     time.Time

	// Next is when the removal is judged again, and Reason is why it waits until then.
	Next   time.Time
	Reason string
}

// Waited returns how long the controller has run since the removal began. Awake is when the
// controller last started or woke. Of the time before that, only what a review has stored counts.
func (r Removal) Waited(awake, now time.Time) time.Duration {
	var stored time.Duration
	storedAt := r.Since
	if r.Review != nil {
		stored = r.Review.Waited
		storedAt = r.Review.At
	}
	sinceThen := now.Sub(instant.Latest(storedAt, awake))
	return stored + max(0, sinceThen)
}
