package config

// HarvestMode says which instances Croft may destroy without being asked. It covers two kinds:
// the instances of removed machines, and strays. A stray is an instance that the cloud lists for
// the model, and that Croft has no record of starting.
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

// DestroysRemoved reports whether an instance is destroyed when its machine is removed.
func (m HarvestMode) DestroysRemoved() bool {
	return m == HarvestDestroyed || m == HarvestAll
}

// DestroysStrays reports whether strays may be destroyed. Guards such as harvest-grace and
// harvest-limit still apply to each.
func (m HarvestMode) DestroysStrays() bool {
	return m == HarvestAll || m == HarvestUnknown
}
