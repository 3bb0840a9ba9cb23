// Package harvest decides what becomes of the instances that no machine holds. It is not
// offered to other programs.
package harvest

import (
	"fmt"
	"time"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/instance"
	"github.com/croftworks/croft/core/instant"
	"github.com/croftworks/croft/core/machine"
	"github.com/croftworks/croft/core/safeguard"
)

// Kind says why an instance has no machine.
type Kind string

const (
	// Stray has the owner's tags, and no token that Croft remembers.
	Stray Kind = "stray"

	// Kept was left running on purpose, or because it could not be destroyed.
	Kept Kind = "kept"

	// Leftover has a token that Croft minted and no longer wants.
	Leftover Kind = "leftover"
)

// Entry is an instance that no machine holds, as the ledger lists it.
type Entry struct {
	Owner    machine.Owner
	Instance instance.ID
	Kind     Kind

	// Machine is the one that it was started for, if that is known.
	Machine machine.ID

	// Since is when it was first seen, or kept.
	Since time.Time

	// Confirmed is set once two sweeps in a row have seen a stray, or any has seen a kept instance.
	Confirmed bool

	// Requested is set while a user's order to destroy it stands.
	Requested bool

	// Message says why it was kept, or why the last destroy failed.
	Message string
}

// Origin is what Croft remembers of a listed instance's token.
type Origin int

const (
	// Foreign is no token, or one that Croft does not remember.
	Foreign Origin = iota

	// Retired is a token that Croft minted, for an instance that it does not want.
	Retired

	// Spared is the token of a machine whose instance the user asked to keep.
	Spared
)

// Policy is all that decides an entry's fate, besides the entry.
type Policy struct {
	Mode  config.HarvestMode
	Grace time.Duration
	Limit int

	safeguard.Brakes

	// Closing is the removal of the model, which asks for its leftovers to go.
	Closing bool

	// Awake is when the controller last started or woke. No earlier time counts as grace.
	Awake time.Time
}

// Classify says what an instance is that no machine holds or could adopt.
func (p Policy) Classify(origin Origin) Kind {
	switch {
	case origin == Foreign:
		return Stray
	case origin == Spared || p.Mode == config.HarvestNone:
		return Kept
	}
	return Leftover
}

// Judge reports whether to destroy an instance now, and tells a user what will
// happen to it. Strays is how many strays its owner has.
func (p Policy) Judge(e Entry, strays int, now time.Time) (destroy bool, fate string) {
	verdict := safeguard.JudgeRemoval(safeguard.Removal{
		Brakes: p.Brakes,
		Asked:  e.Requested || (p.Closing && e.Kind == Leftover),
		Work:   safeguard.NoWork,
	})
	switch {
	case e.Kind == Kept && !e.Requested:
		return false, "stays until it is destroyed by hand"
	case e.Kind == Stray && !e.Requested && !p.Mode.DestroysStrays():
		return false, fmt.Sprintf("stays, because the harvest mode is %s", p.Mode)
	case verdict.Action != safeguard.Destroy:
		p.Brakes = safeguard.Brakes{}
		_, later := p.Judge(e, strays, now)
		return false, fmt.Sprintf("stays while %s; after that it %s", verdict.Reason, later)
	case e.Requested:
		return true, "is being destroyed, as asked"
	case e.Kind == Leftover:
		return true, "is being destroyed: Croft started it, and no machine wants it"
	case strays > p.Limit:
		return false, fmt.Sprintf("stays, because %d strays are more than harvest-limit (%d)", strays, p.Limit)
	}
	due := instant.Latest(e.Since, p.Awake).Add(p.Grace)
	if now.Before(due) {
		return false, "will be destroyed by the first sweep after " + due.UTC().Format(time.RFC3339)
	}
	return e.Confirmed, "will be destroyed by the next sweep"
}
