package harvest

import (
	"fmt"
	"time"

	"github.com/croftworks/croft/core/config"
	"github.com/croftworks/croft/core/instant"
	"github.com/croftworks/croft/core/safeguard"
)

// Policy is all that decides what becomes of an entry, besides the entry itself.
type Policy struct {
	Mode config.HarvestMode

	// Grace is the model's harvest-grace: how long a stray is seen before it may be destroyed.
	Grace time.Duration

	// Limit is the model's harvest-limit. An owner with more strays than that has none destroyed,
	// because so many point to a mistake.
	Limit int

	safeguard.Brakes

	// Closing is set while the model is being removed. That counts as a user's request to destroy
	// its leftovers.
	Closing bool

	// Awake is when the controller last started or woke. No earlier time counts towards Grace.
	Awake time.Time
}

// Classify returns the kind of an instance that no machine holds or could adopt.
func (p Policy) Classify(origin Origin) Kind {
	switch {
	case origin == Foreign:
		return Stray
	case origin == Spared || p.Mode == config.HarvestNone:
		return Kept
	}
	return Leftover
}

// Judge reports whether to destroy an instance now. The fate tells a user what will happen, in
// words that follow the instance's name. Strays is how many strays the instance's owner has.
func (p Policy) Judge(entry Entry, strays int, now time.Time) (destroy bool, fate string) {
	switch {
	case entry.Kind == Kept && !entry.Requested:
		return false, "stays until it is destroyed by hand"
	case entry.Kind == Stray && !entry.Requested && !p.Mode.DestroysStrays():
		return false, fmt.Sprintf("stays, because the harvest mode is %s", p.Mode)
	}

	destroy, fate = p.judgeWithoutBrakes(entry, strays, now)

	verdict := safeguard.JudgeRemoval(safeguard.Removal{
		Brakes: p.Brakes,
		Asked:  entry.Requested || (p.Closing && entry.Kind == Leftover),
		Work:   safeguard.NoWork,
	})
	if verdict.Action != safeguard.Destroy {
		return false, fmt.Sprintf("stays while %s; after that it %s", verdict.Reason, fate)
	}
	return destroy, fate
}

// judgeWithoutBrakes is Judge for an instance that is to go sooner or later, in a model that is
// neither paused nor restored.
func (p Policy) judgeWithoutBrakes(entry Entry, strays int, now time.Time) (destroy bool, fate string) {
	switch {
	case entry.Requested:
		return true, "is being destroyed, as asked"
	case entry.Kind == Leftover:
		return true, "is being destroyed: Croft started it, and no machine wants it"
	case strays > p.Limit:
		return false, fmt.Sprintf("stays, because %d strays are more than harvest-limit (%d)", strays, p.Limit)
	}

	graceEnds := instant.Latest(entry.Since, p.Awake).Add(p.Grace)
	if now.Before(graceEnds) {
		return false, "will be destroyed by the first sweep after " + graceEnds.UTC().Format(time.RFC3339)
	}
	return entry.Confirmed, "will be destroyed by the next sweep"
}
