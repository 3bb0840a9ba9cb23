package work

import "time"

// Launch is all that is needed to start a script once.
type Launch struct {
	// Source says which of the machine's scripts this is.
	Source Source
	Script Script

	// User is who runs the script. It is empty for root.
	User string
	Env  map[string]string

	// Secrets are the values to mask in the script's output.
	Secrets []string

	// Once forbids the start if the script has been started on this machine before.
	Once bool
}

// Progress is how the latest start of a script stands. It is the zero value if the script was
// never started.
type Progress struct {
	// Begun is when the script started. Ended is zero until it has ended.
	Begun, Ended time.Time

	// Failure says how the script failed. It is empty if the script ended well.
	Failure string

	// Lost is set if the script is gone, and nobody saw how it ended.
	Lost bool

	// WasBusy is set if the run script made the busy file.
	WasBusy bool

	// LastLines are the end of the script's output.
	LastLines string
}

// Running reports whether the script has begun and not ended.
func (p Progress) Running() bool {
	return !p.Begun.IsZero() && p.Ended.IsZero()
}
