// Package harvest decides what becomes of the instances that no machine holds.
package harvest

// Mode says which instances Croft may destroy without being asked.
type Mode string

const (
	// Destroyed destroys the instances of removed machines, and reports strays.
	Destroyed Mode = "destroyed"

	// All destroys the instances of removed machines, and strays.
	All Mode = "all"

	// Unknown keeps the instances of removed machines, and destroys strays.
	Unknown Mode = "unknown"

	// None destroys nothing.
	None Mode = "none"
)

// DestroysRemoved reports whether an instance goes with its machine.
func (m Mode) DestroysRemoved() bool {
	return m == Destroyed || m == All
}

// DestroysStrays reports whether strays go, once they pass the guards.
func (m Mode) DestroysStrays() bool {
	return m == All || m == Unknown
}
