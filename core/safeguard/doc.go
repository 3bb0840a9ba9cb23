// Package safeguard holds the two rules that bound what Croft may do by itself. It is not
// offered to other programs.
//
// [JudgeRemoval] says whether an instance may be destroyed, and [JudgeStart] whether another
// may be started. Both are pure. The database calls them inside the transaction that acts on
// the answer, so no worker can forget a pause, a restore, a busy machine or a limit.
package safeguard

// Brakes are what holds a model back.
type Brakes struct {
	// Paused holds all that Croft does by itself.
	Paused bool

	// Restored also holds what users ask for, because the original controller may still
	// manage the same instances.
	Restored bool
}

// Hold reports whether the brakes hold a change in the cloud, and if so says why. Asked is
// set if a user asked for that very change.
func (b Brakes) Hold(asked bool) (reason string, held bool) {
	switch {
	case b.Restored:
		return "the model was restored from a backup, and has not been resumed", true
	case b.Paused && !asked:
		return "the model is paused", true
	}
	return "", false
}
