package scale

import "time"

// A pool's load is sampled at most once in SampleInterval, and the samples are kept for SampleWindow.
const (
	SampleInterval = 5 * time.Second
	SampleWindow   = 3 * time.Hour
)

// A Sample is a pool's load from one moment until that of the next sample.
type Sample struct {
	Time time.Time

	// Waiting and Busy count jobs, and Machines all that the pool has for them.
	Waiting, Busy, Machines int
}

// SampleAt returns the load as a sample.
func (l Load) SampleAt(moment time.Time) Sample {
	return Sample{Time: moment, Waiting: l.Waiting, Busy: l.AtWork(), Machines: l.Alive() + l.Draining}
}
