package config

// HarvestMode says which instances Croft may destroy without being asked.
type HarvestMode string

const (
	// HarvestDestroyed destroys the instances of removed machines, and reports strays.
	HarvestDestroyed HarvestMode = "destroyed"

	// HarvestAll destroys the instances of removed machines, and strays.
	HarvestAll HarvestMode = "all"

	// HarvestUnknown keeps the instances of removed machines, and destroys strays.
	HarvestUnknown HarvestMode = "unknown"

	// HarvestNone destroys nothing.
	HarvestNone HarvestMode = "none"
)

// DestroysRemoved reports whether an instance goes with its machine.
func (m HarvestMode) DestroysRemoved() bool {
	return m == HarvestDestroyed || m == HarvestAll
}

// DestroysStrays reports whether strays go, once they pass the guards.
func (m HarvestMode) DestroysStrays() bool {
	return m == HarvestAll || m == HarvestUnknown
}
