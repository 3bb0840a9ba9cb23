package safeguard

// Brakes are the states of a model that hold back changes in its cloud.
type Brakes struct {
	// Paused holds all that Croft does by itself.
	Paused bool

	// Restored is set from the restore of a backup until the model is resumed. It also holds what
	// users ask for, because the original controller may still manage the same instances.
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
